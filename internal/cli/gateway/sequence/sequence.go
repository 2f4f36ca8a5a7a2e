// Package sequence tells an idempotent producer's retries from its new batches, as a broker does.
//
// A producer numbers its records in each partition. It may have five batches in flight, and sends them all again when a
// connection breaks. So the last five are remembered, each with what became of it. Nothing is stored: after a restart,
// any first number is accepted.
package sequence

import "math"

const (
	remembered = 5
	// generation is how many keys are used before those that were idle meanwhile are forgotten.
	generation = 50_000
)

// A Key is one producer's use of one partition.
type Key struct {
	Producer  int64
	Topic     string
	Partition int32
}

// A Span is the numbers of one batch. A producer that raises its epoch counts from 0 again.
type Span struct {
	Epoch        int16
	First, Count int32
}

// A Verdict is what to do with a batch.
type Verdict int

// The verdicts.
const (
	New        Verdict = iota // write it
	Retry                     // answer as its first try is answered
	OutOfOrder                // a batch before it is missing
	Fenced                    // its epoch has passed
)

// A Table has the producers' places. T is what became of a batch. The zero Table is empty.
type Table[T comparable] struct{ young, old map[Key]*place[T] }

type place[T comparable] struct {
	epoch  int16
	next   int32
	recent []accepted[T] // oldest first
}

type accepted[T comparable] struct {
	Span
	outcome T
}

// Judge returns the verdict on a batch. For a Retry it adds the first try's outcome, and for a New batch that of the one
// before it, if there was one. A New batch stays the one that is expected until Accept is called.
func (t *Table[T]) Judge(k Key, s Span) (_ Verdict, outcome T) {
	p := t.find(k)
	if p == nil {
		t.keep(k, &place[T]{epoch: s.Epoch, next: s.First})
		return New, outcome
	}
	switch {
	case s.Epoch < p.epoch:
		return Fenced, outcome
	case s.Epoch > p.epoch && s.First == 0:
		p.epoch, p.next = s.Epoch, 0
	}
	for _, a := range p.recent {
		outcome = a.outcome
		if a.Span == s {
			return Retry, outcome
		}
	}
	if s.Epoch != p.epoch || s.First != p.next {
		return OutOfOrder, outcome
	}
	return New, outcome
}

// Accept follows the verdict New, for a batch that is written.
func (t *Table[T]) Accept(k Key, s Span, outcome T) {
	p := t.find(k)
	p.next = (s.First + s.Count) & math.MaxInt32
	if len(p.recent) == remembered {
		p.recent = append(p.recent[:0], p.recent[1:]...)
	}
	p.recent = append(p.recent, accepted[T]{s, outcome})
}

// Withdraw takes back the last batch that was accepted, if it is this one. It is for a batch of which nothing was written.
func (t *Table[T]) Withdraw(k Key, s Span, outcome T) {
	p := t.find(k)
	if p == nil || len(p.recent) == 0 || p.recent[len(p.recent)-1] != (accepted[T]{s, outcome}) {
		return
	}
	p.recent = p.recent[:len(p.recent)-1]
	if p.epoch == s.Epoch {
		p.next = s.First
	}
}

// Forget is for a batch that fails after it was accepted. Producers differ in which number they then go on from.
func (t *Table[T]) Forget(k Key) {
	delete(t.young, k)
	delete(t.old, k)
}

func (t *Table[T]) find(k Key) *place[T] {
	p := t.young[k]
	if p == nil && t.old[k] != nil {
		p = t.old[k]
		t.keep(k, p)
	}
	return p
}

func (t *Table[T]) keep(k Key, p *place[T]) {
	if t.young == nil || len(t.young) >= generation {
		t.young, t.old = map[Key]*place[T]{}, t.young
	}
	t.young[k] = p
}
