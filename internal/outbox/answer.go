package outbox

import (
	"cmp"
	"slices"
	"time"
)

// grace is how long a cluster must go on saying that a topic or a partition is missing before it is believed. One that
// is being created, or of which a broker has yet to hear, looks the same at first.
const grace = 5 * time.Second

// A Question is a topic to ask a cluster about.
type Question struct {
	Topic string
	// Owed says that entries wait for the cluster. Only then may asking create the topic.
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

// An answer is a cluster's latest Answer.
type answer struct {
	Answer
	askedAt, heardAt Time
	// current says that the cluster has not been lost since.
	current bool
	// believed is the partition count that decisions go by. Under one ID it falls only after the grace.
	believed int32
	fewerAt  Time // since when the cluster has shown fewer partitions than that, or no topic
	gone     bool // the cursors have started over, because the topic stayed missing
}

// takes reports whether the cluster has a place for a partition's entries.
func (a *answer) takes(partition int32) bool { return partition < a.Partitions && a.Compacted == nil }

// Questions returns what cluster c is to be asked about.
func (o *Outbox) Questions(c int, now Time) (questions []Question) {
	for _, t := range o.active {
		q := Question{Topic: t.name, Owed: t.owes(c), Refusing: now-t.refusedAt < grace}
		q.Urgent = slices.ContainsFunc(t.ordered, (*queue).waitsToBeRouted) || q.Refusing && o.compacted(t)
		questions = append(questions, q)
	}
	return questions
}

// Answered takes what cluster c said of a topic, when it was asked at askedAt. It reports whether the cluster turned
// out to have lost a topic that it had, and is now owed all that the outbox still has of it.
func (o *Outbox) Answered(c int, name string, said Answer, askedAt, now Time) (emptied bool) {
	t := o.topic(name)
	a := &t.answers[c]
	lost := t.lostBy(c, said, askedAt, now)
	// A producer that knew the topic keeps its old leaders and sequence numbers, and may hold entries for it.
	if a.believed > 0 && (lost || a.Missing && said.Err == nil) {
		o.wake.Rebuild[c] = [2]bool{true, true}
	}
	if lost {
		emptied = a.believed > 0 || t.IDs[c] != ""
		o.startOver(t, c)
		a.gone = said.Missing
	}
	a.Answer, a.askedAt, a.heardAt, a.current = said, askedAt, now, true
	if said.Err == nil {
		o.believe(t, c)
	}
	o.review(t, now)
	for _, q := range t.ordered {
		o.offer(q, c)
	}
	return emptied
}

// lostBy reports whether an Answer shows that cluster c has lost the topic's records: it has another ID, or has been
// missing or smaller for the whole of the grace.
func (t *topic) lostBy(c int, said Answer, askedAt, now Time) bool {
	a := &t.answers[c]
	if said.ID != "" && t.IDs[c] != "" && said.ID != t.IDs[c] {
		return true
	}
	if fewer := said.Missing && !a.gone || said.Err == nil && said.Partitions < a.believed; !fewer {
		a.fewerAt = 0
		return false
	}
	if a.fewerAt == 0 {
		a.fewerAt = now
	}
	return askedAt-a.fewerAt >= grace
}

// believe takes in cluster c's latest answer, which is that it has the topic.
func (o *Outbox) believe(t *topic, c int) {
	a, known := &t.answers[c], t.StoredTopic
	a.believed, a.gone = max(a.believed, a.Partitions), false
	t.Widest, t.IDs[c] = max(t.Widest, a.Partitions), cmp.Or(a.ID, t.IDs[c])
	if t.StoredTopic != known {
		o.changed(t)
	}
	t.cautions[c].stated = 0
	if limit := o.statedLimit(t, c); batchHeader < limit && limit < o.cfg.BatchBytes[c] {
		t.cautions[c].stated = limit - batchHeader
	}
}

// Lacks takes word that cluster c has none of a topic's records, from a caller that does not pass on Answers.
func (o *Outbox) Lacks(c int, name string) { o.startOver(o.topic(name), c) }

// startOver follows the news that cluster c has none of the topic's records.
func (o *Outbox) startOver(t *topic, c int) {
	for _, q := range t.ordered {
		q.redate(c)
		f := &q.flows[c]
		if f.bytes > 0 {
			o.breakCarrier(f, c) // what it holds must not land ahead of what is sent again
		}
		f.cursor, f.since, f.suspicion = q.low(), 0, suspicion{}
		o.recall(f, c)
		q.forgetRefusals(c)
		o.shipAwaited(q)
	}
	t.answers[c], t.cautions[c] = answer{}, caution{}
	o.loseCopies(t, c)
}

// loseCopies counts the entries that only cluster c had, and that the outbox cannot send again.
func (o *Outbox) loseCopies(t *topic, c int) {
	if t.IDs[c] != "" || t.OnlyIn[c] > 0 {
		o.meta.Lost += t.OnlyIn[c]
		t.IDs[c], t.OnlyIn[c] = "", 0
		o.changed(t)
	}
	for i := range o.holes { // nothing says which cluster had those of a hole
		if h := &o.holes[i]; h.Queue.Topic == t.name && h.OnlyOnDisk < h.To-h.From {
			h.OnlyOnDisk, o.holesTaken, o.metaDirty = h.To-h.From, 0, true
		}
	}
}
