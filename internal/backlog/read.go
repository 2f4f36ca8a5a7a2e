package backlog

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/dualkafka/dualkafka/internal/disk"
	"github.com/dualkafka/dualkafka/internal/outbox"
	"github.com/dualkafka/dualkafka/internal/wire"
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

// firstLeap is about the entries of a chunk.
const firstLeap = 256

// ReadPast follows a Read that found damage. It returns entries that can be read from the span's start up to end, and
// where they begin, which is end if there are none.
//
// Pebble spends up to a second on each block that fails, looking for a flipped bit, so few reads may fail. This leaps
// ahead to a chunk that can be read, and walks back from there. The walk looks up keys, which a scan cannot replace:
// it stops at the newest table that has one, and so finds what was written after the damage.
func (s *Store) ReadPast(span outbox.Span, end uint64) (first uint64, entries []outbox.Entry, err error) {
	first = end
	for leap := uint64(firstLeap); span.From+leap < end; leap *= 4 {
		err := s.Scan(chunkKey(span.Queue, span.From+leap), chunkKey(span.Queue, end), func(key, _ []byte) (bool, error) {
			first = binary.BigEndian.Uint64(key[len(key)-positionBytes:]) + 1
			return false, nil
		})
		if err == nil {
			break
		}
	}
	for first > span.From {
		value, err := s.Get(chunkKey(span.Queue, first-1))
		if err != nil && !errors.Is(err, disk.ErrDamaged) {
			return 0, nil, s.named(err)
		}
		r := wire.NewReader(value)
		chunk := readEntries(&r, nil)
		if r.Close() != nil || len(chunk) == 0 {
			break
		}
		chunk = chunk[uint64(len(chunk))-min(uint64(len(chunk)), first-span.From):]
		first -= uint64(len(chunk))
		entries = append(chunk, entries...)
		entries = entries[:min(len(entries), max(len(chunk), span.MaxBytes/len(value)*len(chunk)))] // about MaxBytes
	}
	return first, entries, nil
}

// HoleError words the damage that a writer has had to pass over, or returns nil if there is none.
func HoleError(dir string, holes []outbox.Hole) error {
	if len(holes) == 0 {
		return nil
	}
	entries, onlyOnDisk := outbox.Unread(holes)
	return fmt.Errorf("%s: %w: records could not be read and were passed over, first in topic %q (%d in all, %d in no cluster)",
		Options(dir).Dir, disk.ErrDamaged, holes[0].Queue.Topic, entries, onlyOnDisk)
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
