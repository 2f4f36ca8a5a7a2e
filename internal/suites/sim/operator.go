package sim

import (
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
)

// repair copies to a cluster what only the other has. Its plan is some time old when it is carried out.
func (w *world) repair(to *cluster) {
	from := w.clusters[len(w.clusters)-1-to.index]
	if from == to || !from.up() || !to.up() {
		return
	}
	plan := w.planRepair(from, to)
	w.later(w.between(0, 2*time.Second), func() {
		if len(plan) > 0 && to.up() {
			w.reach(faultRepair)
			to.takeCopies(plan)
		}
	})
}

// handOver replaces one cluster, repairs it from the other, and then has retention empty that other. What the group
// has not read is left only as copies.
func (w *world) handOver(to *cluster) {
	from := w.clusters[1-to.index]
	to.wipe()
	w.judge.Troubled(judge.Outage, to.index, 0)
	to.takeCopies(w.planRepair(from, to))
	w.judge.Troubled(judge.Trimmed, from.index, 0)
	for p, log := range from.logs {
		from.trim(p, log.end())
	}
}

func (c *cluster) takeCopies(plan []message) {
	for _, m := range plan {
		if m.name.Partition < c.width {
			c.append(m, judge.Repair)
		}
	}
}

func (w *world) planRepair(from, to *cluster) (plan []message) {
	for p, log := range from.logs {
		has := map[judge.Stamp]bool{}
		for _, m := range to.logs[p].messages[to.logs[p].start:] {
			has[m.name] = has[m.name] || !m.damaged
		}
		for offset := log.start; offset < log.end(); offset++ {
			if m := log.messages[offset]; !has[m.name] && !m.damaged && !m.stamp.IsZero() && !w.records[m.number].refusedBy[to.index] {
				m.origin = &header.Origin{Offset: offset, ClusterID: from.identity().ClusterID, TopicID: from.identity().TopicID}
				has[m.name], plan = true, append(plan, m)
			}
		}
	}
	return plan
}

// whileStopped stops the group, moves it once the clusters that answer find it empty, and starts it again.
func (w *world) whileStopped(move func(answering []*cluster)) {
	if w.stopped {
		return
	}
	w.stopped = true
	for _, m := range w.members {
		m.leave()
	}
	deadline := w.now + 2*sessionTimeout
	var try func()
	try = func() {
		answering := slices.DeleteFunc(slices.Clone(w.clusters), func(c *cluster) bool { return !c.up() })
		active := slices.ContainsFunc(answering, func(c *cluster) bool { return len(c.group.sessions) > 0 })
		if len(answering) > 0 && !active && len(w.members) == 0 {
			move(answering)
		} else if w.now < deadline {
			w.later(200*time.Millisecond, try)
			return
		}
		w.stopped = false
		for range 1 + w.random.IntN(3) {
			w.join()
		}
	}
	try()
}

// reset is dualctl group reset, to the latest record or the earliest.
func (w *world) reset(answering []*cluster, latest bool) {
	var skipped []judge.Stamp
	for p := range w.partitions {
		var commits [2]*checkpoint.Commit
		cp := checkpoint.Checkpoint{Width: int32(w.partitions), Reset: true}
		for _, c := range answering {
			commits[c.index] = &checkpoint.Commit{Identity: c.identity(), Offset: c.commits[p].offset, Metadata: c.commits[p].metadata}
			log := &c.logs[p]
			target := log.start
			if latest {
				cp.Since, target = w.now.Milliseconds(), log.end()
			}
			cp.Lanes[c.index], skipped = checkpoint.LaneAt(c.identity(), target, log.start), log.namesBelow(target, skipped)
		}
		old, _ := checkpoint.Resume(commits, w.wall())
		cp.Generation = checkpoint.NextGeneration(old.Generation, w.wall())
		metadata, _ := cp.Encode(checkpoint.MaxMetadata)
		for _, c := range answering {
			if p < c.width {
				c.commits[p] = commit{offset: cp.Lanes[c.index].Offset, metadata: metadata}
			}
		}
		if !latest {
			w.judge.Rewound(cp.Generation)
		}
	}
	w.judge.Reset(skipped)
	if latest && len(answering) < len(w.clusters) {
		w.judge.SkippedByTime()
	}
}

// setOffsets is Kafka's own tool, which leaves offsets without a checkpoint on one cluster.
func (w *world) setOffsets(c *cluster) {
	var skipped []judge.Stamp
	for p, log := range c.logs[:c.width] {
		offset := log.start + w.random.Int64N(log.end()-log.start+1)
		c.commits[p], skipped = commit{offset: offset}, log.namesBelow(offset, skipped)
	}
	w.judge.Reset(skipped)
}

func (l *partitionLog) namesBelow(offset int64, names []judge.Stamp) []judge.Stamp {
	for _, m := range l.messages[l.start:offset] {
		names = append(names, m.name)
	}
	return names
}

// producePlain appends a record without a stamp. To the judge it is the only one of a writer of its own.
func (w *world) producePlain(c *cluster) {
	run, number := w.judge.Opened(judge.Writer{Directory: judge.NoDirectory}, judge.NoRun), len(w.records)
	w.accept(run, record{})
	c.append(message{number: number, name: judge.Stamp{Run: run, Partition: w.random.IntN(c.width), Seq: 1}, timestamp: w.now}, judge.Live)
	w.judge.Settled(number, judge.Receipt{Failed: true})
}
