package backlog

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/dualkafka/dualkafka/internal/codec/wire"
	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// Reading around damage rests on two traits of Pebble. It spends up to a second on each block that fails, looking for a
// flipped bit, so few reads may fail. And a scan seeks in every table that overlaps its range, so one bad block can fail
// all scans of a neighbouring queue, while a lookup stops at the newest table that has the key.
//
// A lookup needs the position at which a chunk ends. Each chunk tells where the one before it ends, so they can be
// found by walking backwards.

// leaps are how far past damage a scan is tried, to find a chunk to walk back from.
var leaps = [...]uint64{256, 4096, 65536}

// A detour is what is known of a queue that cannot be scanned.
type detour struct {
	mu sync.Mutex
	// blind says that no leap got through, so that scans are not worth trying.
	blind  bool
	chunks []stretch // those that a walk has found, in order
}

// ReadAround is like Read, but if the span begins with damage it returns no entries, and the position of the first
// that can be read. onDisk says between which positions the queue has entries.
func (s *Store) ReadAround(span outbox.Span, onDisk func() (low, end uint64)) (first uint64, entries []outbox.Entry, err error) {
	found, _ := s.detours.LoadOrStore(span.Queue, &detour{})
	d := found.(*detour)
	d.mu.Lock()
	blind := d.blind
	d.mu.Unlock()
	if !blind {
		if entries, err = s.Read(span); !errors.Is(err, disk.ErrDamaged) {
			return span.From, entries, err
		}
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	low, end := onDisk()
	if span.From < low || span.From >= end {
		return 0, nil, s.named(errors.New("the entries were deleted while they were being read"))
	}
	d.chunks = slices.DeleteFunc(d.chunks, func(chunk stretch) bool { return chunk.end <= low })
	if _, known := d.find(span.From); !known {
		if first, err = s.walkBack(d, span, s.leap(d, span, end)); err != nil || first > span.From {
			return first, nil, err
		}
	}
	for pos, size := span.From, 0; size < span.MaxBytes; {
		i, known := d.find(pos)
		if !known {
			break
		}
		chunk, bytes, err := s.lookUp(span.Queue, d.chunks[i].end)
		if err != nil {
			return 0, nil, err
		}
		if chunk == nil { // the damage has spread
			if len(entries) > 0 {
				break
			}
			return d.chunks[i].end, nil, nil
		}
		entries = append(entries, chunk[pos-d.chunks[i].first:]...)
		pos, size = d.chunks[i].end, size+bytes
	}
	return span.From, entries, nil
}

// find returns the index of the chunk that has a position, or at which it would be.
func (d *detour) find(pos uint64) (i int, known bool) {
	i, _ = slices.BinarySearchFunc(d.chunks, pos+1, func(chunk stretch, end uint64) int { return cmp.Compare(chunk.end, end) })
	return i, i < len(d.chunks) && d.chunks[i].first <= pos
}

// leap returns the end of a chunk not far past the span's start, or else that of the queue.
func (s *Store) leap(d *detour, span outbox.Span, end uint64) uint64 {
	for _, leap := range leaps {
		if d.blind || span.From+leap >= end {
			break
		}
		landing := end
		err := s.Scan(chunkKey(span.Queue, span.From+leap), chunkKey(span.Queue, end), func(key, _ []byte) (bool, error) {
			landing = binary.BigEndian.Uint64(key[len(key)-positionBytes:]) + 1
			return false, nil
		})
		if err == nil {
			return landing
		}
	}
	d.blind = true
	return end
}

// walkBack notes the chunks before a position, as far as the span's start or the damage, and returns where they begin.
func (s *Store) walkBack(d *detour, span outbox.Span, pos uint64) (uint64, error) {
	var walked []stretch
	for pos > span.From {
		if i, known := d.find(pos - 1); known {
			pos = d.chunks[i].first
			continue
		}
		chunk, _, err := s.lookUp(span.Queue, pos)
		if err != nil {
			return 0, err
		}
		if chunk == nil {
			break
		}
		walked = append(walked, stretch{pos - uint64(len(chunk)), pos})
		pos -= uint64(len(chunk))
	}
	d.chunks = append(d.chunks, walked...)
	slices.SortFunc(d.chunks, func(a, b stretch) int { return cmp.Compare(a.end, b.end) })
	return max(pos, span.From), nil
}

// lookUp returns the chunk that ends at a position, or nil if it is missing or damaged.
func (s *Store) lookUp(q outbox.QueueID, end uint64) (chunk []outbox.Entry, bytes int, _ error) {
	value, err := s.Get(chunkKey(q, end-1))
	if err != nil && !errors.Is(err, disk.ErrDamaged) {
		return nil, 0, s.named(err)
	}
	r := wire.NewReader(value)
	chunk = readEntries(&r, nil)
	if r.Close() != nil || uint64(len(chunk)) > end {
		return nil, 0, nil
	}
	return chunk, len(value), nil
}

// HoleError words the damage that a writer has had to pass over, or returns nil if there is none.
func HoleError(dir string, holes []outbox.Hole) error {
	if len(holes) == 0 {
		return nil
	}
	entries, onlyOnDisk := outbox.Unread(holes)
	return fmt.Errorf("%s: %w: records could not be read and were passed over, first in topic %q (%d in all, %d in no cluster); "+
		"until it is salvaged it may give back no space", Options(dir).Dir, disk.ErrDamaged, holes[0].Queue.Topic, entries, onlyOnDisk)
}
