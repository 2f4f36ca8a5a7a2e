package outbox

// recalling returns a queue whose first entries have to come back from disk, to move to other queues.
func (o *Outbox) recalling() *queue {
	for _, q := range o.queues {
		if q.low() >= q.memLow() {
			continue
		}
		if q.id.Kind == Unrouted && q.topic.count > 0 || q.blocked && q.lowIsRefused() {
			return q
		}
	}
	return nil
}

func (q *queue) lowIsRefused() bool { return len(q.refusals) > 0 && q.refusals[0].Pos == q.low() }

// NextRecall returns entries to read from disk and pass to Recalled.
func (o *Outbox) NextRecall() (span Span, ok bool) {
	q := o.recalling()
	if q == nil || o.closing {
		return Span{}, false
	}
	span = Span{Queue: q.id, From: q.low(), MaxBytes: 1}
	if q.id.Kind == Unrouted {
		span.MaxBytes = o.commitBytes()
	}
	return span, true
}

// Recalled takes the entries read for a Span.
func (o *Outbox) Recalled(span Span, entries []Entry, now Time) {
	t := o.topics[span.Queue.Topic]
	switch q := o.queue(t, span.Queue.Partition, span.Queue.Kind); {
	case q.low() != span.From:
	case q.id.Kind == Unrouted:
		o.routeEntries(t, entries, now)
		o.decideCount(t, now)
	default:
		q.blocked = false
		o.rescue(q, entries[0])
		o.advanced(q, now)
	}
}
