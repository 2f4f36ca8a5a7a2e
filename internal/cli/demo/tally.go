package demo

import (
	"sync"
	"time"
)

// Counts is the tally so far. All but Repeated count distinct records.
type Counts struct {
	Sent         int `json:"sent"`
	Acknowledged int `json:"acknowledged"`
	Delivered    int `json:"delivered"`
	// Lost is the records acknowledged but not delivered. Until the end, that includes those on their way.
	Lost     int `json:"lost"`
	Repeated int `json:"repeated"`
	// OutOfOrder is the records that came after a later one of their partition, and were not flagged late.
	OutOfOrder int `json:"out_of_order"`
	Late       int `json:"late"`
	NeverSent  int `json:"never_sent"`
}

// Clean reports whether every acknowledged record, and nothing made up, arrived once and in order, or flagged late.
func (c Counts) Clean() bool { return c.Lost+c.Repeated+c.OutOfOrder+c.NeverSent == 0 }

// A tally knows a record only by the number that is its value, so a fault in the stamps cannot hide itself here.
// Records are numbered from 0, and go to the partitions in turn.
type tally struct {
	mu                 sync.Mutex
	counts             Counts
	records            []history
	highest            [partitions]int
	receipts, delivery pause
}

type history struct{ acknowledged, delivered bool }

// A pause finds the longest time between two events.
type pause struct {
	last    time.Time
	longest time.Duration
}

func (p *pause) end(now time.Time) time.Duration {
	p.last, p.longest = now, max(p.longest, now.Sub(p.last))
	return p.longest
}

// send returns the number of a new record.
func (t *tally) send() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.records = append(t.records, history{})
	t.counts.Sent++
	return t.counts.Sent - 1
}

// acknowledge notes the one receipt of a record that was sent.
func (t *tally) acknowledge(n int, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.records[n].acknowledged = true
	t.counts.Acknowledged++
	t.receipts.end(now)
	if !t.records[n].delivered {
		t.counts.Lost++
	}
}

func (t *tally) deliver(n int, late bool, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case n < 0 || n >= len(t.records):
		t.counts.NeverSent++
		return
	case t.records[n].delivered:
		t.counts.Repeated++
		return
	case late:
		t.counts.Late++
	case n < t.highest[n%partitions]:
		t.counts.OutOfOrder++
	}
	t.records[n].delivered, t.highest[n%partitions] = true, max(t.highest[n%partitions], n)
	t.counts.Delivered++
	t.delivery.end(now)
	if t.records[n].acknowledged {
		t.counts.Lost--
	}
}

func (t *tally) read() Counts {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts
}

// takePauses returns the longest times without a receipt, and without a new delivery, since it was last called.
func (t *tally) takePauses(now time.Time) (receipts, delivery time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	receipts, delivery = t.receipts.end(now), t.delivery.end(now)
	t.receipts.longest, t.delivery.longest = 0, 0
	return receipts, delivery
}
