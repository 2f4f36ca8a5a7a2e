package salvage

import (
	"bytes"
	"cmp"
	"container/heap"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2/sstable/block"
)

// An item is one version of a key.
type item struct {
	key, value []byte
	seq        uint64
	deleted    bool
}

func compareItems(a, b item) int {
	return cmp.Or(bytes.Compare(a.key, b.key), cmp.Compare(b.seq, a.seq))
}

// A keyRange with no end is open.
type keyRange struct{ start, end []byte }

// A deletion removes the versions below seq of the keys from start up to end.
type deletion struct {
	keyRange
	seq uint64
}

// A source is the rest of one table, or of the logs.
type source struct {
	items  []item
	file   string
	blocks []block.Handle
	// unread says that the one item only holds the table's place, so that its blocks take no memory before their turn.
	unread bool
}

type sources []*source

func (s sources) Len() int           { return len(s) }
func (s sources) Less(i, j int) bool { return compareItems(s[i].items[0], s[j].items[0]) < 0 }
func (s sources) Swap(i, j int)      { s[i], s[j] = s[j], s[i] }
func (s *sources) Push(x any)        { *s = append(*s, x.(*source)) }

func (s *sources) Pop() any {
	last := (*s)[len(*s)-1]
	*s = (*s)[:len(*s)-1]
	return last
}

// Scan visits the newest readable version of each key from start up to end, until visit says to stop.
func (r *Reader) Scan(start, end []byte, visit func(key, value []byte) (more bool, err error)) error {
	open := r.sourcesOf(start, end)
	var previous []byte
	var active []deletion
	ahead := r.deletions
	for len(open) > 0 {
		it, placeholder := open[0].items[0], open[0].unread
		if bytes.Compare(it.key, end) >= 0 {
			break
		}
		if err := r.advance(&open); err != nil {
			return err
		}
		if placeholder || bytes.Compare(it.key, start) < 0 || bytes.Equal(it.key, previous) {
			continue
		}
		previous = it.key
		for len(ahead) > 0 && bytes.Compare(ahead[0].start, it.key) <= 0 {
			active, ahead = append(active, ahead[0]), ahead[1:]
		}
		active = slices.DeleteFunc(active, func(d deletion) bool { return bytes.Compare(d.end, it.key) <= 0 })
		if it.deleted || slices.ContainsFunc(active, func(d deletion) bool { return d.seq > it.seq }) {
			continue
		}
		if more, err := visit(it.key, it.value); !more || err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) sourcesOf(start, end []byte) (open sources) {
	if i, _ := r.searchLogged(start); i < len(r.logged) {
		open = append(open, &source{items: r.logged[i:]})
	}
	for _, t := range r.tables {
		if len(t.blocks) > 0 && bytes.Compare(t.last, start) >= 0 && bytes.Compare(t.first, end) < 0 {
			open = append(open, &source{items: []item{{key: t.first, seq: logSeq}}, file: t.name, blocks: t.blocks, unread: true})
		}
	}
	heap.Init(&open)
	return open
}

// advance drops the first item of the first source.
func (r *Reader) advance(open *sources) error {
	s := (*open)[0]
	s.items, s.unread = s.items[1:], false
	if len(s.items) == 0 && len(s.blocks) > 0 {
		h := s.blocks[0]
		b, err := r.dir.readAt(s.file, int64(h.Offset), int64(h.Length+block.TrailerLen))
		if err != nil {
			return err
		}
		items, sound := decodeBlock(b)
		if !sound {
			return fmt.Errorf("%s: byte %d reads differently each time; copy the directory to a sound disk", s.file, h.Offset)
		}
		s.items, s.blocks = items, s.blocks[1:]
	}
	if len(s.items) == 0 {
		heap.Pop(open)
	} else {
		heap.Fix(open, 0)
	}
	return nil
}
