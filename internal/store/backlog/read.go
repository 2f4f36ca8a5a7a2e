package backlog

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"

	"github.com/dualkafka/dualkafka/internal/codec/wire"
	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// each visits every key with a prefix. An error from decode means that the value is damaged.
func (s *Store) each(prefix byte, decode func(key, value []byte) error) error {
	return s.Scan([]byte{prefix}, []byte{prefix + 1}, func(key, value []byte) (bool, error) {
		if err := decode(key, value); err != nil {
			return false, fmt.Errorf("%w: key %q: %w", disk.ErrDamaged, key, err)
		}
		return true, nil
	})
}

func (s *Store) load() (outbox.Stored, error) {
	stored := outbox.Stored{Topics: map[string]outbox.StoredTopic{}}
	err := s.each(metaPrefix, func(_, value []byte) error { return json.Unmarshal(value, &stored.Meta) })
	if err != nil {
		return stored, err
	}
	err = s.each(topicPrefix, func(key, value []byte) (err error) {
		stored.Topics[string(key[1:])], err = decodeTopic(value)
		return err
	})
	if err != nil {
		return stored, err
	}
	err = s.each(holePrefix, func(key, value []byte) error {
		hole, err := decodeHole(key, value)
		stored.Holes = append(stored.Holes, hole)
		return err
	})
	if err != nil {
		return stored, err
	}
	err = s.each(statePrefix, func(key, value []byte) error {
		state, err := decodeState(key, value)
		stored.Queues = append(stored.Queues, state)
		return err
	})
	return stored, err
}

// Read returns the entries of a span. Finding none at its start is damage, unless the caller's cursor has moved.
func (s *Store) Read(span outbox.Span) (entries []outbox.Entry, err error) {
	next, size := span.From, 0
	err = s.Scan(chunkKey(span.Queue, next), chunkKey(span.Queue, math.MaxUint64), func(key, value []byte) (bool, error) {
		r, had := wire.NewReader(bytes.Clone(value)), len(entries)
		entries = readEntries(&r, entries)
		end, count := binary.BigEndian.Uint64(key[len(key)-positionBytes:])+1, uint64(len(entries)-had)
		if r.Close() != nil || end-count > next || had > 0 && end-count != next {
			entries = entries[:had]
			return false, nil
		}
		entries = entries[next-(end-count):] // only the first chunk can start before the span
		next, size = end, size+len(value)
		return size < span.MaxBytes, nil
	})
	if len(entries) > 0 {
		return entries, nil // any error will be met again when its turn comes
	}
	if err == nil {
		err = fmt.Errorf("%w: entry %d of topic %q, partition %d cannot be read",
			disk.ErrDamaged, span.From, span.Queue.Topic, span.Queue.Partition)
	}
	return nil, s.named(err)
}

// OnlyOnDiskSince returns when a queue's first entry that is in no cluster was accepted.
func (s *Store) OnlyOnDiskSince(q outbox.State) (at outbox.Time, found bool, _ error) {
	if q.OnlyOnDisk() == 0 {
		return 0, false, nil
	}
	entries, err := s.Read(outbox.Span{Queue: q.QueueID, From: q.FirstOnlyOnDisk(), MaxBytes: 1})
	if err != nil {
		return 0, false, err
	}
	return entries[0].At, true, nil
}
