package sim

import (
	"container/heap"
	"math/rand/v2"
	"time"
)

// dawn is when every run begins, from the Unix epoch.
const dawn = 1_700_000_000 * time.Second

// A schedule is the clock and the chance of one run.
type schedule struct {
	random *rand.Rand
	now    time.Duration
	events events
}

type event struct {
	at time.Duration
	by *process // nil for the world's own
	do func()
}

type events []*event

func (e events) Len() int           { return len(e) }
func (e events) Less(i, j int) bool { return e[i].at < e[j].at }
func (e events) Swap(i, j int)      { e[i], e[j] = e[j], e[i] }
func (e *events) Push(x any)        { *e = append(*e, x.(*event)) }

func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}

// add is always a little late, so that time passes and things that are due together come in any order.
func (s *schedule) add(d time.Duration, by *process, do func()) {
	heap.Push(&s.events, &event{s.now + d + s.between(time.Microsecond, 300*time.Microsecond), by, do})
}

func (s *schedule) after(d time.Duration, do func()) { s.add(d, nil, do) }

func (s *schedule) step() {
	e := heap.Pop(&s.events).(*event)
	s.now = e.at
	switch {
	case e.by != nil && e.by.dead:
	case e.by != nil && e.by.stoppedUntil > s.now:
		s.add(e.by.stoppedUntil-s.now, e.by, e.do)
	default:
		e.do()
	}
}

func (s *schedule) between(least, most time.Duration) time.Duration {
	return least + time.Duration(s.random.Int64N(int64(most-least)))
}

func (s *schedule) oneIn(n int) bool { return s.random.IntN(n) == 0 }

func (s *schedule) wall() time.Time { return time.Unix(0, int64(s.now)) }

func pick[T any](s *schedule, among ...T) T { return among[s.random.IntN(len(among))] }

// A process is a writer or a member. Its events wait while it is stopped, and die with it.
type process struct {
	*world
	dead         bool
	stoppedUntil time.Duration
	cutUntil     [2]time.Duration // from each cluster
}

func (p *process) after(d time.Duration, do func()) { p.add(d, p, do) }

func (p *process) every(d time.Duration, do func()) {
	var again func()
	again = func() {
		do()
		p.after(d, again)
	}
	p.after(0, again)
}

// A task stands for a goroutine that works, and then waits for a timer or a signal. Its work must end in rest or idle.
type task struct {
	process    *process
	work       func()
	busy, rung bool
	turn       int
}

func (t *task) ring() {
	if !t.rung {
		t.rung = true
		if !t.busy {
			t.rest(0)
		}
	}
}

func (t *task) rest(d time.Duration) {
	t.busy = false
	if t.rung {
		d = 0
	}
	t.turn++
	turn := t.turn
	t.process.after(d, func() {
		if t.turn == turn {
			t.busy, t.rung = true, false
			t.work()
		}
	})
}

func (t *task) idle() {
	t.busy = false
	if t.rung {
		t.rest(0)
	}
}
