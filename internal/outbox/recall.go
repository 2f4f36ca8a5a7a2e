package outbox

// recalling returns a queue whose first entries have to come back from disk, to move to other queues.
func (o *Outbox) recalling() *queue {
	for _, q := range o.queues {
		if q.low() < q.memLow() && (q.leaves() || q.blocked && q.lowIsRefused()) {
			return q
		}
	}
	return nil
}

// leaves reports whether it is the turn of the queue's entries to leave it.
func (q *queue) leaves() bool { return q == q.topic.leaving && q.mustLeave() }

func (q *queue) lowIsRefused() bool { return len(q.refusals) > 0 && q.refusals[0].Pos == q.low() }

// NextRecall returns entries to read from disk and pass to Recalled.
func (o *Outbox) NextRecall() (span Span, ok bool) {
	q := o.recalling()
	if q == nil || o.closing {
		return Span{}, false
	}
	span = Span{Queue: q.id, From: q.low(), MaxBytes: 1}
	if q.leaves() {
		span.MaxBytes = o.commitBytes()
	}
	return span, true
}

// Recalled takes the entries read for a Span.
func (o *Outbox) Recalled(span Span, entries []Entry, now Time) {
	switch q := o.find(span.Queue); {
	case q.low() != span.From:
	case q.leaves():
		o.relocate(q, entries, now)
		o.empty(q.topic, now)
	case q.lowIsRefused():
		q.blocked = false
		o.rescue(q, entries[0])
		o.advanced(q, now)
	}
	if o.retiring != nil {
		o.retire(now)
	}
}
