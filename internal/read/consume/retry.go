package consume

import "github.com/dualkafka/dualkafka/internal/read/lanes"

// A handoutState says how the rest of the last batch is handed out, as the package comment draws it.
type handoutState int

const (
	whole     handoutState = iota
	isolating              // several records failed together, so each is tried alone
	undecided              // one has failed alone, and awaits Retry or Skip
	retrying               // that one is tried again when it is due
)

// A handout is the part of the last batch that the application has. All before it is finished.
type handout struct {
	state    handoutState
	from, to int
	attempts int // how often the record at from has failed alone
	due      lanes.Time
}

// Finished returns how much of the last batch is finished.
func (p *Partition[P]) Finished() int { return min(p.out.from+p.shell.Finished(), p.out.to) }

// Retrying reports whether Next would hand out records that it has before.
func (p *Partition[P]) Retrying() bool { return p.Finished() < p.size }

// DropFinished lets go of the last batch's records if all of them are finished, and reports whether they are. Until then
// any of them may be needed again. It needs a Merge.
func (p *Partition[P]) DropFinished() bool {
	if p.Retrying() {
		return false
	}
	all, _ := p.merge.Part(0, p.size)
	clear(all)
	return true
}

// Unfinished returns how many of the records that were handed out are not finished, and the first of those; or the last of
// all, if there is none.
func (p *Partition[P]) Unfinished() (first []lanes.Delivery[P], count int) {
	finished := p.Finished()
	i := min(finished, p.out.to-1)
	first, _ = p.merge.Part(i, i+1)
	return first, p.out.to - finished
}

// Failed says that the application could not finish what it was handed, and that the member goes on. If that was one
// record, it returns how often this has now failed, and Retry or Skip must follow. If it was several, it returns 0: an
// application need not say how far it got, so none of them can be blamed yet.
func (p *Partition[P]) Failed() (attempts int) {
	out, finished := &p.out, p.Finished()
	if out.to-out.from > 1 {
		*out = handout{state: isolating, from: finished, to: finished}
		return 0
	}
	out.state, out.to = undecided, out.from
	out.attempts++
	return out.attempts
}

// Undecided reports whether a record awaits Retry or Skip. It no longer does if the merge was dropped meanwhile.
func (p *Partition[P]) Undecided() bool { return p.out.state == undecided }

// Retry has the record that failed handed out again, alone, and no sooner than due.
func (p *Partition[P]) Retry(due lanes.Time) { p.out.state, p.out.due = retrying, due }

// Skip counts the record that failed as finished.
func (p *Partition[P]) Skip() {
	failed := p.out.from
	p.merge.Skip(failed)
	p.size, p.out = p.merge.BatchLen(), handout{from: failed + 1, to: failed + 1}
}

// Failing returns how often the first unfinished record has failed alone, and when it is to be tried again.
func (p *Partition[P]) Failing() (attempts int, due lanes.Time) {
	if p.Finished() > p.out.from {
		return 0, 0
	}
	return p.out.attempts, p.out.due
}

// waits reports whether the partition is kept from the application for now, though it may have records.
func (p *Partition[P]) waits(now lanes.Time) bool {
	return p.shell.Suspended() || p.out.state == undecided || now < p.out.due
}

// again hands out the next part of a batch that failed.
func (p *Partition[P]) again(limit int) ([]lanes.Delivery[P], []lanes.Gap) {
	out := &p.out
	if finished := p.Finished(); finished > out.from {
		out.from, out.attempts = finished, 0
		if out.state == retrying { // the record at fault was found, and is past
			out.state = whole
		}
	}
	if out.state != whole {
		limit = 1
	}
	out.to = min(out.from+limit, p.size)
	return p.merge.Part(out.from, out.to)
}
