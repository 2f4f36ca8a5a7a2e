// Package sequencer hands out stamps that never repeat, not after a crash, and not from a cloned or restored
// directory.
//
// The counter is the pair (epoch, seq). Only the epoch is stored: Open raises and syncs it before the first stamp,
// and seq starts again from 1. That costs one sync per open, not one per record. A copy of the directory can reach
// the same epoch as the original, so each open also draws a random run.
//
// The counter has a Pebble store of its own, so that mending the fallback cannot turn it back. The writer opens
// its sequencer itself; use this package directly only to stamp records that you send by other means.
package sequencer

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/dualkafka/dualkafka/internal/store/counter"
	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// A Sequencer is one run of a directory's counter. It is safe for concurrent use.
type Sequencer struct {
	store *disk.Store
	base  stamp.Stamp

	mu      sync.Mutex
	streams map[streamKey]*Stream
}

type streamKey struct {
	topic     string
	partition int32
}

// Open raises the epoch of the counter in a writer's directory, creating both if need be. The counter stays locked
// until Close.
func Open(dir string) (*Sequencer, error) {
	opts := counter.Options(dir)
	store, err := disk.Open(opts)
	if err != nil {
		return nil, err
	}
	c, err := counter.Raise(store, randomID())
	if err != nil {
		_ = store.Close() // it would only repeat err
		return nil, fmt.Errorf("%s: %w", opts.Dir, err)
	}
	return &Sequencer{
		store:   store,
		base:    stamp.Stamp{Producer: c.Producer, Epoch: c.Epoch, Run: randomID()},
		streams: map[streamKey]*Stream{},
	}, nil
}

func randomID() stamp.ID {
	var b [8]byte
	rand.Read(b[2:])
	return stamp.ID(binary.BigEndian.Uint64(b[:]))
}

// Producer returns the directory's name in every stamp.
func (s *Sequencer) Producer() stamp.ID { return s.base.Producer }

// Epoch returns this run's epoch.
func (s *Sequencer) Epoch() uint64 { return s.base.Epoch }

// Stream returns this run's one Stream for a partition.
func (s *Sequencer) Stream(topic string, partition int32) *Stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := streamKey{topic, partition}
	if s.streams[key] == nil {
		s.streams[key] = &Stream{base: s.base}
	}
	return s.streams[key]
}

// Close unlocks the counter.
func (s *Sequencer) Close() error { return s.store.Close() }

// A Stream stamps the records of one partition.
type Stream struct {
	base stamp.Stamp
	seq  atomic.Uint64
}

// Next returns the next stamp. Consumers expect a stream's records in the order of their stamps, and report a
// stamp that is never sent as a gap.
func (s *Stream) Next() stamp.Stamp {
	next := s.base
	next.Seq = s.seq.Add(1)
	return next
}
