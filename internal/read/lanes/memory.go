package lanes

// Limits bound a merge's memory. They may change at any time.
type Limits struct {
	// MaxHeld bounds the bytes of held records that each lane has shown, but for one record.
	MaxHeld int
	// MaxWaiting is, for each lane, the bytes past which its records stop waiting for the other lane.
	MaxWaiting [2]int
	// MaxBatchBytes ends a batch for which so much of the lanes has been read.
	MaxBatchBytes int
	// MaxIDs bounds the ids that are remembered, and RecallBytes is about how much of each lane the next owner reads
	// again to rebuild them.
	MaxIDs, RecallBytes int
}

// SetLimits replaces those of the Config.
func (p *Partition[P]) SetLimits(limits Limits) { p.cfg.Limits = limits }

// Buffered returns the bytes that lane c was pushed and has not yet had read.
func (p *Partition[P]) Buffered(c int) int { return p.lanes[c].bytes }

func (p *Partition[P]) buffered() int { return p.lanes[0].bytes + p.lanes[1].bytes }

// HeldBytes returns the bytes of the held records, of the lane that has shown more.
func (p *Partition[P]) HeldBytes() int { return max(p.lanes[0].held, p.lanes[1].held) }

// Evict says that lane c is no longer fetched, and throws away its unread records past keep bytes. It returns the offset
// and the cost of the first of those, which are to be pushed again. The cost is 0 if there is none.
func (p *Partition[P]) Evict(c, keep int) (offset int64, cost int) {
	l := &p.lanes[c]
	l.end, p.final = -1, false
	if l.bytes <= keep {
		return 0, 0
	}
	n := len(l.inbox)
	for ; l.bytes > keep; n-- {
		offset, cost = l.inbox[n-1].Offset, l.inbox[n-1].cost()
		l.bytes -= cost
	}
	l.inbox, l.spare, l.looked = append([]Record[P](nil), l.inbox[:n]...), nil, 0
	return offset, cost
}

// Shed frees the arrays that are kept for reuse, if they are large beside so many bytes of records. Thousands of idle
// partitions would each keep those of their busiest moment. It must follow an empty batch.
func (p *Partition[P]) Shed(bytes int) {
	most := max(bytes/recordOverhead, 1)
	if len(p.undo) == 0 && max(cap(p.batch), cap(p.undo)) > most {
		p.batch, p.undo = nil, nil
	}
	for c := range p.lanes {
		l := &p.lanes[c]
		if cap(l.spare) > most {
			l.spare = nil
		}
		if len(l.inbox) == 0 {
			l.looked, l.strays = 0, nil
		}
		if len(l.pins) == 0 {
			l.pins = nil
		}
	}
}
