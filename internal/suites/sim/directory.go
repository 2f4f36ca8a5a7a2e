package sim

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/testkit/judge"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// A directory is what a writer has synced, and the settings that it is opened with.
type directory struct {
	*world
	index    int
	cfg      outbox.Config
	clock    writerClock
	producer stamp.ID
	epoch    uint64
	lastRun  int
	writer   *writer // nil while none runs

	quota, used  int // in entries' bytes
	failingUntil time.Duration

	meta    outbox.Meta
	topics  map[string]outbox.StoredTopic
	states  map[outbox.QueueID]outbox.State
	entries map[slot]outbox.Entry
	letters map[uint64]outbox.DeadLetter
}

type slot struct {
	queue outbox.QueueID
	pos   uint64
}

const unlimited = 1 << 30

// numberOf reads the record's number. The next byte of its payload is its key.
func numberOf(e outbox.Entry) int { return int(binary.BigEndian.Uint32(e.Data)) }

func (w *world) addDirectory() {
	cfg := outbox.Config{
		Clusters:    len(w.clusters),
		Strategy:    pick(&w.schedule, outbox.Breaker, outbox.Breaker, outbox.Journal, outbox.Spool, outbox.Block, outbox.Drop),
		Ack:         pick(&w.schedule, outbox.AckFirst, outbox.AckCluster, outbox.AckAll),
		SpillAfter:  spillAfter,
		MaxMemory:   pick(&w.schedule, 8<<10, 32<<10, 1<<20),
		MaxRefusals: pick(&w.schedule, 3, 10_000),
		Compresses:  [2]bool{w.oneIn(4), w.oneIn(4)},
		BatchBytes:  [2]int{1 << 20, 1 << 20},
		Route: func(_ string, data []byte, count int32, _ outbox.Time) int32 {
			partition := int32(data[4]) % count
			if number := numberOf(outbox.Entry{Data: data}); number < len(w.records) {
				w.judge.Routed(number, int(partition))
			} else {
				w.routed = partition
			}
			return partition
		},
		Timestamp: func(data []byte) outbox.Time { return w.records[numberOf(outbox.Entry{Data: data})].timestamp },
	}
	if !cfg.Strategy.Spills() {
		cfg.Ack = min(cfg.Ack, outbox.AckCluster)
	}
	w.directories = append(w.directories, &directory{
		world: w, index: len(w.directories), cfg: cfg, clock: w.drawClock(), producer: stamp.ID(w.random.Uint32()), lastRun: judge.NoRun, quota: unlimited,
		topics: map[string]outbox.StoredTopic{}, states: map[outbox.QueueID]outbox.State{},
		entries: map[slot]outbox.Entry{}, letters: map[uint64]outbox.DeadLetter{},
	})
}

// clone adds a copy of the directory, as a snapshot of its volume would be.
func (d *directory) clone() *directory {
	c := *d
	c.index, c.writer, c.quota, c.failingUntil = len(d.directories), nil, unlimited, 0
	c.topics, c.states, c.entries, c.letters = maps.Clone(d.topics), maps.Clone(d.states), maps.Clone(d.entries), maps.Clone(d.letters)
	var unstamped []int
	for _, e := range c.entries {
		d.judge.Stored(numberOf(e), 1)
		if e.Stamp.IsZero() {
			unstamped = append(unstamped, numberOf(e))
		}
	}
	for _, letter := range c.letters {
		d.judge.Buried(numberOf(letter.Entry), 1)
	}
	d.judge.Cloned(d.lastRun, unstamped)
	d.directories = append(d.directories, &c)
	return &c
}

func (d *directory) stored() outbox.Stored {
	queues := slices.SortedFunc(maps.Values(d.states), func(a, b outbox.State) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Kind, b.Kind))
	})
	return outbox.Stored{Meta: d.meta, Topics: d.topics, Queues: queues}
}

func (d *directory) read(span outbox.Span) (entries []outbox.Entry) {
	for pos, bytes := span.From, 0; bytes < span.MaxBytes; pos++ {
		e, ok := d.entries[slot{span.Queue, pos}]
		if !ok {
			break
		}
		entries, bytes = append(entries, e), bytes+len(e.Data)
	}
	if len(entries) == 0 {
		d.judge.Fail("P1", "directory %d does not have %+v", d.index, span)
	}
	return entries
}

// apply makes a commit durable.
func (d *directory) apply(commit *outbox.Commit) {
	if commit.Meta != nil {
		d.meta = *commit.Meta
	}
	maps.Copy(d.topics, commit.Topics)
	var deleted []int
	for _, letter := range commit.Dead {
		d.letters[letter.ID] = letter
		d.judge.Buried(numberOf(letter.Entry), 1)
	}
	for _, id := range commit.Removed {
		number := numberOf(d.letters[id].Entry)
		delete(d.letters, id)
		d.judge.Buried(number, -1)
		deleted = append(deleted, number)
	}
	for _, u := range commit.Updates {
		deleted = append(deleted, d.update(u)...)
	}
	d.judge.Synced(deleted)
	var owed uint64
	for _, state := range d.states {
		owed += state.End - state.Low()
	}
	if owed != uint64(len(d.entries)) || d.meta.DeadLetters != uint64(len(d.letters)) {
		d.judge.Fail("P7", "directory %d has %d entries and %d dead letters, and counts %d and %d",
			d.index, len(d.entries), len(d.letters), owed, d.meta.DeadLetters)
	}
}

func (d *directory) update(u outbox.Update) (deleted []int) {
	queue := u.New.QueueID
	d.trace("directory %d has %+v", d.index, u.New)
	for pos := u.Old.Low(); pos < min(u.New.Low(), u.Old.End); pos++ {
		e := d.entries[slot{queue, pos}]
		delete(d.entries, slot{queue, pos})
		d.used -= len(e.Data)
		d.judge.Stored(numberOf(e), -1)
		deleted = append(deleted, numberOf(e))
	}
	for i, e := range u.Entries {
		d.entries[slot{queue, u.New.End - uint64(len(u.Entries)-i)}] = e
		d.used += len(e.Data)
		d.judge.Stored(numberOf(e), 1)
	}
	d.states[queue] = u.New
	if u.New.Empty() {
		delete(d.states, queue)
	}
	return deleted
}
