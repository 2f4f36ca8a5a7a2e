// Package wake lets any goroutine tell one worker that there is something to look at, without ever waiting for it.
package wake

// A Signal is received from by its worker. Any number of rings before the worker gets to it count as one.
type Signal chan struct{}

// New returns a Signal that has not rung.
func New() Signal { return make(Signal, 1) }

// Ring wakes the worker.
func (s Signal) Ring() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// RingIf wakes the worker if needed.
func (s Signal) RingIf(needed bool) {
	if needed {
		s.Ring()
	}
}
