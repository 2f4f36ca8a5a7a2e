package lanes

import (
	"cmp"
	"container/heap"
)

// A waitQueue is a heap of the streams whose holds wait for one lane, by deadline. Each stream that holds records is in
// a queue or under review. So nothing needs to look at all of them: a hold can end only when its stream, or a later run
// of its producer, shows a record, or when it comes to the front of its queue.
type waitQueue[P any] []*stream[P]

// A wait is a stream's place in a waitQueue.
type wait[P any] struct {
	queue *waitQueue[P] // nil if it is in none
	index int
	// deadline is never later than the true one, which moves on while a hole is being filled.
	deadline Time
	began    uint64 // the step at which the hold did
}

func (w *wait[P]) before(other *wait[P]) bool {
	return cmp.Or(cmp.Compare(w.deadline, other.deadline), cmp.Compare(w.began, other.began)) < 0
}

func (q waitQueue[P]) Len() int           { return len(q) }
func (q waitQueue[P]) Less(i, j int) bool { return q[i].wait.before(&q[j].wait) }

func (q waitQueue[P]) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].wait.index, q[j].wait.index = i, j
}

func (q *waitQueue[P]) Push(added any) {
	s := added.(*stream[P])
	s.wait.queue, s.wait.index = q, len(*q)
	*q = append(*q, s)
}

func (q *waitQueue[P]) Pop() any {
	last := len(*q) - 1
	s := (*q)[last]
	(*q)[last], *q, s.wait.queue = nil, (*q)[:last], nil
	return s
}

func (s *stream[P]) waitIn(q *waitQueue[P], deadline Time) {
	if s.wait.queue != q || s.wait.deadline != deadline {
		s.stopWaiting()
		s.wait.deadline = deadline
		heap.Push(q, s)
	}
}

func (s *stream[P]) stopWaiting() {
	if s.wait.queue != nil {
		heap.Remove(s.wait.queue, s.wait.index)
	}
}

// firstWaiting returns the earlier of the streams at the front of the lanes' queues, of those that qualify; or nil.
func (p *Partition[P]) firstWaiting(qualifies func(c int, deadline Time) bool) (first *stream[P]) {
	for c := range p.lanes {
		if q := p.lanes[c].waiting; len(q) > 0 && qualifies(c, q[0].wait.deadline) && (first == nil || q[0].wait.before(&first.wait)) {
			first = q[0]
		}
	}
	return first
}

// reschedule follows the loss or the return of lane c, which changes the deadlines of all who wait for it.
func (p *Partition[P]) reschedule(c int) {
	q := &p.lanes[c].waiting
	for _, s := range *q {
		s.wait.deadline = p.deadline(s, c)
	}
	heap.Init(q)
}
