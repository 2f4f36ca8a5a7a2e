package outbox

import (
	"slices"
	"time"
)

const (
	// grace is how long a cluster must go on saying that a topic or a partition is missing before it is believed.
	// One that is being created, or of which a broker has yet to hear, looks the same at first.
	grace = 5 * time.Second
	// interestLife is how long the clusters are still asked about a topic that none has, after its last entry.
	interestLife = time.Minute
)

// A Question is a topic to ask a cluster about.
type Question struct {
	Topic string
	// Owed says that entries wait for the cluster. Only then may asking create the topic.
	Owed bool
	// Urgent says that receipts wait for the answer.
	Urgent bool
	// Refusing says that entries are being turned away on the word of the topic's settings, which must be kept fresh.
	Refusing bool
}

// An Answer is what a cluster says of a topic. It has either Partitions or an Err.
type Answer struct {
	Partitions int32
	// ID is empty if the cluster does not tell. A topic that is deleted and created again gets another.
	ID string
	// Leaderless serves only to explain a stall.
	Leaderless []int32
	// Compacted, which is the error for that, and MaxBytes, the limit on a batch, are zero if the settings cannot be read.
	Compacted error
	MaxBytes  int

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
		owed := t.owes(c)
		if !t.seen() && !owed && now-t.usedAt >= interestLife {
			t.answers[c], t.askedAt, t.countAt = answer{}, 0, 0
			continue
		}
		questions = append(questions, Question{
			Topic: t.name, Owed: owed, Urgent: slices.ContainsFunc(t.ordered, (*queue).waitsToBeRouted), Refusing: now-t.refusedAt < grace,
		})
	}
	return questions
}

// Answered takes what cluster c said of a topic, when it was asked at askedAt. It reports whether the cluster turned
// out to have lost the topic's records, and is now owed all that the outbox still has of them.
func (o *Outbox) Answered(c int, name string, said Answer, askedAt, now Time) (emptied bool) {
	t := o.topic(name)
	a := &t.answers[c]
	switch {
	case said.ID != "" && t.IDs[c] != "" && said.ID != t.IDs[c]:
		emptied = true
	case said.Missing && !a.gone || said.Err == nil && said.Partitions < a.believed:
		if a.fewerAt == 0 {
			a.fewerAt = now
		}
		emptied = askedAt-a.fewerAt >= grace
	default:
		a.fewerAt = 0
	}
	// A producer that knew the topic keeps its old leaders and sequence numbers, and may hold entries for it.
	if a.believed > 0 && (emptied || a.Missing && said.Err == nil) {
		o.wake.Rebuild[c] = [2]bool{true, true}
	}
	if emptied {
		emptied = a.believed > 0 || t.IDs[c] != ""
		o.startOver(t, c)
		a.gone = said.Missing
	}
	if said.Err == nil {
		a.believed, a.gone = max(a.believed, said.Partitions), false
	}
	if said.Partitions > t.Widest {
		t.Widest = said.Partitions
		o.changed(t)
	}
	if said.ID != "" && t.IDs[c] == "" {
		t.IDs[c] = said.ID
		o.changed(t)
	}
	a.Answer, a.askedAt, a.heardAt, a.current = said, askedAt, now, true
	t.cautions[c].stated = 0
	if limit := o.statedLimit(t, c); batchHeader < limit && limit < o.cfg.BatchBytes[c] {
		t.cautions[c].stated = limit - batchHeader
	}
	o.review(t, now)
	for _, q := range t.ordered {
		o.offer(q, c)
	}
	return emptied
}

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
	if t.IDs[c] != "" || t.OnlyIn[c] > 0 {
		o.meta.Lost += t.OnlyIn[c]
		t.IDs[c], t.OnlyIn[c] = "", 0
		o.changed(t)
	}
}
