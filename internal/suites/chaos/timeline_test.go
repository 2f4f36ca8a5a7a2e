package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// catchUp is how long a cluster, a link or a writer that is back may take to be of use: to connect, and for the backlog.
const catchUp = 5 * time.Second

// A timeline is a history in the terms of P5: how long each record took, and all that may have held it up.
type timeline struct {
	trips   []*trip // in the order of acceptance
	faults  []timedFault
	vacancy [partitions][]vacancy

	// unjudged is the harsh stretches, and the time before the first fault, when the brokers have only just started.
	unjudged spans
	// stalled is when the machine held up a sleeper or a synced write.
	stalled spans
	// outages include catchUp, and slow is when a cluster held up a plain producer.
	outages, slow [2]spans
	// handovers are the vacancies that ended with another owner, or while the group was changing.
	handovers    [partitions]spans
	staticIsAway spans
	writers      map[int]*hardships // by role
}

// A trip is one record's way. A time is 0 for what never happened.
type trip struct {
	id        recordID
	role      int
	partition int32
	// settledAt is the time of the receipt, or else of its process's end.
	firstOfRunAt, acceptedAt, settledAt, deliveredAt time.Duration
	// confirmed is the clusters that its receipt names, and logged those that have it in the end.
	confirmed, logged [2]bool
	// followsHole says that it was first of a writer that had run before, or that the seq before it came later or never.
	followsHole bool
}

type timedFault struct {
	fault
	span
}

// A vacancy is a time in which no member had a partition.
type vacancy struct {
	span
	partition int32
	// The processes that had it before and after.
	last, next int
}

// hardships are the times at which a writer could not do as it would. All but frozen include catchUp.
type hardships struct {
	frozen, away spans
	// without is when a cluster was down or slow, or the link to it was broken, and cutOff when that was so of both.
	without [2]spans
	cutOff  spans
}

// newTimeline takes the events in the order of time.
func newTimeline(history []event) *timeline {
	l := &timeline{writers: map[int]*hardships{}}
	for _, role := range writers {
		l.writers[role] = &hardships{}
	}
	l.followRecords(history)
	for _, e := range history {
		switch {
		case e.Fault != nil:
			l.addFault(timedFault{*e.Fault, span{e.At, e.At + e.Fault.Lasts}})
		case e.Harsh != nil:
			l.unjudged = append(l.unjudged, span{e.At, e.At + e.Harsh.Lasts})
		case e.Stall != nil && e.Stall.Of == roundTrip:
			l.slow[e.Stall.Cluster] = append(l.slow[e.Stall.Cluster], span{e.At, e.At + e.Stall.Lasts})
		case e.Stall != nil:
			l.stalled = append(l.stalled, span{e.At, e.At + e.Stall.Lasts})
		}
	}
	l.followPartitions(history)
	warmUp := span{0, history[len(history)-1].At}
	if len(l.faults) > 0 {
		warmUp.until = l.faults[0].from
	}
	l.unjudged, l.stalled, l.staticIsAway = union(l.unjudged, spans{warmUp}), union(l.stalled), union(l.staticIsAway)
	for c := range l.outages {
		l.outages[c], l.slow[c] = union(l.outages[c]), union(l.slow[c])
	}
	for _, w := range l.writers {
		for c := range w.without {
			w.without[c] = union(w.without[c], l.outages[c], l.slow[c])
		}
		w.frozen, w.away, w.cutOff = union(w.frozen), union(w.away), w.without[0].intersect(w.without[1])
	}
	return l
}

func (l *timeline) addFault(f timedFault) {
	l.faults = append(l.faults, f)
	switch w, felt := l.writers[f.Role], f.widen(0, catchUp); {
	case f.Role == broker:
		l.outages[f.Cluster] = append(l.outages[f.Cluster], felt)
	case cast[f.Role].static && f.Harm == stopped:
		l.staticIsAway = append(l.staticIsAway, f.span)
	case w == nil:
	case f.onLink():
		w.without[f.Cluster] = append(w.without[f.Cluster], felt)
	case f.Harm == frozen:
		w.frozen = append(w.frozen, f.span)
	default:
		w.away = append(w.away, felt)
	}
}

func (l *timeline) followRecords(history []event) {
	type stream struct {
		process   int
		partition int32
	}
	trips, runs, firstAt := map[recordID]*trip{}, map[int]*opened{}, map[int]time.Duration{}
	marks := map[stream]uint64{}
	for _, e := range history {
		switch {
		case e.Opened != nil:
			runs[e.Process] = e.Opened
		case e.Accepted != nil:
			if firstAt[e.Process] == 0 {
				firstAt[e.Process] = e.At
			}
			t := &trip{id: *e.Accepted, role: runs[e.Process].Role, firstOfRunAt: firstAt[e.Process], acceptedAt: e.At}
			trips[t.id], l.trips = t, append(l.trips, t)
		case e.Receipt != nil:
			t := trips[e.Receipt.ID]
			t.settledAt, t.confirmed = e.At, [2]bool{e.Receipt.InA, e.Receipt.InB}
		case e.Ended != nil:
			for _, t := range l.trips {
				if t.id.Process == e.Process && t.settledAt == 0 {
					t.settledAt = e.At
				}
			}
		case e.Landed != nil && trips[e.Landed.ID] != nil:
			trips[e.Landed.ID].logged[e.Landed.Cluster] = true
		case e.Batch != nil:
			for _, d := range e.Batch.Records {
				if t, s := trips[d.ID], (stream{d.ID.Process, e.Partition}); t != nil && t.deliveredAt == 0 {
					t.deliveredAt, t.partition = e.At, e.Partition
					t.followsHole = d.Stamp.Seq > marks[s]+1 || d.Stamp.Seq == 1 && d.Stamp.Epoch > 1
					marks[s] = max(marks[s], d.Stamp.Seq)
				}
			}
		}
	}
}

func (l *timeline) followPartitions(history []event) {
	for p := range int32(partitions) {
		owners, open := map[int]bool{}, vacancy{partition: p}
		for _, e := range history {
			switch {
			case e.Assigned != nil && e.Partition == p:
				open.until, open.next = e.At, e.Process
				if len(owners) == 0 && open.last != 0 {
					l.vacancy[p] = append(l.vacancy[p], open)
				}
				owners[e.Process] = true
			case owners[e.Process] && (e.Ended != nil || e.Revoked != nil && e.Partition == p):
				delete(owners, e.Process)
				open.from, open.last = e.At, e.Process
			}
		}
		for _, v := range l.vacancy[p] {
			// It may have been given up for another member, and assigned back as members or the authority changed again.
			changes := func(f timedFault) bool {
				return (f.Role == broker || cast[f.Role].member) && f.widen(0, handoverLimit).meets(v.span)
			}
			if v.next != v.last || slices.ContainsFunc(l.faults, changes) {
				l.handovers[p] = append(l.handovers[p], v.span)
			}
		}
	}
}

// around lists what overlapped a wait, or ended just before it, with times from its start.
func (l *timeline) around(w span, vacancies []vacancy) string {
	var lines []string
	add := func(s span, format string, args ...any) {
		if s.meets(w.widen(catchUp, 0)) {
			lines = append(lines, fmt.Sprintf("\n%14.1f to %5.1f s  ", (s.from-w.from).Seconds(), (s.until-w.from).Seconds())+fmt.Sprintf(format, args...))
		}
	}
	for _, f := range l.faults {
		add(f.span, "%s: %s", f.target(), f.Harm)
	}
	for _, v := range vacancies {
		add(v.span, "partition %d goes from process %d to %d", v.partition, v.last, v.next)
	}
	stalls := map[string]spans{"the machine": l.stalled, "a plain producer to a": l.slow[0], "a plain producer to b": l.slow[1]}
	for _, name := range slices.Sorted(maps.Keys(stalls)) {
		if lost := stalls[name].within(w).length(); lost > 0 {
			lines = append(lines, fmt.Sprintf("\n%27s  %s stalled", "for "+lost.Round(time.Millisecond).String(), name))
		}
	}
	return strings.Join(lines, "")
}
