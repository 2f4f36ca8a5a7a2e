package ranges

import (
	"cmp"
	"slices"
	"sort"
)

const (
	// batchOverhead is about what a batch takes in memory besides its data.
	batchOverhead = 64
	// reserve is the end of a range, which is left for records that are already on their way.
	reserve = 1 << 24
)

// A Range holds the records of one partition for one client, from a tail of finished ones to those it has yet to fetch.
//
//	dropped │ tail │ given to the client │ ready │
//	            Finished               served   Count
//
// Those marks count records from the range's first. They are told apart from offsets, which can jump.
type Range struct {
	jumps   []jump // the first is at record 0
	batches []held

	count, served, finished int64
	// reach is how far the client may seek without having been given the records before.
	reach int64
	bytes int // of all that were ever appended
}

// A jump says that a record, and those after it, have the offsets from some offset on.
type jump struct {
	at int64
	to Offset
}

type held struct {
	data       []byte
	first, end int64
	before     int // the bytes of all earlier ones
}

// A Batch is records as they are given to a client. One without Data only moves the client past its Offset.
type Batch struct {
	Offset Offset
	Data   []byte
}

// New returns an empty range.
func New(start Offset) *Range { return &Range{jumps: []jump{{0, start}}} }

// Append adds a batch of so many records.
func (r *Range) Append(data []byte, records int) {
	r.batches = append(r.batches, held{data, r.count, r.count + int64(records), r.bytes})
	r.count, r.bytes = r.count+int64(records), r.bytes+len(data)+batchOverhead
}

// Jump gives the records that are yet to come higher offsets.
func (r *Range) Jump(to Offset) { r.jumps = append(r.jumps, jump{r.count, to}) }

// KeepLast is for a range that has not been read. It renumbers it to end at an offset, and drops the batches that lie
// wholly before its last n records.
func (r *Range) KeepLast(n int64, end Offset) {
	r.jumps[0].to, r.finished = end-Offset(r.count), max(r.count-n, 0)
	r.served = r.finished
	r.Trim(0)
}

// AllowSeekToEnd is for a client that is told the End, and may skip to it.
func (r *Range) AllowSeekToEnd() { r.reach = r.count }

// DropJumps forgets the offsets that no record has any more. It returns from how many jumps they were.
func (r *Range) DropJumps() (n int) {
	kept := r.finished
	if len(r.batches) > 0 {
		kept = min(kept, r.batches[0].first)
	}
	for n+1 < len(r.jumps) && r.jumps[n+1].at < kept {
		n++
	}
	r.jumps = r.jumps[n:]
	return n
}

// Count returns how many records have been appended.
func (r *Range) Count() int64 { return r.count }

// Finished returns how many of them are finished.
func (r *Range) Finished() int64 { return r.finished }

// End returns the offset of the next record to be appended.
func (r *Range) End() Offset {
	last := r.jumps[len(r.jumps)-1]
	return last.to + Offset(r.count-last.at)
}

// Committed returns the offset of the first record that is not finished, in a range without a Jump.
func (r *Range) Committed() Offset { return r.jumps[0].to + Offset(r.finished) }

// Full reports whether the range is running out of offsets.
func (r *Range) Full() bool { return r.End() >= (r.End().Number()+1).Start()-reserve }

// find returns the record at an offset, and its jump. It fails for one that is past all that the client was given, since
// going on from there would skip records.
func (r *Range) find(o Offset) (record int64, j int, ok bool) {
	j, ok = slices.BinarySearchFunc(r.jumps, o.Number(), func(j jump, n Number) int { return cmp.Compare(j.to.Number(), n) })
	if !ok {
		return 0, 0, false
	}
	record = r.jumps[j].at + int64(o-r.jumps[j].to)
	return record, j, record >= r.jumps[j].at && record <= max(r.served, r.reach) && (j+1 == len(r.jumps) || record <= r.jumps[j+1].at)
}

// from returns the batches that have a record, or later ones.
func (r *Range) from(record int64) []held {
	return r.batches[sort.Search(len(r.batches), func(i int) bool { return r.batches[i].end > record }):]
}

// Has reports whether the range can be read from an offset. If not, it never can.
func (r *Range) Has(o Offset) bool {
	record, _, ok := r.find(o)
	return ok && (record == r.count || len(r.batches) > 0 && record >= r.batches[0].first)
}

// Available returns how many bytes a Read would find at an offset that the range Has, and whether it would find a jump.
func (r *Range) Available(o Offset) (bytes int, jumps bool) {
	record, j, _ := r.find(o)
	return r.bytesFrom(record), j+1 < len(r.jumps)
}

// Read returns batches from an offset that the range Has, within a limit of bytes. The first may begin below the offset and,
// if oversize is set, exceed the limit.
func (r *Range) Read(o Offset, limit int, oversize bool) (batches []Batch, bytes int) {
	record, j, _ := r.find(o)
	if j+1 < len(r.jumps) && record == r.jumps[j+1].at {
		return []Batch{{Offset: r.jumps[j+1].to - 1}}, 0
	}
	for _, h := range r.from(record) {
		if j+1 < len(r.jumps) && h.first >= r.jumps[j+1].at || bytes+len(h.data) > limit && (bytes > 0 || !oversize) {
			break
		}
		batches, bytes = append(batches, Batch{r.jumps[j].to + Offset(h.first-r.jumps[j].at), h.data}), bytes+len(h.data)
		r.served = max(r.served, h.end)
	}
	return batches, bytes
}

// Finish marks the records below an offset, and returns how many those are. It never takes a mark back, and fails for an
// offset that is past all that the client was given.
func (r *Range) Finish(o Offset) (records int64, ok bool) {
	records, _, ok = r.find(o)
	if ok {
		r.finished, r.served = max(r.finished, records), max(r.served, records)
	}
	return records, ok
}

// Trim drops the oldest finished batches, until the tail takes no more than so many bytes. It returns how many it takes.
func (r *Range) Trim(tail int) int {
	keep := r.bytes - r.Unfinished() - tail
	drop := sort.Search(len(r.batches), func(i int) bool { return r.batches[i].before >= keep })
	clear(r.batches[:drop])
	r.batches = r.batches[drop:]
	return r.bytesFrom(0) - r.Unfinished()
}

// Unfinished returns the bytes of the records that are not finished.
func (r *Range) Unfinished() int { return r.bytesFrom(r.finished) }

// Ready returns the bytes of the records that the client has not been given.
func (r *Range) Ready() int { return r.bytesFrom(r.served) }

func (r *Range) bytesFrom(record int64) int {
	if batches := r.from(record); len(batches) > 0 {
		return r.bytes - batches[0].before
	}
	return 0
}
