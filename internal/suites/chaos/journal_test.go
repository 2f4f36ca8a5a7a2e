package chaos

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/merge"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// A recordID is a record's name, which it carries as its key. It owes nothing to the stamp.
type recordID struct{ Process, N int }

func (id recordID) String() string { return fmt.Sprintf("%d/%d", id.Process, id.N) }

func (id recordID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

func (id *recordID) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "%d/%d", &id.Process, &id.N)
	return err
}

// An event is a line of a journal, and has one of the pointers set.
type event struct {
	// At is in Unix ns, by the clock that the brokers use too.
	At time.Duration
	// Process numbers the processes of a run from 1, in the order of their starts.
	Process   int   `json:",omitzero"`
	Partition int32 `json:",omitzero"`

	// A process tells these.
	Opened   *opened   `json:",omitzero"`
	Accepted *recordID `json:",omitzero"`
	Receipt  *receipt  `json:",omitzero"`
	Assigned *struct{} `json:",omitzero"`
	Revoked  *struct{} `json:",omitzero"` // or lost
	Batch    *batch    `json:",omitzero"`
	Report   *report   `json:",omitzero"`

	// The test tells these.
	Fault  *fault   `json:",omitzero"` // with the time that it really lasted
	Harsh  *stretch `json:",omitzero"` // all other time is calm
	Stall  *stall   `json:",omitzero"`
	Ended  *ending  `json:",omitzero"`
	Landed *landed  `json:",omitzero"`
	Commit *commit  `json:",omitzero"`
}

type opened struct {
	Role     int
	Producer stamp.ID
	Epoch    uint64
}

type receipt struct {
	ID                       recordID
	Stamp                    stamp.Stamp `json:",omitzero"`
	Failed, InA, InB, OnDisk bool        `json:",omitzero"`
	// Vague is a gateway's, which names no stamp and no place.
	Vague bool `json:",omitzero"`
}

type batch struct {
	Records []delivered
	Gaps    []merge.Gap `json:",omitzero"`
	// Streams are those of the batch's checkpoint that have changed since the partition was assigned, or the last batch.
	// A gateway's client sees no checkpoint.
	Streams []checkpoint.Stream
	Blind   bool `json:",omitzero"`
}

type delivered struct {
	ID    recordID
	Stamp stamp.Stamp
	Late  bool `json:",omitzero"`
}

// A report is how a process is doing.
type report struct {
	Usage usage
	// Unrest says why it is not at rest.
	Unrest string `json:",omitzero"`

	// Of a writer.
	Memory, MaxMemory int    `json:",omitzero"`
	GivenUp           uint64 `json:",omitzero"`
	Finished          bool   `json:",omitzero"` // it produces no more, and owes nothing

	// Of a member.
	Partitions []int32 `json:",omitzero"`
}

// A stretch is from the start of a harsh act until its faults, and those of any that follow, can excuse nothing.
type stretch struct{ Lasts time.Duration }

// A stall is a probe's try that took long.
type stall struct {
	Of      probe
	Cluster int `json:",omitzero"` // of a round trip
	Lasts   time.Duration
}

type probe string

const (
	sleep       probe = "sleep"
	syncedWrite probe = "synced write"
	roundTrip   probe = "round trip"
)

type ending struct{ Crashed bool }

type landed struct {
	Cluster int
	ID      recordID
	Stamp   stamp.Stamp
}

type commit struct {
	Cluster  int
	Metadata string
}

func now() time.Duration { return time.Duration(time.Now().UnixNano()) }

// A journal takes each event in one write, so it is safe from several goroutines, and loses nothing to a kill.
type journal struct {
	file    *os.File
	process int
}

func createJournal(path string, process int) (*journal, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	return &journal{file, process}, err
}

func (j *journal) tell(e event) {
	if e.At == 0 {
		e.At = now()
	}
	if e.Process == 0 {
		e.Process = j.process
	}
	if err := json.NewEncoder(j.file).Encode(e); err != nil {
		panic(err)
	}
}

// readJournal reads the whole lines from an offset on, and returns where they end.
func readJournal(path string, offset int64, each func(event)) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return offset, err
	}
	defer func() { _ = file.Close() }()
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return offset, err
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return offset, nil
		}
		var e event
		if err := errors.Join(err, json.Unmarshal(line, &e)); err != nil {
			return offset, fmt.Errorf("%s, at byte %d: %w", path, offset, err)
		}
		each(e)
		offset += int64(len(line))
	}
}
