package judge

import (
	"slices"
	"time"
)

// Pauses is the longest time without a new receipt, and without a new delivery.
type Pauses struct {
	Receipts time.Duration
	Delivery time.Duration
}

// Pauses measures the window between from and to, which should have had steady
// traffic: a time when nothing was sent is a pause too. A pause is cut off at
// the window's ends, so a window in which nothing happened is one whole pause.
// It takes the partitions that are named together, or all if none is.
func (l *Ledger) Pauses(from, to time.Time, partitions ...int32) Pauses {
	// Searching under the lock would hold up the reporters, and cause the pauses that it looks for.
	var receipts, deliveries []time.Time
	l.mu.Lock()
	for _, p := range l.pagesOf(partitions) {
		receipts, deliveries = append(receipts, p.receiptTimes...), append(deliveries, p.deliveryTimes...)
	}
	l.mu.Unlock()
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
