package outbox

import (
	"cmp"
	"slices"
)

// A Refusal is a cluster's verdict on an entry that the other has yet to see.
type Refusal struct {
	Pos     uint64
	Cluster int
	// Code is Kafka's error code.
	Code int
}

// A DeadLetter is an entry that every cluster has refused.
type DeadLetter struct {
	// ID counts the store's dead letters, from 1.
	ID        uint64
	Topic     string
	Partition int32
	Entry     Entry
	// Codes are the clusters' error codes.
	Codes [2]int
	// Acknowledged says that the entry had its receipt before it was refused, or is from an earlier run.
	Acknowledged bool
}

func (q *queue) findRefusal(pos uint64) (i int, found bool) {
	return slices.BinarySearchFunc(q.refusals, pos, func(r Refusal, pos uint64) int { return cmp.Compare(r.Pos, pos) })
}

func (q *queue) forgetRefusals(c int) {
	q.refusals = slices.DeleteFunc(q.refusals, func(r Refusal) bool { return r.Cluster == c })
}

// outOfNotes reports whether one more refusal by cluster c would be a note too many.
func (o *Outbox) outOfNotes(q *queue, c int) bool {
	return len(q.refusals) >= o.cfg.MaxRefusals && q.flows[c].cursor == q.high()
}

// canOverflow reports whether such an entry can be set aside instead.
func (o *Outbox) canOverflow(q *queue) bool { return !q.aside() && o.roomForRefused() }

func (o *Outbox) roomForRefused() bool { return o.diskUsable && o.deadRoom > 0 }

// refuse moves cluster c's cursor past e, which it will never take.
func (o *Outbox) refuse(q *queue, c int, e Entry, code int, now Time) {
	pos := q.flows[c].cursor
	o.totals.Refused[c]++
	switch i, second := q.findRefusal(pos); {
	case second || o.cfg.Clusters == 1:
		letter := DeadLetter{Topic: q.id.Topic, Partition: q.id.Partition, Entry: e}
		if letter.Codes[c] = code; second {
			letter.Codes[1-c] = q.refusals[i].Code
		}
		o.bury(q, pos, letter)
	case o.outOfNotes(q, c) && o.canOverflow(q):
		// Unnoted, it passes for one that the cluster has. A copy waits for both, so that this one need not.
		to := o.queue(q.topic, q.id.Partition, Aside)
		o.deadRoom -= e.cost()
		o.mustCommitNext(to)
		o.move(q, pos, e, to)
	default:
		// It is noted even if the other cluster has the entry, for the receipt to say which copies exist.
		q.refusals = slices.Insert(q.refusals, i, Refusal{pos, c, code})
	}
	o.pass(q, c, e.At, now)
}

// bury settles the entry at pos as a dead letter.
func (o *Outbox) bury(q *queue, pos uint64, letter DeadLetter) {
	outcome := Outcome{Topic: q.id.Topic, Partition: q.id.Partition, Stamp: letter.Entry.Stamp, Token: NoToken, Dead: &letter}
	if w, pending := q.takeWaiter(pos); pending {
		outcome.Token = w.token
	} else {
		letter.Acknowledged = true
		o.memory += waiterCost
	}
	// An acknowledged entry must be kept whatever the quota says. Any other has its error receipt.
	if letter.Acknowledged || o.roomForRefused() {
		o.deadRoom -= letter.Entry.cost()
		o.meta.DeadLetters++
		o.meta.LastDeadLetter++
		letter.ID = o.meta.LastDeadLetter
		o.dead = append(o.dead, letter)
		o.memory += letter.Entry.cost()
		o.metaDirty, o.wake.Commit = true, true
	}
	o.emit(outcome)
}
