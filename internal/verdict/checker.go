package verdict

import (
	"slices"
	"sync"
	"time"
)

// history is the set of things that have happened to one record.
type history uint8

const (
	sent history = 1 << iota
	acknowledged
	delivered
)

func (h history) has(event history) bool { return h&event != 0 }

// sequence is the records among which order is promised.
type sequence struct {
	writer    int
	partition int32
}

// Checker keeps the tally of one run. The zero value is ready for use, and is safe from several goroutines.
type Checker struct {
	mu      sync.Mutex
	counts  Counts
	records map[ID]history
	highest map[sequence]uint64
	// These hold each record's first time only, since a repeat is not progress. They are only appended to.
	receiptTimes, deliveryTimes []time.Time
}

// Sent notes that a record was handed to a writer.
func (c *Checker) Sent(id ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.note(id, sent)
	if before.has(sent) {
		return
	}
	c.counts.Sent++
	if before.has(delivered) {
		c.counts.NeverSent--
	}
}

// Acknowledged notes that a record's receipt said it was safe.
func (c *Checker) Acknowledged(id ID, at time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.note(id, acknowledged)
	if before.has(acknowledged) {
		return
	}
	c.counts.Acknowledged++
	c.receiptTimes = append(c.receiptTimes, at)
	if !before.has(delivered) {
		c.counts.Lost++
	}
}

// Delivered notes that a consumer was handed a record, flagged late or not.
func (c *Checker) Delivered(id ID, at time.Time, late bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.note(id, delivered)
	if before.has(delivered) {
		c.counts.Repeated++
		return
	}
	c.counts.Delivered++
	c.deliveryTimes = append(c.deliveryTimes, at)
	if before.has(acknowledged) {
		c.counts.Lost--
	}
	if !before.has(sent) {
		c.counts.NeverSent++
	}

	key := sequence{id.Writer, id.Partition}
	switch {
	case late:
		c.counts.Late++
	case id.Ordinal < c.highest[key]:
		c.counts.OutOfOrder++
	}
	c.highest[key] = max(c.highest[key], id.Ordinal)
}

// note adds an event to a record's history, and returns the history without it.
func (c *Checker) note(id ID, event history) history {
	if c.records == nil {
		c.records, c.highest = make(map[ID]history), make(map[sequence]uint64)
	}
	before := c.records[id]
	c.records[id] = before | event
	return before
}

// Counts returns the tally. It takes constant time, so a live view can poll it.
func (c *Checker) Counts() Counts {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.counts
}

// Lost returns the first records that [Counts.Lost] counts, up to limit, for a failure's message.
func (c *Checker) Lost(limit int) []ID {
	var lost []ID
	c.mu.Lock()
	for id, events := range c.records {
		if events.has(acknowledged) && !events.has(delivered) {
			lost = append(lost, id)
		}
	}
	c.mu.Unlock()
	slices.SortFunc(lost, ID.compare)
	return lost[:min(limit, len(lost))]
}
