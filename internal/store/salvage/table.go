package salvage

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/block"
	"github.com/cockroachdb/pebble/v2/sstable/colblk"
)

// A block of keys has a header of its own before the one that all columnar blocks share. Its count of columns
// tells it from the other kinds.
const (
	dataHeaderBytes = 4
	dataColumns     = 7
)

var keySchema = colblk.DefaultKeySchema(pebble.DefaultComparer, 16)

// A table is the readable part of one file.
type table struct {
	name        string
	blocks      []block.Handle
	first, last []byte
	deletions   []deletion
	// holes are the keys that its unreadable blocks may have held.
	holes []keyRange
	// commit is the number of the newest commit in it, if it has that key.
	commit  uint64
	problem string
}

// readTable takes the keys that the manifest gives the table, if any, to bound what it may have lost.
func (d directory) readTable(name string, keys keyRange, commitKey []byte) (*table, error) {
	file, err := d.read(name)
	if err != nil {
		return nil, err
	}
	t := &table{name: name, last: keys.start}
	handles := t.readIndex(file)
	indexed := handles != nil
	if !indexed {
		handles, t.problem = findBlocks(file), "its index cannot be read"
	}
	bad, inHole, ended := 0, false, indexed
	for _, h := range handles {
		items, sound := decodeBlock(file[h.Offset : h.Offset+h.Length+block.TrailerLen])
		if !sound {
			bad, inHole = bad+1, true
			continue
		}
		if len(items) == 0 { // the keys come before all other blocks
			ended = true
			break
		}
		if inHole {
			t.holes, inHole = append(t.holes, keyRange{t.last, items[0].key}), false
		}
		t.blocks = append(t.blocks, h)
		if t.first == nil {
			t.first = items[0].key
		}
		t.last = items[len(items)-1].key
		for _, it := range items {
			if bytes.Equal(it.key, commitKey) {
				commit, _ := binary.Uvarint(it.value)
				t.commit = max(t.commit, commit)
			}
		}
	}
	if inHole || !ended {
		t.holes = append(t.holes, keyRange{t.last, keys.end})
	}
	if bad > 0 {
		t.problem = fmt.Sprintf("%d of its %d blocks cannot be read", bad, len(handles))
	}
	return t, nil
}

// readIndex collects the table's range deletions, and returns where its keys are, or nil if that cannot be read.
func (t *table) readIndex(file []byte) []block.Handle {
	// The footer has no checksum, and Pebble trusts the lengths in it.
	defer func() { _ = recover() }()
	r, err := sstable.NewMemReader(file, sstable.ReaderOptions{KeySchemas: sstable.MakeKeySchemas(&keySchema)})
	if err != nil {
		return nil
	}
	defer func() { _ = r.Close() }()
	if t.readDeletions(r) != nil {
		t.problem = "its list of deletions cannot be read"
	}
	layout, err := r.Layout()
	if err != nil {
		return nil
	}
	handles := []block.Handle{}
	for _, h := range layout.Data {
		if h.Offset+h.Length+block.TrailerLen > uint64(len(file)) {
			return nil
		}
		handles = append(handles, h.Handle)
	}
	return handles
}

func (t *table) readDeletions(r *sstable.Reader) error {
	iter, err := r.NewRawRangeDelIter(context.Background(), sstable.NoFragmentTransforms, sstable.NoReadEnv)
	if iter == nil || err != nil {
		return err
	}
	defer iter.Close()
	span, err := iter.First()
	for ; span != nil; span, err = iter.Next() {
		keys := keyRange{bytes.Clone(span.Start), bytes.Clone(span.End)}
		t.deletions = append(t.deletions, deletion{keys, uint64(span.LargestSeqNum())})
	}
	return err
}

// findBlocks does without the index: a block ends where the next four bytes are the checksum of all before them.
// It cannot get past a block that is bad.
func findBlocks(file []byte) (handles []block.Handle) {
	var crc uint32
	for start, pos := 0, 0; pos+block.TrailerLen <= len(file); pos++ {
		crc = crc32.Update(crc, castagnoli, file[pos:pos+1])
		if masked(crc) == binary.LittleEndian.Uint32(file[pos+1:]) {
			handles = append(handles, block.Handle{Offset: uint64(start), Length: uint64(pos - start)})
			start, pos, crc = pos+block.TrailerLen, pos+block.TrailerLen-1, 0
		}
	}
	return handles
}

// decodeBlock takes a block with its trailer. One of another kind is sound, and has no items.
func decodeBlock(b []byte) (items []item, sound bool) {
	// Pebble's decoders panic on bytes that pass the checksum by chance.
	defer func() { _ = recover() }()
	end := len(b) - block.TrailerLen
	if checksum(b[:end+1]) != binary.LittleEndian.Uint32(b[end+1:]) {
		return nil, false
	}
	compression := block.CompressionIndicator(b[end])
	size, err := block.DecompressedLen(compression, b[:end])
	if err != nil || size > maxFileBytes {
		return nil, false
	}
	data := make([]byte, size)
	if block.DecompressInto(compression, b[:end], data) != nil {
		return nil, false
	}
	if h := colblk.DecodeHeader(data[dataHeaderBytes:]); h.Version != colblk.Version1 || h.Columns != dataColumns {
		return nil, true
	}
	var decoder colblk.DataBlockDecoder
	var iter colblk.DataBlockIter
	decoder.Init(&keySchema, data)
	iter.InitOnce(&keySchema, pebble.DefaultComparer, nil)
	if iter.Init(&decoder, block.NoTransforms) != nil {
		return nil, false
	}
	for kv := iter.First(); kv != nil; kv = iter.Next() {
		set := kv.Kind() == pebble.InternalKeyKindSet || kv.Kind() == pebble.InternalKeyKindSetWithDelete
		items = append(items, item{key: bytes.Clone(kv.K.UserKey), value: kv.InPlaceValue(), seq: uint64(kv.SeqNum()), deleted: !set})
	}
	return items, true
}
