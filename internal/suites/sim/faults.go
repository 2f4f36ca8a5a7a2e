package sim

import (
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/testkit/judge"
)

// A fault strikes a cluster, a writer or a member, for a time. One that reports false is not counted: it had nothing
// to strike, or counts its effects as they happen.
type fault struct {
	name   string
	strike func(t target) (struck bool)
}

// A target has one of each thing that a fault may want. There may be no writer or member.
type target struct {
	*world
	cluster *cluster
	dir     *directory
	member  *member
	lasts   time.Duration
}

// extend makes a state last until the fault ends.
func (t target) extend(until *time.Duration, kind judge.Trouble, where int) bool {
	*until = max(*until, t.now+t.lasts)
	t.judge.Troubled(kind, where, t.lasts)
	return true
}

func (t target) takeDown(c *cluster) bool {
	c.restarts++
	c.epoch++
	return t.extend(&c.downUntil, judge.Outage, c.index)
}

// The faults that count only when they have an effect.
const (
	faultLostAck = "fault: lost ack"
	faultQuota   = "fault: disk at its quota"
	faultRefusal = "fault: refusal"
	faultSteady  = "fault: a steady share of refused records"
	faultRetry   = "fault: dead letter retried"
	faultRepair  = "fault: repair"
	faultCopies  = "fault: only repaired copies left"
	faultEarly   = "fault: reset to earliest"
	faultLatest  = "fault: reset to latest"
	faultOffsets = "fault: reset to plain offsets"
)

var faults = slices.Concat(outages, logFaults, storageFaults, topicFaults, writerFaults, groupFaults)

var outages = []fault{
	{"fault: all clusters down", func(t target) bool {
		for _, c := range t.clusters {
			t.takeDown(c)
		}
		return true
	}},
	{"fault: cluster down", func(t target) bool { return t.takeDown(t.cluster) }},
	{"fault: cluster frozen", func(t target) bool { return t.extend(&t.cluster.frozenUntil, judge.Outage, t.cluster.index) }},
	{"fault: cluster takes no records", func(t target) bool { return t.extend(&t.cluster.readOnlyUntil, judge.Unsteady, t.cluster.index) }},
	{"fault: cluster slow", func(t target) bool { return t.extend(&t.cluster.slowUntil, judge.Slow, t.cluster.index) }},
	{"fault: cluster replaced", func(t target) bool {
		t.cluster.wipe()
		return t.takeDown(t.cluster)
	}},
}

var logFaults = []fault{
	{"fault: retention", func(t target) bool {
		t.judge.Troubled(judge.Trimmed, t.cluster.index, 0)
		for p, log := range t.cluster.logs {
			t.cluster.trim(p, min(log.end(), t.random.Int64N(2*log.end()+1)))
		}
		return true
	}},
	{"fault: unstamped record", func(t target) bool {
		takes := t.cluster.up() && t.cluster.width > 0
		if takes {
			t.producePlain(t.cluster)
		}
		return takes
	}},
	{faultRepair, func(t target) bool {
		t.repair(t.cluster)
		return false
	}},
	{faultCopies, func(t target) bool {
		t.whileStopped(func(answering []*cluster) {
			if len(answering) == 2 {
				t.reach(faultCopies)
				t.handOver(t.cluster)
			}
		})
		return false
	}},
}

var writerFaults = []fault{
	{faultLostAck, func(t target) bool {
		t.extend(&t.cluster.losingUntil, judge.Unsteady, t.cluster.index)
		return false
	}},
	{faultRefusal, func(t target) bool {
		t.rules.until = t.now + t.lasts
		t.later(t.lasts, func() {
			if w := t.dir.writer; w != nil {
				w.retries++
				w.spiller.ring()
			}
		})
		return false
	}},
	{"fault: writer killed", onWriter(func(_ target, w *writer) { w.end(true) })},
	{"fault: writer closed", onWriter(func(_ target, w *writer) { w.close() })},
	{"fault: writer cut off a cluster", onWriter(func(t target, w *writer) {
		t.extend(&w.cutUntil[t.cluster.index], judge.Unsteady, t.cluster.index)
	})},
	{"fault: directory cloned", func(t target) bool {
		if len(t.directories) >= maxWriters {
			return false
		}
		t.dir.clone().open()
		return true
	}},
	{"fault: disk failing", func(t target) bool {
		t.judge.Troubled(judge.Disk, t.dir.index, t.lasts+time.Second)
		return t.extend(&t.dir.failingUntil, judge.Disk, t.dir.index)
	}},
	{faultQuota, func(t target) bool {
		t.dir.quota = t.random.IntN(2000)
		t.judge.Troubled(judge.Disk, t.dir.index, 2*t.lasts)
		t.later(2*t.lasts, func() { t.dir.quota = unlimited })
		return false
	}},
}

var groupFaults = []fault{
	{"fault: member joins", func(t target) bool {
		room := !t.stopped && len(t.members) < maxMembers
		if room {
			t.join()
		}
		return room
	}},
	{"fault: member leaves", onMember(func(t target) {
		t.member.leave()
		t.replaceMember()
	})},
	{"fault: handler fails", onMember(func(t target) {
		t.member.failing = true
		t.replaceMember()
	})},
	{"fault: member killed", onMember(func(t target) {
		t.judge.Killed(t.member.number)
		t.member.end()
		t.replaceMember()
	})},
	{"fault: a rebalance held up as the other cluster dies", func(t target) bool {
		g, other := &t.cluster.group, t.clusters[len(t.clusters)-1-t.cluster.index]
		g.heldUntil = max(g.heldUntil, t.now+min(t.lasts, sessionTimeout))
		t.judge.Troubled(judge.Churn, 0, g.heldUntil-t.now)
		if t.member != nil && t.oneIn(2) {
			t.member.leave()
		}
		t.later(t.between(0, time.Second), func() {
			if !t.stopped && len(t.members) < maxMembers {
				t.join()
			}
		})
		t.later(t.between(0, g.heldUntil-t.now+2*time.Second), func() {
			t.trace("%s dies", other)
			t.takeDown(other)
			t.later(t.lasts, func() {})
		})
		return true
	}},
	{"fault: member stopped", onMember(func(t target) { t.extend(&t.member.stoppedUntil, judge.Stopped, 0) })},
	{"fault: split view", onMember(func(t target) {
		t.extend(&t.member.cutUntil[t.cluster.index], judge.Hidden, t.cluster.index)
		if other, c := pick(&t.schedule, t.members...), len(t.clusters)-1-t.cluster.index; other != t.member {
			t.extend(&other.cutUntil[c], judge.Hidden, c)
		}
	})},

	{faultEarly, onGroup(faultEarly, func(t target, answering []*cluster) { t.reset(answering, false) })},
	{faultLatest, onGroup(faultLatest, func(t target, answering []*cluster) { t.reset(answering, true) })},
	{faultOffsets, onGroup(faultOffsets, func(t target, answering []*cluster) { t.setOffsets(pick(&t.schedule, answering...)) })},
}

func onWriter(strike func(target, *writer)) func(target) bool {
	return func(t target) bool {
		w := t.dir.writer
		if w != nil {
			strike(t, w)
		}
		return w != nil
	}
}

func onMember(strike func(target)) func(target) bool {
	return func(t target) bool {
		if t.member != nil {
			strike(t)
		}
		return t.member != nil
	}
}

func onGroup(name string, move func(t target, answering []*cluster)) func(target) bool {
	return func(t target) bool {
		t.whileStopped(func(answering []*cluster) {
			t.trace("%s on %v", name, answering)
			t.reach(name)
			move(t, answering)
		})
		return false
	}
}

func (t target) replaceMember() {
	t.later(t.lasts/2, func() {
		if !t.stopped && len(t.members) < maxMembers {
			t.join()
		}
	})
}

// planFaults draws a few kinds, and then the faults from those. A run with all the kinds would have an excuse for
// nearly every repeat. For the same reason, some runs spare one cluster.
func (w *world) planFaults() {
	kinds := []fault{pick(&w.schedule, outages...)}
	theme := pick(&w.schedule, faults, faults, slices.Concat(logFaults, storageFaults, writerFaults), slices.Concat(logFaults, storageFaults),
		slices.Concat(topicFaults, topicFaults, writerFaults), writerFaults, groupFaults)
	for range 1 + w.random.IntN(6) {
		kinds = append(kinds, pick(&w.schedule, theme...))
	}
	victims := w.clusters
	if w.oneIn(3) {
		victims = []*cluster{pick(&w.schedule, victims...)}
	}
	at, span := time.Duration(0), pick(&w.schedule, stormTime, stormTime, stormTime/4)
	for range 6 + w.random.IntN(10) {
		at += w.between(0, time.Second)
		if !w.oneIn(3) { // else hard upon the last
			at = max(w.between(-time.Second, span), 0)
		}
		f := pick(&w.schedule, kinds...)
		w.later(at, func() {
			t := target{world: w, cluster: pick(&w.schedule, victims...), dir: pick(&w.schedule, w.directories...)}
			t.lasts = w.between(100*time.Millisecond, pick(&w.schedule, 2*time.Second, 12*time.Second))
			if len(w.members) > 0 {
				t.member = pick(&w.schedule, w.members...)
			}
			w.trace("%s (cluster %s, directory %d, for %v)", f.name, t.cluster, t.dir.index, t.lasts)
			w.later(t.lasts, func() {})
			if f.strike(t) {
				w.reach(f.name)
			}
		})
	}
}
