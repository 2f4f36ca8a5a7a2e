package outbox

import (
	"cmp"
	"slices"
)

// A Refusal notes an entry that one cluster has refused, and the other has yet to see.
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

func costOfLetters(letters []DeadLetter) (bytes int) {
	for i := range letters {
		bytes += letters[i].Entry.cost()
	}
	return bytes
}

// refusals are a queue's, by position.
type refusals []Refusal

func (rs refusals) find(pos uint64) (i int, found bool) {
	return slices.BinarySearchFunc(rs, pos, func(r Refusal, pos uint64) int { return cmp.Compare(r.Pos, pos) })
}

// below counts those before a position.
func (rs refusals) below(pos uint64) int {
	i, _ := rs.find(pos)
	return i
}

// without deletes those of cluster c, in place.
func (rs refusals) without(c int) refusals {
	return slices.DeleteFunc(rs, func(r Refusal) bool { return r.Cluster == c })
}

// outOfNotes reports whether one more refusal by the flow's cluster would be a note too many.
func (f *flow) outOfNotes() bool {
	return len(f.q.refusals) >= f.cfg.MaxRefusals && f.cursor == f.q.high()
}

// canOverflow reports whether such an entry can be set aside instead.
func (q *queue) canOverflow() bool { return !q.aside() && q.store.takesRefused() }

// refuse moves the cursor past e, which the cluster will never take.
func (f *flow) refuse(e Entry, code int, now Time) {
	q, pos := f.q, f.cursor
	f.totals.Refused[f.c]++
	switch i, second := q.refusals.find(pos); {
	case second || f.cfg.Clusters == 1:
		letter := DeadLetter{Topic: q.id.Topic, Partition: q.id.Partition, Entry: e}
		letter.Codes[f.c] = code
		if second {
			letter.Codes[1-f.c] = q.refusals[i].Code
		}
		q.settleDead(pos, letter)
	case f.outOfNotes() && q.canOverflow():
		// Unnoted, it passes for one that the cluster has. A copy waits for both, so that this one need not.
		to := q.topic.queue(q.id.Partition, Aside)
		f.store.refusedRoom -= e.cost()
		to.mustCommitNext()
		q.move(pos, e, to)
	default:
		// It is noted even if the other cluster has the entry, for the receipt to say which copies exist.
		q.refusals = slices.Insert(q.refusals, i, Refusal{pos, f.c, code})
	}
	f.pass(pos+1, e.At, now)
}

// settleDead settles the entry at pos as a dead letter.
func (q *queue) settleDead(pos uint64, letter DeadLetter) {
	w, pending := q.waiters.take(pos)
	if !pending {
		w.token, letter.Acknowledged = NoToken, true
		q.memory.used += waiterCost
	}
	// An acknowledged entry must be kept whatever the quota says. Any other has its error receipt.
	if letter.Acknowledged || q.store.takesRefused() {
		q.store.keep(&letter)
		q.memory.used += letter.Entry.cost()
	}
	q.emit(Outcome{Token: w.token, Topic: q.id.Topic, Partition: q.id.Partition, Stamp: letter.Entry.Stamp, Dead: &letter})
}
