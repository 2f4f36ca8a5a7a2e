package backlog

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"

	"github.com/dualkafka/dualkafka/internal/codec/wire"
	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const (
	// rescueCommitBytes is about the size of one commit to the new store.
	rescueCommitBytes = 2 << 20
	// rescueCapacity sizes the new store's files as for a large quota, which fills it fastest.
	rescueCapacity = 1 << 30
)

// Options say where the fallback's store is in a writer's directory.
func Options(dir string) disk.Options {
	return disk.Options{Dir: filepath.Join(dir, "fallback"), Format: format, Capacity: rescueCapacity}
}

// A Loss is a run of a queue's entries that cannot be read.
type Loss struct {
	Queue outbox.QueueID
	// Count is how many they are, and OnlyOnDisk how many of them no cluster is known to have.
	Count, OnlyOnDisk uint64
	// After and Before are the stamps of the rescued entries on each side, or zero.
	After, Before stamp.Stamp
}

// A Rescued says what Rescue found.
type Rescued struct {
	Entries, DeadLetters uint64
	// InDoubt counts the entries that are owed to every cluster again, because their cursors may be stale.
	InDoubt         uint64
	Losses          []Loss
	LostDeadLetters uint64
	// Exact is false if there may be losses that nothing readable tells of.
	Exact bool
}

type rescue struct {
	Rescued
	ctx  context.Context
	from *disk.Raw
	to   *disk.Store

	pending      [][2][]byte // keys and values
	pendingBytes int
	holes        map[outbox.QueueID][]outbox.Hole // each queue's in order
	twoCursors   bool                             // some queue's cursors differ
	lastDead     uint64
}

// Rescue copies what can be read of a fallback to an empty store. With no store it only counts.
func Rescue(ctx context.Context, from *disk.Raw, to *disk.Store) (Rescued, error) {
	r := &rescue{ctx: ctx, from: from, to: to, holes: map[outbox.QueueID][]outbox.Hole{}}
	r.Exact = from.Whole([]byte{holePrefix}, []byte{statePrefix + 1})
	for _, step := range []func() error{r.deadLetters, r.queues, r.topics, r.meta, r.flush} {
		if err := step(); err != nil {
			return Rescued{}, err
		}
	}
	return r.Rescued, nil
}

func (r *rescue) each(prefix byte, visit func(key, value []byte) error) error {
	return r.from.Scan([]byte{prefix}, []byte{prefix + 1}, func(key, value []byte) (bool, error) {
		if err := r.ctx.Err(); err != nil {
			return false, err
		}
		return true, visit(key, value)
	})
}

// set needs no atomicity: the new store takes the old one's place only when it is complete.
func (r *rescue) set(key, value []byte) error {
	r.pending, r.pendingBytes = append(r.pending, [2][]byte{key, value}), r.pendingBytes+len(key)+len(value)
	if r.pendingBytes < rescueCommitBytes {
		return nil
	}
	return r.flush()
}

func (r *rescue) flush() error {
	pending := r.pending
	r.pending, r.pendingBytes = nil, 0
	if r.to == nil {
		return nil
	}
	return r.to.Commit(func(b disk.Batch) {
		for _, pair := range pending {
			b.Set(pair[0], pair[1])
		}
	})
}

func (r *rescue) deadLetters() error {
	return r.each(deadPrefix, func(key, value []byte) error {
		letter, err := decodeDead(key, value)
		if err != nil {
			return nil // the count in Meta tells of it
		}
		r.DeadLetters, r.lastDead = r.DeadLetters+1, letter.ID
		return r.set(key, value)
	})
}

// topics leaves out one that cannot be read. The writer asks the clusters about it again.
func (r *rescue) topics() error {
	return r.each(topicPrefix, func(key, value []byte) error {
		if _, err := decodeTopic(value); err != nil {
			return nil
		}
		return r.set(key, value)
	})
}

func (r *rescue) meta() error {
	var meta outbox.Meta
	err := r.each(metaPrefix, func(key, value []byte) error {
		if len(key) == 1 && json.Unmarshal(value, &meta) != nil {
			meta, r.Exact = outbox.Meta{}, false
		}
		return nil
	})
	if err != nil {
		return err
	}
	// If the number of clusters is lost, a second must be assumed: a writer with one would forget what b is owed.
	if meta.Clusters == 0 && r.Entries > 0 || r.twoCursors {
		meta.Clusters = 2
	}
	r.LostDeadLetters = meta.DeadLetters - min(meta.DeadLetters, r.DeadLetters)
	meta.DeadLetters, meta.LastDeadLetter = r.DeadLetters, max(meta.LastDeadLetter, r.lastDead)
	meta.Lost, meta.MayHaveLostMore = meta.Lost+r.LostDeadLetters, meta.MayHaveLostMore || !r.Exact
	for _, loss := range r.Losses {
		meta.Lost += loss.OnlyOnDisk
		meta.GivenUp += loss.Count - loss.OnlyOnDisk
	}
	text, err := json.Marshal(meta)
	if err != nil {
		return err
	}
	return r.set([]byte{metaPrefix}, text)
}

// queues goes by the chunks as well as by the states, since either may be all that is left of a queue.
func (r *rescue) queues() error {
	states := map[string]outbox.State{}
	err := r.each(statePrefix, func(key, value []byte) error {
		if state, err := decodeState(key, value); err == nil {
			states[string(key[1:])] = state
		} else {
			r.Exact = false
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = r.each(holePrefix, func(key, value []byte) error {
		hole, err := decodeHole(key, value)
		if err != nil {
			r.Exact = false
			return nil
		}
		r.holes[hole.Queue] = append(r.holes[hole.Queue], hole)
		name := string(key[1 : len(key)-positionBytes])
		if state := states[name]; state.Empty() { // the cursors have passed all the rest
			states[name] = outbox.State{QueueID: hole.Queue, Cursors: [2]uint64{hole.To, hole.To}, End: hole.To}
		}
		return nil
	})
	if err != nil {
		return err
	}
	var q *queueRescue
	var name []byte
	err = r.each(entryPrefix, func(key, value []byte) error {
		split := len(key) - positionBytes
		reader := wire.NewReader(value)
		entries := readEntries(&reader, nil)
		if split <= queueSuffix || reader.Close() != nil {
			return nil // the state tells of them
		}
		if !bytes.Equal(key[1:split], name) {
			if err := q.finish(); err != nil {
				return err
			}
			name = key[1:split]
			state, found := states[string(name)]
			delete(states, string(name))
			state.QueueID = decodeQueueName(name)
			q = r.beginQueue(state, found)
		}
		end := binary.BigEndian.Uint64(key[split:]) + 1
		return q.add(end-min(end, uint64(len(entries))), entries)
	})
	if err == nil {
		err = q.finish()
	}
	for _, name := range slices.Sorted(maps.Keys(states)) {
		if err == nil {
			err = r.beginQueue(states[name], true).finish()
		}
	}
	return err
}
