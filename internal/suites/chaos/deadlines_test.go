package chaos

import (
	"fmt"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/dualwrite"
)

const (
	// promptly is below SpillAfter, so that a writer which waits for the other cluster is found out.
	promptly = 700 * time.Millisecond
	// handoverLimit is the longest that a partition may be between two owners: the time for which docs/groups.md lets a
	// handover wait for a rebalance.
	handoverLimit = session + 5*time.Second
	// silentStart is how long a run's first records wait for a silent cluster.
	silentStart = 500 * time.Millisecond
)

// A wait is one that P5 speaks of: for a receipt or a delivery, from Produce on, or for a partition's next owner.
type wait struct {
	span
	kind waitKind
	trip *trip // nil for a handover
	// partition is unknown for a receipt.
	partition int32
	// counted is what is left of it without the times in which it could not end, and must not be over limit.
	counted, limit time.Duration
	// held says that it had a deadline throughout, which only the machine's stalls and handovers could put off.
	held bool
}

type waitKind string

const (
	forReceipt  waitKind = "receipt"
	forDelivery waitKind = "delivery"
	forHandover waitKind = "handover"
)

var waitKinds = []waitKind{forReceipt, forDelivery, forHandover}

func (w wait) late() bool { return w.counted > w.limit }

// waits returns them all, by kind.
func (l *timeline) waits() map[waitKind][]wait {
	all := map[waitKind][]wait{}
	holes := slices.DeleteFunc(slices.Clone(l.trips), func(t *trip) bool { return !t.followsHole })
	for _, t := range l.trips {
		if t.settledAt != 0 {
			all[forReceipt] = append(all[forReceipt], l.receipt(t))
		}
		if t.deliveredAt != 0 {
			all[forDelivery] = append(all[forDelivery], l.delivery(t, holes))
		}
	}
	for p, handovers := range l.handovers {
		for _, s := range handovers {
			all[forHandover] = append(all[forHandover], l.handover(int32(p), s))
		}
	}
	return all
}

// measure takes out the times in which the wait had no deadline, and those that put its deadline off.
func (w *wait) measure(open []spans, postponed ...spans) {
	w.held = !slices.ContainsFunc(open, func(set spans) bool { return set.meet(w.span) })
	w.counted = w.outside(append(open, postponed...)...)
}

func (l *timeline) receipt(t *trip) wait {
	w := wait{span: span{t.acceptedAt, t.settledAt}, kind: forReceipt, trip: t, limit: promptly + l.start(t)}
	role, writer := cast[t.role], l.writers[t.role]
	open := []spans{l.unjudged, writer.frozen}
	fromDisk := role.ack == dualwrite.AckFirst && role.strategy != dualwrite.Block
	if !fromDisk {
		open = append(open, writer.cutOff)
	}
	if role.ack == dualwrite.AckAll || fromDisk && writer.cutOff.meet(w.span) {
		w.limit += spillAfter
	}
	w.measure(open, l.stalled)
	return w
}

// start returns what a record may wait for being among the first of its run.
func (l *timeline) start(t *trip) time.Duration {
	if t.acceptedAt < t.firstOfRunAt+silentStart && l.writers[t.role].lacksOne(span{t.firstOfRunAt, t.acceptedAt}) {
		return silentStart
	}
	return 0
}

func (h *hardships) lacksOne(s span) bool { return h.without[0].meet(s) || h.without[1].meet(s) }

func (l *timeline) delivery(t *trip, holes []*trip) wait {
	w := wait{span: span{t.acceptedAt, t.deliveredAt}, kind: forDelivery, trip: t, partition: t.partition}
	w.limit = promptly + l.start(t) + l.holds(t, holes)
	w.measure(append(l.notInReach(t, w.span), l.unjudged), l.stalled, l.handovers[t.partition])
	return w
}

// notInReach returns the times at which a record may have been in no cluster that was up.
func (l *timeline) notInReach(t *trip, waiting span) []spans {
	writer, onItsWay := l.writers[t.role], waiting
	for c, confirmed := range t.confirmed {
		if confirmed && !l.outages[c].meet(waiting) {
			onItsWay.until = min(t.settledAt, t.deliveredAt)
		}
	}
	sets := []spans{writer.frozen.within(onItsWay), writer.cutOff.within(waiting)}
	for _, away := range writer.away.within(onItsWay.widen(0, catchUp)) {
		if away.from > t.acceptedAt && away.from < onItsWay.until { // so it was left to the next run
			sets = append(sets, spans{away})
		}
	}
	if cast[t.role].strategy == dualwrite.Spool {
		for _, s := range writer.cutOff.within(waiting) {
			sets = append(sets, spans{s.widen(0, 2*drainInterval)}) // set aside, until a Drain has begun anew
		}
	}
	for c, logged := range t.logged {
		if !logged {
			sets = append(sets, l.outages[1-c])
		}
	}
	return sets
}

// holds returns how long a record may be held: GapTimeout for each hole before it, while one cluster cannot have its say.
// A new owner waits anew.
func (l *timeline) holds(t *trip, holes []*trip) (limit time.Duration) {
	for _, first := range holes {
		if first.role != t.role || first.partition != t.partition || first.acceptedAt > t.acceptedAt || first.deliveredAt < t.acceptedAt {
			continue
		}
		if held := (span{first.acceptedAt, first.deliveredAt}); l.writers[t.role].lacksOne(held) {
			limit += gapTimeout * time.Duration(1+len(l.handovers[t.partition].within(held)))
		}
	}
	return limit
}

func (l *timeline) handover(partition int32, s span) wait {
	w := wait{span: s, kind: forHandover, partition: partition, limit: handoverLimit}
	// A static member does not leave, so the group waits for it until its session ends.
	w.limit += min(l.staticIsAway.within(s).length(), session)
	w.measure([]spans{l.unjudged}, l.stalled, union(l.outages[0], l.slow[0]).intersect(union(l.outages[1], l.slow[1])))
	return w
}

// explain tells of a wait, and of what overlapped it.
func (l *timeline) explain(w wait) string {
	of, vacancies := fmt.Sprintf("partition %d", w.partition), l.vacancy[w.partition]
	if w.trip != nil {
		of = fmt.Sprintf("record %v of %s", w.trip.id, cast[w.trip.role].name)
	}
	if w.kind == forReceipt {
		vacancies = nil
	}
	return fmt.Sprintf("the %s of %s took %v from %s, of which %v counts against a limit of %v%s", w.kind, of,
		w.length().Round(time.Millisecond), clockTime(w.from), w.counted.Round(time.Millisecond), w.limit.Round(time.Millisecond),
		l.around(w.span, vacancies))
}

func clockTime(at time.Duration) string { return time.Unix(0, int64(at)).Format("15:04:05.000") }
