package outbox

// canGiveUp reports whether the cluster ahead can be relied on for what the flow's own is behind.
func (f *flow) canGiveUp() bool {
	ahead := f.other()
	return ahead.cursor > f.cursor && ahead.cluster().state == reachable && ahead.view().takes(f.q.id.Partition)
}

// GiveUpDisk makes room at the quota: each queue gives up the oldest quarter of what it keeps on disk for the
// lagging cluster alone. It reports whether there was anything to give up.
func (o *Outbox) GiveUpDisk(now Time) (found bool) {
	for _, q := range o.queues {
		low, held := q.low(), min(q.high(), q.spilled)
		if f := q.behind(); f.canGiveUp() && held > low {
			f.giveUp(low+(held-low+3)/4, now)
			found = found || q.low() > low || !o.closing // else a refused entry is in the way, and is not read back
		}
	}
	return found
}

// giveUpMemory makes room when nothing can be spilled. A cluster that is merely the slower of the two is waited
// for, except by Drop, which never waits.
func (q *queue) giveUpMemory(now Time) {
	f, low, held := q.behind(), max(q.low(), q.memLow()), q.givableUpTo(q.high())
	if f.canGiveUp() && held > low && (q.cfg.Strategy == Drop || f.overdue(now)) {
		f.giveUp(low+(held-low+1)/2, now)
	}
}

// givableUpTo leaves out the entries before end whose receipts still wait for a second copy.
func (q *queue) givableUpTo(end uint64) uint64 {
	if q.cfg.Ack == AckAll {
		return min(end, q.spilled)
	}
	return end
}

// giveUp moves the lagging cursor to end. An entry on the way that the other cluster refused has no other copy,
// so it is set aside instead.
func (f *flow) giveUp(end uint64, now Time) {
	q, from := f.q, f.cursor
	for f.cursor < end {
		stop := end
		if i := q.refusals.below(f.cursor); i < len(q.refusals) {
			stop = min(stop, q.refusals[i].Pos)
		}
		f.countGivenUp(stop - f.cursor)
		f.skip(stop)
		if stop == end {
			break
		}
		q.blocked = stop < q.memLow()
		if q.blocked {
			break
		}
		q.setAsideRefused(q.from(stop)[0])
	}
	if f.cursor > from {
		f.store.commitNow()
		q.advanced(now)
	}
}

// countGivenUp counts entries that the other cluster has, and that the flow's own will never be sent.
func (f *flow) countGivenUp(entries uint64) {
	if entries > 0 {
		f.store.meta.GivenUp += entries
		f.q.topic.OnlyIn[1-f.c] += entries
		f.q.topic.changed()
	}
}

// setAsideRefused moves e, the refused entry at the lagging cursor, out of its way.
func (q *queue) setAsideRefused(e Entry) {
	pos := q.low()
	q.move(pos, e, q.topic.queue(q.id.Partition, Aside))
	q.skip(pos + 1)
}
