package outbox

import (
	"cmp"
	"slices"
	"time"
)

const (
	// retryInterval paces the probes of a partition that a cluster turns away.
	retryInterval = 500 * time.Millisecond
	// limitLife is how long a window stays shrunk before twice its size is tried.
	limitLife = time.Minute
	// aloneAfterVerdict is how many entries follow a refused one alone. Bad records come in runs, and each that
	// went in a batch would cost a producer.
	aloneAfterVerdict = 32
	// maxRefusals bounds a queue's entries that one cluster has refused and the other has yet to see. At the
	// limit the first waits for the second.
	maxRefusals = 10_000
)

// A Fault says whose fault a failed delivery was.
type Fault int

const (
	// Bystander entries were dropped by a producer that failed over something else.
	Bystander Fault = iota
	// Outage means that the partition takes nothing for now, as when its topic is missing or denied.
	Outage
	// Verdict means that the cluster will never take some entry of the batch.
	Verdict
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

// A suspicion isolates the cause of a failure. A broker refuses a whole batch for one bad entry, so the entries of
// a failed batch are sent again alone, and only a verdict on one that went alone counts.
type suspicion struct {
	err     error  // the latest failure, until an entry gets through
	broken  bool   // a batch failed: nothing more is sent until the Rewind
	until   uint64 // entries below it go alone
	retryAt Time

	quarantineUntil Time

	// If none of a refused batch's entries is refused alone, the batch itself was too large for the topic.
	batchBytes int
	limit      int // of the window; 0 for none
	limitUntil Time
}

func (f *flow) alone() bool { return f.cursor < f.suspicion.until }

func (s *suspicion) passed(cursor uint64, now Time) {
	if cursor == s.until && s.batchBytes > 0 {
		s.limit, s.limitUntil, s.batchBytes = s.batchBytes/2, now+limitLife, 0
	}
}

func (s *suspicion) expire(now Time) {
	if s.limit > 0 && now >= s.limitUntil {
		s.limit, s.limitUntil = min(2*s.limit, maxWindow), now+limitLife
	}
}

// Failed records that a delivery failed with err, whose Kafka error code is code.
func (o *Outbox) Failed(t *Ticket, fault Fault, code int, err error, now Time) {
	f := o.land(t)
	if f == nil {
		return
	}
	s := &f.suspicion
	if fault == Verdict {
		s.quarantineUntil = now + quarantineTime
	}
	switch {
	case t.alone == nil:
		o.breakCarrier(f, t.cluster)
		switch fault {
		case Verdict:
			s.err, s.until = err, max(s.until, t.pos+1)
			s.batchBytes += t.cost
		case Outage:
			s.err = err
			if !f.alone() {
				t.queue.topic.suspect(t.cluster, f.carrier)
			}
		}
	case t.pos < f.cursor: // given up meanwhile
	case fault == Verdict:
		s.batchBytes, s.until = 0, max(s.until, t.pos+1+aloneAfterVerdict)
		o.refuse(t, code)
		o.pass(t, now)
		o.offer(t.queue, t.cluster)
	default:
		s.err, s.retryAt, f.sent = err, now+retryInterval, f.cursor
	}
}

// suspect has each of the topic's queues probe cluster c with one entry alone. What ails one partition often ails
// them all, and finding that out in batches would cost a producer each.
func (t *topic) suspect(c int, broken Carrier) {
	for _, q := range t.queues {
		if f := &q.flows[c]; f.carrier == broken {
			f.suspicion.until, f.suspicion.broken = max(f.suspicion.until, f.cursor+1), true
		}
	}
}

func (q *queue) findRefusal(pos uint64) (i int, found bool) {
	return slices.BinarySearchFunc(q.refusals, pos, func(r Refusal, pos uint64) int { return cmp.Compare(r.Pos, pos) })
}

func (o *Outbox) refuse(t *Ticket, code int) {
	q := t.queue
	o.totals.Refused[t.cluster]++
	i, second := q.findRefusal(t.pos)
	if !second && o.cfg.Clusters == 2 {
		// It is noted even if the other cluster has the entry, for the receipt to say which copies exist.
		q.refusals = slices.Insert(q.refusals, i, Refusal{t.pos, t.cluster, code})
		return
	}
	letter := DeadLetter{Topic: q.id.Topic, Partition: q.id.Partition, Entry: *t.alone, Acknowledged: true}
	letter.Codes[t.cluster] = code
	if second {
		letter.Codes[1-t.cluster] = q.refusals[i].Code
	}
	outcome := Outcome{Topic: q.id.Topic, Partition: q.id.Partition, Stamp: t.alone.Stamp, Token: NoToken}
	if w, pending := q.takeWaiter(t.pos); pending {
		outcome.Token, letter.Acknowledged = w.token, false
	} else {
		o.memory += waiterCost
	}
	// An acknowledged entry must be kept whatever the quota says. Any other has its error receipt.
	if letter.Acknowledged || o.diskUsable && o.deadRoom > 0 {
		o.deadRoom -= letter.Entry.cost()
		o.meta.DeadLetters++
		o.meta.LastDeadLetter++
		letter.ID = o.meta.LastDeadLetter
		o.dead = append(o.dead, letter)
		o.memory += letter.Entry.cost()
		o.metaDirty, o.wake.Commit = true, true
	}
	outcome.Dead = &letter
	o.emit(outcome)
}
