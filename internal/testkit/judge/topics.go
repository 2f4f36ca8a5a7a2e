package judge

import (
	"slices"
	"time"
)

const (
	// hindsight is how old a writer's latest word from a cluster may be.
	hindsight = 5 * time.Second
	// grace is how long a record waits for a topic or a partition that no cluster has.
	grace = 5 * time.Second
)

// A width is a cluster's partition count, or 0 for no topic, during a time.
type width struct {
	cluster, partitions int
	from, until         time.Duration
}

// Resized notes how many partitions a cluster's topic has from now on. Until it is told, there are enough.
func (j *Judge) Resized(cluster, partitions int) {
	for i := range j.widths {
		if w := &j.widths[i]; w.cluster == cluster && w.until == never {
			w.until = j.now()
			if partitions < w.partitions {
				j.shrinks++
			}
		}
	}
	j.widths = append(j.widths, width{cluster, partitions, j.now(), never})
}

// lacks reports whether a cluster was without a partition at some moment of a time, as far as a writer could know.
// With inTopic, it must have had the topic then.
func (j *Judge) lacks(cluster, partition int, from, until time.Duration, inTopic bool) bool {
	return slices.ContainsFunc(j.widths, func(w width) bool {
		return w.cluster == cluster && w.partitions <= partition && (w.partitions > 0 || !inTopic) &&
			w.from <= until && from-hindsight <= w.until
	})
}

// lacked reports whether that goes for every cluster, since a time.
func (j *Judge) lacked(partition int, since time.Duration, inTopic bool) bool {
	return j.lacks(0, partition, since, never, inTopic) && j.lacks(j.terms.Clusters-1, partition, since, never, inTopic)
}

// Asks notes that a record asks for a partition.
func (j *Judge) Asks(number, partition int) {
	j.records[number].asks = true
	j.Routed(number, partition)
}

// Routed notes a partition that a writer has picked for a record.
func (j *Judge) Routed(number, partition int) {
	r := j.records[number]
	r.home = max(r.home, partition)
}

// moved reports whether a record is not in the partition that it was first meant for. Routing it again can only lower
// the number.
func (s *stamped) moved() bool { return s.Partition < s.record.home }

// judgeStamp holds a record's new stamp to P2 and P3. It may have several only if its partition was gone, or if it
// had none when its directory was copied.
func (j *Judge) judgeStamp(s *stamped) {
	r := s.record
	rerouted := slices.ContainsFunc(r.stamps, (*stamped).moved) && j.lacked(r.home, r.at, true)
	switch {
	case rerouted:
		j.count(routedAgain)
		j.judgeMove(s)
	case len(r.stamps) == 1:
	case r.cloned:
		j.count(twoStamps)
	default:
		j.Fail("P2", "record %d has the stamps %v and %v", r.number, r.stamps[0].Stamp, s.Stamp)
	}
}

// judgeMove requires the records that leave one partition to keep their order. After a second change of size, or
// once they were set aside, they have come by different ways.
func (j *Judge) judgeMove(s *stamped) {
	inOrder := func(s *stamped) bool {
		r := s.record
		return s.moved() && r.refusedBy == [2]bool{} && !j.runs[r.run].Spools && !j.runs[r.run].cloned
	}
	if !inOrder(s) || j.shrinks > j.terms.Clusters {
		return
	}
	for _, other := range j.all {
		together := other.Run == s.Run && other.Partition == s.Partition && other.record.home == s.record.home
		if together && inOrder(other) && (other.Seq < s.Seq) != (other.record.number < s.record.number) {
			j.Fail("P3", "records %d and %d were routed again as %v and %v", other.record.number, s.record.number, other.Stamp, s.Stamp)
		}
	}
}

// OwedAgain notes that a run still has a record when it hears that a cluster's topic is not the one that it was.
func (j *Judge) OwedAgain(run, cluster, number int) {
	j.records[number].owedAgainBy[cluster] = j.runs[run]
}
