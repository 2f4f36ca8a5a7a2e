// Package clock gives the state machines their time: a reading that counts from the Unix epoch, so that it can be
// stored, but that never goes back when the wall clock is set.
package clock

import "time"

// A Clock is the wall clock at its creation, advanced by the monotonic one.
type Clock struct{ origin time.Time }

// New returns a Clock.
func New() Clock { return Clock{time.Now()} }

// Now returns the present reading.
func (c Clock) Now() time.Duration { return c.At(time.Now()) }

// At returns the reading at t, which came from time.Now.
func (c Clock) At(t time.Time) time.Duration {
	return time.Duration(c.origin.UnixNano()) + t.Sub(c.origin)
}
