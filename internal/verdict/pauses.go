package verdict

import (
	"slices"
	"time"
)

// Pauses is the longest time without a new receipt, and without a new delivery,
// over all writers and partitions together.
type Pauses struct {
	Receipts time.Duration
	Delivery time.Duration
}

// Pauses measures the window between from and to, which should have had steady
// traffic: a time when nothing was sent is a pause too. A pause is cut off at
// the window's ends, so a window in which nothing happened is one whole pause.
func (c *Checker) Pauses(from, to time.Time) Pauses {
	// Searching under the lock would hold up the reporters, and cause the pauses that it looks for.
	c.mu.Lock()
	receipts, deliveries := c.receiptTimes, c.deliveryTimes
	c.mu.Unlock()
	return Pauses{Receipts: longestPause(receipts, from, to), Delivery: longestPause(deliveries, from, to)}
}

func longestPause(times []time.Time, from, to time.Time) time.Duration {
	var within []time.Time
	for _, at := range times {
		if at.After(from) && at.Before(to) {
			within = append(within, at)
		}
	}
	slices.SortFunc(within, time.Time.Compare)
	var longest time.Duration
	previous := from
	for _, at := range append(within, to) {
		longest = max(longest, at.Sub(previous))
		previous = at
	}
	return longest
}
