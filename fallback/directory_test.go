package fallback_test

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/codec/record"
	"github.com/dualkafka/dualkafka/internal/store/backlog"
	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
	"github.com/dualkafka/dualkafka/sequencer"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

var noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

// An image is the files of a writer's directory, by their paths within it.
type image map[string][]byte

// A volume is a writer's directory on a file system in memory.
type volume struct {
	fs  vfs.FS
	dir string
}

func mount(t *testing.T, fsys vfs.FS, files image) volume {
	v := volume{fsys, t.TempDir()}
	t.Cleanup(disk.Mount(v.dir, fsys))
	for name, content := range files {
		path := filepath.Join(v.dir, name)
		rig.Must(t, fsys.MkdirAll(filepath.Dir(path), 0o700))
		file, err := fsys.Create(path, vfs.WriteCategoryUnspecified)
		rig.Must(t, err)
		_, err = file.Write(bytes.Clone(content))
		rig.Must(t, err)
		rig.Must(t, file.Close())
	}
	return v
}

// image reads the files of the given stores. The locks hold nothing, and are left out.
func (v volume) image(t *testing.T, stores ...string) image {
	files := image{}
	for _, store := range stores {
		names, err := v.fs.List(filepath.Join(v.dir, store))
		rig.Must(t, err)
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == "LOCK" }) {
			file, err := v.fs.Open(filepath.Join(v.dir, store, name))
			rig.Must(t, err)
			files[store+"/"+name], err = io.ReadAll(file)
			rig.Must(t, err)
			rig.Must(t, file.Close())
		}
	}
	return files
}

// A script fills a directory with the commits that a writer would make, and notes what it then holds.
type script struct {
	volume
	t         *testing.T
	mem       *vfs.MemFS
	store     *backlog.Store
	sequencer *sequencer.Sequencer
	made      uint64 // entries so far
	meta      outbox.Meta
	states    map[outbox.QueueID]outbox.State
	queued    map[outbox.QueueID][]string // the names of the entries, by position
}

func newScript(t *testing.T) *script {
	s := &script{t: t, mem: vfs.NewCrashableMem(), meta: outbox.Meta{Clusters: 2}}
	s.volume, s.states, s.queued = mount(t, s.mem, nil), map[outbox.QueueID]outbox.State{}, map[outbox.QueueID][]string{}
	s.open()
	t.Cleanup(s.close)
	return s
}

func (s *script) open() {
	var err error
	s.store, _, err = backlog.Open(s.dir, 8<<30) // the default quota, under which old logs stay to be recycled
	rig.Must(s.t, err)
	s.sequencer, err = sequencer.Open(s.dir)
	rig.Must(s.t, err)
	for q, state := range s.states {
		if state.Empty() { // its positions start again
			delete(s.states, q)
			delete(s.queued, q)
		}
	}
	rig.Must(s.t, s.store.Apply(&outbox.Commit{Meta: &s.meta}))
}

func (s *script) close() {
	rig.Must(s.t, s.store.Close())
	rig.Must(s.t, s.sequencer.Close())
}

// killed returns the files as the death of the process would leave them.
func (s *script) killed() image {
	clone := s.mem.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: random(0)})
	return volume{clone, s.dir}.image(s.t, "fallback", "sequencer")
}

// name tells a record from all others, and changes if any of its bytes does.
func name(topic string, partition int32, st stamp.Stamp, value []byte) string {
	return fmt.Sprintf("%s/%d/%s/%s", topic, partition, st, value)
}

func (s *script) entry(q outbox.QueueID) (outbox.Entry, string) {
	e := outbox.Entry{Partition: q.Partition, At: time.Duration(noon.UnixNano())}
	if q.Kind != outbox.Unrouted {
		e.Stamp = s.sequencer.Stream(q.Topic, q.Partition).Next()
	}
	s.made++
	value := rig.Noise(s.made, 200)
	e.Data = record.Append(nil, &model.Record{Value: value}, noon)
	return e, name(q.Topic, q.Partition, e.Stamp, value)
}

// spill adds entries to a queue in one commit.
func (s *script) spill(q outbox.QueueID, count int) {
	u := outbox.Update{Old: s.states[q], New: s.states[q]}
	for range count {
		e, name := s.entry(q)
		u.Entries, s.queued[q] = append(u.Entries, e), append(s.queued[q], name)
	}
	u.New.QueueID, u.New.End = q, u.New.End+uint64(count)
	s.apply(u)
}

func (s *script) advance(q outbox.QueueID, a, b uint64, refusals ...outbox.Refusal) {
	u := outbox.Update{Old: s.states[q], New: s.states[q]}
	u.New.Cursors, u.New.Refusals = [2]uint64{a, b}, refusals
	s.apply(u)
}

func (s *script) apply(u outbox.Update) {
	rig.Must(s.t, s.store.Apply(&outbox.Commit{Updates: []outbox.Update{u}}))
	s.states[u.New.QueueID] = u.New
}

// flush moves all commits so far to tables, and starts a new log, as giving back a queue's space does.
func (s *script) flush() {
	q := outbox.QueueID{Topic: "passing"}
	s.spill(q, 1)
	s.advance(q, s.states[q].End, s.states[q].End)
	rig.Must(s.t, s.store.Reclaim(s.t.Context()))
}

func (s *script) bury(q outbox.QueueID) stamp.Stamp {
	s.meta.DeadLetters++
	s.meta.LastDeadLetter++
	letter := outbox.DeadLetter{
		ID: s.meta.LastDeadLetter, Topic: q.Topic, Partition: q.Partition, Acknowledged: true,
		Codes: [2]int{int(kafka.ErrMsgSizeTooLarge), int(kafka.ErrInvalidRecord)},
	}
	letter.Entry, _ = s.entry(q)
	rig.Must(s.t, s.store.Apply(&outbox.Commit{Meta: &s.meta, Dead: []outbox.DeadLetter{letter}}))
	return letter.Entry.Stamp
}

// owed returns the names of the entries that each cluster is owed.
func (s *script) owed() (owed [2][]string) {
	for q, state := range s.states {
		for c := range owed {
			owed[c] = append(owed[c], s.queued[q][state.Cursors[c]:]...)
		}
	}
	return owed
}

// owedBy opens a directory as a writer does, and returns the same of it.
func owedBy(dir string) (owed [2][]string, err error) {
	store, stored, err := backlog.Open(dir, 8<<20)
	if err != nil {
		return owed, err
	}
	defer func() { _ = store.Close() }()
	for _, q := range stored.Queues {
		for pos := q.Low(); pos < q.End; {
			entries, err := store.Read(outbox.Span{Queue: q.QueueID, From: pos, MaxBytes: 1 << 20})
			if err != nil {
				return owed, err
			}
			for _, e := range entries {
				var m model.Record
				if _, err := record.Unpack(e.Data, &m); err != nil {
					return owed, err
				}
				for c := range owed {
					if pos >= q.Cursors[c] {
						owed[c] = append(owed[c], name(q.Topic, q.Partition, e.Stamp, m.Value))
					}
				}
				pos++
			}
		}
	}
	return owed, nil
}

func exported(t *testing.T, dir string, topics ...string) (records []fallback.Record) {
	t.Helper()
	rig.Must(t, fallback.Export(t.Context(), dir, topics, func(r fallback.Record) error {
		records = append(records, r)
		return nil
	}))
	return records
}

// without returns the names that are not among the others.
func without(names, others []string) []string {
	set := make(map[string]bool, len(others))
	for _, name := range others {
		set[name] = true
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return set[name] })
}

// last returns the path of the file with the highest number among those whose paths have a prefix and a suffix.
func (files image) last(prefix, suffix string) (last string) {
	for path := range files {
		if strings.HasPrefix(path, prefix) && strings.HasSuffix(path, suffix) {
			last = max(last, path)
		}
	}
	return last
}
