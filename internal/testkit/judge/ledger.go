package judge

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

// Counts is a tally. All but Repeated count distinct records.
type Counts struct {
	Sent, Acknowledged, Delivered int
	// Lost is the records acknowledged but not delivered. Until the run has drained, that includes those on their way.
	Lost int
	// Repeated is the deliveries of a record after its first.
	Repeated int
	// OutOfOrder is the records first delivered after a later one of their writer and partition, and not flagged late.
	OutOfOrder int
	// Late is the records first delivered with the flag late.
	Late int
	// NeverSent is the records delivered that nobody sent.
	NeverSent int
}

func (c Counts) plus(d Counts) Counts {
	return Counts{
		c.Sent + d.Sent, c.Acknowledged + d.Acknowledged, c.Delivered + d.Delivered, c.Lost + d.Lost,
		c.Repeated + d.Repeated, c.OutOfOrder + d.OutOfOrder, c.Late + d.Late, c.NeverSent + d.NeverSent,
	}
}

// history is the set of things that have happened to one record.
type history uint8

const (
	sent history = 1 << iota
	acknowledged
	delivered
)

func (h history) has(event history) bool { return h&event != 0 }

// A Ledger judges a run of which only the outside can be seen: what was sent, acknowledged and delivered. It is told
// of no fault, and so excuses nothing. It knows a record by the [ID] in its payload, and reads no stamp.
//
// A record's sending, receipt and delivery may be reported in any order, as they are when they come from different
// processes. Only the deliveries of one writer's partition must be reported in the order in which they happened.
//
// The zero value is ready for use, and is safe from several goroutines. It needs about 100 bytes for each record.
type Ledger struct {
	mu      sync.Mutex
	pages   map[int32]*page
	repeats []ID
}

// A page is one partition's part of a Ledger.
type page struct {
	Counts
	records map[ID]history
	highest map[int]uint64 // the ordinal delivered, by writer
	// These hold each record's first time only, since a repeat is not progress.
	receiptTimes, deliveryTimes []time.Time
}

// Sent notes that a record was handed to a writer.
func (l *Ledger) Sent(id ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p, before := l.note(id, sent)
	if before.has(sent) {
		return
	}
	p.Sent++
	if before.has(delivered) {
		p.NeverSent--
	}
}

// Acknowledged notes that a record's receipt said it was safe.
func (l *Ledger) Acknowledged(id ID, at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p, before := l.note(id, acknowledged)
	if before.has(acknowledged) {
		return
	}
	p.Acknowledged++
	p.receiptTimes = append(p.receiptTimes, at)
	if !before.has(delivered) {
		p.Lost++
	}
}

// Delivered notes that a consumer was handed a record, flagged late or not.
func (l *Ledger) Delivered(id ID, at time.Time, late bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p, before := l.note(id, delivered)
	if before.has(delivered) {
		p.Repeated++
		l.repeats = append(l.repeats, id)
		return
	}
	p.Delivered++
	p.deliveryTimes = append(p.deliveryTimes, at)
	if before.has(acknowledged) {
		p.Lost--
	}
	if !before.has(sent) {
		p.NeverSent++
	}
	switch {
	case late:
		p.Late++
	case id.Ordinal < p.highest[id.Writer]:
		p.OutOfOrder++
	}
	p.highest[id.Writer] = max(p.highest[id.Writer], id.Ordinal)
}

// note adds an event to a record's history, and returns the history without it.
func (l *Ledger) note(id ID, event history) (*page, history) {
	if l.pages == nil {
		l.pages = map[int32]*page{}
	}
	p := l.pages[id.Partition]
	if p == nil {
		p = &page{records: map[ID]history{}, highest: map[int]uint64{}}
		l.pages[id.Partition] = p
	}
	before := p.records[id]
	p.records[id] = before | event
	return p, before
}

// pagesOf returns every page if no partition is named.
func (l *Ledger) pagesOf(partitions []int32) (pages []*page) {
	if len(partitions) == 0 {
		return slices.Collect(maps.Values(l.pages))
	}
	for _, partition := range partitions {
		if p := l.pages[partition]; p != nil {
			pages = append(pages, p)
		}
	}
	return pages
}

// Counts returns the tally of some partitions, or of all if none is named. It is cheap enough to poll.
func (l *Ledger) Counts(partitions ...int32) (sum Counts) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range l.pagesOf(partitions) {
		sum = sum.plus(p.Counts)
	}
	return sum
}

// Lost returns the first records that [Counts.Lost] counts, up to limit, for a failure's message.
func (l *Ledger) Lost(limit int) (lost []ID) {
	l.mu.Lock()
	for _, p := range l.pages {
		for id, events := range p.records {
			if events.has(acknowledged) && !events.has(delivered) {
				lost = append(lost, id)
			}
		}
	}
	l.mu.Unlock()
	slices.SortFunc(lost, ID.compare)
	return lost[:min(limit, len(lost))]
}

// TakeRepeats returns the repeats since it was last called, for a test that knows which of them a fault excuses.
func (l *Ledger) TakeRepeats() (repeats []ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	repeats, l.repeats = l.repeats, nil
	return repeats
}

// Verdict names the promises that a drained run has broken. A late record is a declared exception, and breaks none;
// nor does a record without a receipt, whether it arrived or not.
func (l *Ledger) Verdict() error {
	c := l.Counts()
	var broken []error
	if c.Lost > 0 {
		broken = append(broken, fmt.Errorf("P1: %d acknowledged records were not delivered; the first are %v", c.Lost, l.Lost(10)))
	}
	if c.NeverSent > 0 {
		broken = append(broken, fmt.Errorf("P1: %d records were delivered that nobody sent", c.NeverSent))
	}
	if c.Repeated > 0 {
		broken = append(broken, fmt.Errorf("P2: %d deliveries were repeats", c.Repeated))
	}
	if c.OutOfOrder > 0 {
		broken = append(broken, fmt.Errorf("P3: %d records came out of order, and not flagged late", c.OutOfOrder))
	}
	return errors.Join(broken...)
}

// Exact asks more than Verdict: all that was sent has been delivered, with or without a receipt, and none of it late.
func (l *Ledger) Exact() error {
	if c := l.Counts(); c.Delivered != c.Sent || c.Late > 0 {
		return errors.Join(fmt.Errorf("not every record has come in its turn: %+v", c), l.Verdict())
	}
	return l.Verdict()
}
