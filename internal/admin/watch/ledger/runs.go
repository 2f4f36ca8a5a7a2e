package ledger

import (
	"slices"
	"sort"
	"time"
)

// A span is consecutive seqs.
type span struct{ first, last uint64 }

func (s span) size() uint64 { return s.last - s.first + 1 }

// spans is a set of seqs, in order.
type spans []span

// add reports whether seq is new to the set.
func (list *spans) add(seq uint64) bool {
	all := *list
	i := sort.Search(len(all), func(i int) bool { return all[i].last >= seq })
	if i < len(all) && all[i].first <= seq {
		return false
	}
	switch follows, leads := i > 0 && all[i-1].last == seq-1, i < len(all) && all[i].first-1 == seq; {
	case follows && leads:
		all[i].first = all[i-1].first
		*list = without(all, i-1)
	case follows:
		all[i-1].last = seq
	case leads:
		all[i].first = seq
	default:
		*list = slices.Insert(all, i, span{seq, seq})
	}
	return true
}

// without deletes an element by moving the shorter side. Holes are mostly filled from the oldest on.
func without[T any](list []T, i int) []T {
	if len(list) == 1 {
		return nil
	}
	if i >= len(list)/2 {
		return slices.Delete(list, i, i+1)
	}
	copy(list[1:], list[:i])
	return list[1:]
}

// A run is consecutive singles of a stream, which their log has in the order of their seqs.
type run struct {
	span
	// Their offsets lie within from and to, and their times at or after oldest.
	from, to int64
	oldest   int64
	// opened and noticed are when the first and the last of them were read.
	opened, noticed time.Duration
	// closed keeps a run from growing once the other cluster has reached it. Behind a cluster that always trails, it
	// would else never end, and its bounds grow ever looser.
	closed bool

	copies    uint8 // that were confirmed, and have not been read back
	abandoned bool
	// due says that the job under way is to copy it. That has taken its seqs up to taken, which was at takenAt.
	due     bool
	taken   uint64
	takenAt int64
}

// before returns the part of r that is below one of its seqs.
func (r run) before(seq uint64) run {
	r.last, r.to = seq-1, r.to-int64(r.last-seq+1)
	return r
}

// after returns the part of r that is above one of its seqs.
func (r run) after(seq uint64) run {
	r.first, r.from, r.closed = seq+1, r.from+int64(seq-r.first+1), true
	return r
}

// startAt is for a run that has nothing left below an offset. It drops the seqs that cannot fit above, which may be all.
func (r *run) startAt(offset int64) (dropped uint64, left bool) {
	r.from = max(r.from, offset)
	if r.from > r.to {
		return r.size(), false
	}
	dropped = r.size() - min(r.size(), uint64(r.to-r.from)+1)
	r.first += dropped
	return dropped, true
}

// meets reports whether r and the next could be one run.
func (r run) meets(next run) bool {
	return r.last == next.first-1 && r.to < next.from && r.copies == next.copies && r.abandoned == next.abandoned
}

func (r *run) join(next run) {
	r.last, r.to, r.oldest = next.last, next.to, min(r.oldest, next.oldest)
	r.opened, r.noticed = min(r.opened, next.opened), max(r.noticed, next.noticed)
}

// runs are the singles that one cluster has of a stream, in order.
type runs []run

// find returns the index of the run that has seq, or else where that would go.
func (list runs) find(seq uint64) (i int, found bool) {
	i = sort.Search(len(list), func(i int) bool { return list[i].last >= seq })
	return i, i < len(list) && list[i].first <= seq
}

// add notes a single. A run grows only for so long, so that its first records can settle while more keep coming.
func (list *runs) add(r Record, now, growth time.Duration) {
	i, found := list.find(r.Stamp.Seq)
	if found {
		return
	}
	single := run{span: span{r.Stamp.Seq, r.Stamp.Seq}, from: r.Offset, to: r.Offset, oldest: r.Time, opened: now, noticed: now}
	if i > 0 {
		if last := &(*list)[i-1]; last.meets(single) && !last.closed && !last.due && now-last.opened < growth {
			last.join(single)
			return
		}
	}
	*list = slices.Insert(*list, i, single)
}

// remove reports whether the record was among them.
func (list *runs) remove(r Record) bool {
	all, seq := *list, r.Stamp.Seq
	i, found := all.find(seq)
	if !found {
		return false
	}
	rest := all[i].after(seq)
	rest.oldest = r.Time
	switch first, last := all[i].first == seq, all[i].last == seq; {
	case first && last:
		*list = without(all, i)
	case first:
		all[i] = rest
	case last:
		all[i] = all[i].before(seq)
	default:
		all[i] = all[i].before(seq)
		*list = slices.Insert(all, i+1, rest)
	}
	return true
}

// joined joins, in place, the runs that meet and that may be joined.
func (list runs) joined(may func(r, next run) bool) runs {
	kept := list[:0]
	for _, next := range list {
		if n := len(kept); n > 0 && kept[n-1].meets(next) && may(kept[n-1], next) {
			kept[n-1].join(next)
		} else {
			kept = append(kept, next)
		}
	}
	return kept
}
