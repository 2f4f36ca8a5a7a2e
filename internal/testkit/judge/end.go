package judge

import (
	"slices"
	"time"
)

// handover is the longest that a partition may pause when a cluster dies or returns: the time to notice, the grace
// after a change of authority, and a claim that waits for a silent cluster.
const handover = 7 * time.Second

// slowTrip is the longest round trip to a slow cluster.
const slowTrip = 1800 * time.Millisecond

// slowClaim is what a slow cluster may add to that. The two together cover a claim's eight or so round trips to it.
const slowClaim = 8 * time.Second

// End judges what can be judged only once everything has drained. generations are those of the partitions' owners.
func (j *Judge) End(generations []uint64) {
	for _, r := range j.records {
		switch {
		case r.settledAt == never:
			j.Fail("drain", "record %d has no receipt", r.number)
		case !r.acknowledged || len(r.stamps) > 0:
		case r.dead > 0:
			j.count(keptDead)
		default:
			j.Fail("P1", "record %d was acknowledged, and reached no cluster", r.number)
		}
		j.judgeReceipt(r)
	}
	for _, s := range j.all {
		j.judgeLoss(s, generations[s.Partition])
	}
	for _, s := range j.all {
		j.judgeDelivery(s)
	}
	j.judgeCopies()
}

// judgeLoss asks more than P1: whatever is in a log is to be delivered, acknowledged or not; and after a reset to the
// earliest record, delivered again.
func (j *Judge) judgeLoss(s *stamped, generation uint64) {
	replay := j.replays[generation]
	overtaken := func(later *stamped) bool {
		return later.from(s.Stamp) && (len(later.deliveries) > 0 || later.skipped || j.droppable(later.Stamp))
	}
	finished := func(s *stamped) bool {
		return slices.ContainsFunc(s.deliveries, func(d *delivery) bool { return d.finished && (!replay || d.generation == generation) })
	}
	switch {
	case finished(s):
	case s.twin(finished):
		j.count(lostTwin)
	case s.copies == 0:
		j.count(lostDestroyed)
	case (s.skipped || s.record.predatesReset) && !replay:
		j.count(lostSkipped)
	case j.terms.LateDrop && slices.ContainsFunc(j.all, func(later *stamped) bool { return later != s && overtaken(later) }):
		j.count(lostLate)
	default:
		j.Fail("P1", "%v, record %d, is in a log and was never delivered", s.Stamp, s.record.number)
	}
}

// judgeDelivery holds a record to P5, if it is in a cluster that has been healthy and the group has been left alone.
func (j *Judge) judgeDelivery(s *stamped) {
	if len(s.deliveries) == 0 || s.skipped || j.terms.Untimed || j.droppable(s.Stamp) {
		return
	}
	at := s.deliveries[0].at
	for c, landed := range s.landedAt {
		from := landed - j.settling()
		if landed > at || j.troubled(Outage|Slow|Trimmed, c, from, at) || j.troubled(Hidden|Stopped|Churn, anywhere, from, at) {
			continue
		}
		limit := promptly + j.terms.OrderWait
		if s.deliveries[0].by.servedAt > landed { // it changed hands
			limit += handover
			if j.troubled(Slow, 1-c, from, at) {
				limit += slowClaim
			}
		}
		if j.mayBeHeld(s.Partition, landed, at) {
			limit += j.lastFilled(s, landed, at) - landed + j.terms.GapTimeout
		}
		j.count(timedDelivery)
		if at-landed-s.deliveries[0].by.handling(landed, at) > limit {
			j.Fail("P5", "%v was in cluster %c at %v, and waited %v to be delivered", s.Stamp, 'a'+c, landed, at-landed)
		}
	}
}

func (s *stamped) firstLanded() time.Duration { return min(s.landedAt[0], s.landedAt[1]) }

// lastFilled returns when, in that time, a record that s follows last came within reach, or else from. GapTimeout counts
// from then.
func (j *Judge) lastFilled(s *stamped, from, until time.Duration) time.Duration {
	for _, other := range j.all {
		follows := s.from(other.Stamp) || other.Partition == s.Partition && other.Run != s.Run && j.descends(s.Run, other.Run)
		if landed := other.firstLanded(); follows && landed < until-promptly {
			if j.troubled(Slow, other.only(), landed, landed+slowTrip) {
				landed += slowTrip
			}
			from = max(from, landed)
		}
	}
	return from
}

// mayBeHeld reports whether some record of the partition, undelivered in that time, came before the one that it follows.
func (j *Judge) mayBeHeld(partition int, from, until time.Duration) bool {
	return slices.ContainsFunc(j.all, func(s *stamped) bool {
		if s.Partition != partition || s.firstLanded() > until || len(s.deliveries) > 0 && s.deliveries[0].at < from {
			return false
		}
		if s.Seq == 1 {
			return j.runs[s.Run].parent != NoRun
		}
		before := j.stamped[Stamp{s.Run, partition, s.Seq - 1}]
		return before == nil || len(before.deliveries) == 0 || j.resets > 0 ||
			before.landedAt[0] > s.landedAt[0] || before.landedAt[1] > s.landedAt[1]
	})
}
