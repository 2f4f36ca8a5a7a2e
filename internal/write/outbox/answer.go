package outbox

import (
	"cmp"
	"time"
)

// grace is how long a cluster must go on saying that a topic or a partition is missing before it is believed. One that
// is being created, or of which a broker has yet to hear, looks the same at first.
const grace = 5 * time.Second

// A Question is a topic to ask a cluster about.
type Question struct {
	Topic string
	// Owed says that entries wait for the cluster, or soon will. Only then may asking create the topic.
	Owed bool
	// Urgent says that receipts wait for the answer, or that entries are being turned away on the word of the last.
	Urgent bool
	// Refusing says that this is because of the topic's settings, which must be read afresh.
	Refusing bool
}

// An Answer is what a cluster says of a topic. It has either Partitions or an Err.
type Answer struct {
	Partitions int32
	// ID is empty if the cluster does not tell. A topic that is deleted and created again gets another.
	ID string
	// Leaderless serves only to explain a stall.
	Leaderless []int32
	// The topic's settings, which are zero if they cannot be read.
	Compacted error         // the error for that
	MaxBytes  int           // of a batch
	MaxAge    time.Duration // of a timestamp

	Err error
	// Missing says that Err is the cluster's word that there is no such topic, and not a denial or a passing state.
	Missing bool
}

// A view is a topic as one cluster has it: its latest Answer, and what follows from the earlier ones.
type view struct {
	Answer
	askedAt, heardAt Time
	current          bool  // the cluster has not been down since
	count            int32 // the partitions that decisions go by; under one ID it falls only after the grace
	fewerAt          Time  // since when the cluster has shown fewer partitions than that, or no topic
	deleted          bool  // the cursors have started over, because the topic stayed missing
	limits           limits
}

// takes reports whether the cluster has a place for a partition's entries.
func (v *view) takes(partition int32) bool { return partition < v.Partitions && v.Compacted == nil }

// Questions returns what cluster c is to be asked about.
func (o *Outbox) Questions(c int, now Time) (questions []Question) {
	for _, t := range o.active {
		question := Question{Topic: t.name, Owed: t.wantedAt != 0 && now-t.wantedAt < grace, Refusing: now-t.refusedAt < grace}
		question.Urgent = question.Refusing && t.compacted()
		for _, q := range t.ordered {
			question.Owed = question.Owed || q.flows[c].cursor < q.tail
			question.Urgent = question.Urgent || q.id.Kind == Unrouted && q.waiters.count() > 0
		}
		questions = append(questions, question)
	}
	return questions
}

// Answered takes what cluster c said of a topic, when it was asked at askedAt. It reports whether the cluster turned
// out to have lost a topic that it had, and is now owed all that the outbox still has of it.
func (o *Outbox) Answered(c int, name string, said Answer, askedAt, now Time) (emptied bool) {
	t := o.topic(name)
	v := t.views[c]
	lost := v.showsLoss(t.IDs[c], said, askedAt, now)
	// A producer that knew the topic keeps its old leaders and sequence numbers, and may hold entries for it.
	if v.count > 0 && (lost || v.Missing && said.Err == nil) {
		o.wake.Rebuild[c] = [2]bool{true, true}
	}
	if lost {
		emptied = v.count > 0 || t.IDs[c] != ""
		t.startOver(c)
		v.deleted = said.Missing
	}
	v.Answer, v.askedAt, v.heardAt, v.current = said, askedAt, now, true
	if said.Err == nil {
		t.found(c)
	}
	t.review(now)
	for _, q := range t.ordered {
		q.flows[c].offer()
	}
	return emptied
}

// showsLoss reports whether an Answer shows that the cluster has lost the topic's records: it has another ID than the
// known one, or has been missing or smaller for the whole of the grace.
func (v *view) showsLoss(known string, said Answer, askedAt, now Time) bool {
	if said.ID != "" && known != "" && said.ID != known {
		return true
	}
	if fewer := said.Missing && !v.deleted || said.Err == nil && said.Partitions < v.count; !fewer {
		v.fewerAt = 0
		return false
	}
	v.fewerAt = cmp.Or(v.fewerAt, now)
	return askedAt-v.fewerAt >= grace
}

// found takes in cluster c's latest answer, which is that it has the topic.
func (t *topic) found(c int) {
	v, known := t.views[c], t.StoredTopic
	v.count, v.deleted, v.limits.stated = max(v.count, v.Partitions), false, 0
	t.Widest, t.IDs[c] = max(t.Widest, v.Partitions), cmp.Or(v.ID, t.IDs[c])
	if t.StoredTopic != known {
		t.changed()
	}
	if limit := t.statedLimit(c); batchHeader < limit && limit < t.cfg.BatchBytes[c] {
		v.limits.stated = limit - batchHeader
	}
}

// Lacks takes word that cluster c has none of a topic's records, from a caller that does not pass on Answers.
func (o *Outbox) Lacks(c int, name string) { o.topic(name).startOver(c) }

// startOver follows the news that cluster c has none of the topic's records.
func (t *topic) startOver(c int) {
	for _, q := range t.ordered {
		f := q.flows[c]
		f.keepAges()
		if f.bytes > 0 {
			f.stop(rebuilding) // what its producer holds must not arrive ahead of what is sent again
		}
		f.cursor, f.since, f.search = q.low(), 0, search{}
		f.rewind()
		q.refusals = q.refusals.without(c)
		q.shipAwaited()
	}
	*t.views[c] = view{}
	t.loseCopies(c)
}

// loseCopies counts the entries that only cluster c had, and that the outbox cannot send again.
func (t *topic) loseCopies(c int) {
	if t.IDs[c] != "" || t.OnlyIn[c] > 0 {
		t.store.meta.Lost += t.OnlyIn[c]
		t.IDs[c], t.OnlyIn[c] = "", 0
		t.changed()
	}
	for i := range t.store.holes { // nothing says which cluster had those of a hole
		if h := &t.store.holes[i]; h.Queue.Topic == t.name && h.OnlyOnDisk < h.To-h.From {
			h.OnlyOnDisk, t.store.holesTaken, t.store.dirty = h.To-h.From, 0, true
		}
	}
}
