package outbox

// lagging returns the cluster that is behind in the queue, if the one ahead can be relied on for the difference.
func (o *Outbox) lagging(q *queue) (c int, ok bool) {
	if q.low() == q.high() {
		return 0, false
	}
	c = q.behind()
	return c, o.clusters[1-c].reachable && q.topic.answers[1-c].takes(q.id.Partition)
}

// behind returns the cluster whose cursor is the lower.
func (q *queue) behind() int {
	if q.flows[0].cursor == q.low() {
		return 0
	}
	return 1
}

// GiveUpDisk makes room at the quota: each queue gives up the oldest quarter of what it keeps on disk for the
// lagging cluster alone. It reports whether there was anything to give up.
func (o *Outbox) GiveUpDisk(now Time) (found bool) {
	for _, q := range o.queues {
		low, held := q.low(), min(q.high(), q.spilled)
		if c, ok := o.lagging(q); ok && held > low {
			o.giveUp(q, c, low+(held-low+3)/4, now)
			found = found || q.low() > low || !o.closing // else a refused entry is in the way, and is not recalled
		}
	}
	return found
}

// giveUpMemory makes room when nothing can be spilled. A cluster that is merely the slower of the two is waited
// for, except by Drop, which never waits.
func (o *Outbox) giveUpMemory(now Time) {
	for _, q := range o.queues {
		c, ok := o.lagging(q)
		if !ok || o.cfg.Strategy != Drop && !o.open(q, c, now) {
			continue
		}
		low, held := max(q.low(), q.memLow()), q.high()
		if o.cfg.Ack == AckAll {
			held = min(held, q.spilled) // the rest still wait for their second copy
		}
		if held > low {
			o.giveUp(q, c, low+(held-low+1)/2, now)
		}
	}
}

// giveUp moves the lagging cursor c to end. An entry on the way that the other cluster refused has no other copy,
// so it is set aside instead.
func (o *Outbox) giveUp(q *queue, c int, end uint64, now Time) {
	f := &q.flows[c]
	from := f.cursor
	for f.cursor < end {
		stop := end
		if i, _ := q.findRefusal(f.cursor); i < len(q.refusals) {
			stop = min(stop, q.refusals[i].Pos)
		}
		o.countGivenUp(q.topic, c, stop-f.cursor)
		f.skip(stop)
		if stop == end {
			break
		}
		if q.blocked = stop < q.memLow(); q.blocked {
			break
		}
		o.rescue(q, q.from(stop)[0])
	}
	if f.cursor > from {
		o.metaDirty, o.wake.Commit = true, true
		o.advanced(q, now)
	}
}

// countGivenUp counts entries that the other cluster has, and that cluster c will never be sent.
func (o *Outbox) countGivenUp(t *topic, c int, entries uint64) {
	if entries > 0 {
		o.meta.GivenUp += entries
		t.OnlyIn[1-c] += entries
		o.changed(t)
	}
}

// rescue sets aside e, the refused entry at the lagging cursor.
func (o *Outbox) rescue(q *queue, e Entry) {
	pos := q.low()
	o.move(q, pos, e, o.queue(q.topic, q.id.Partition, Aside))
	q.skip(pos + 1)
}
