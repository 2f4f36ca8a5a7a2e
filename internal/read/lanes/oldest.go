package lanes

// Oldest returns when the oldest record that is next in line was written: of those that are unfinished, of
// those that are held, or of a lane. It returns 0 if there is none. Copies that will be dropped do not count, so a lane
// that is being refilled does not make the merge seem behind.
func (p *Partition[P]) Oldest(finished int) (oldest Time) {
	consider := func(at Time) {
		if at > 0 && (oldest == 0 || at < oldest) {
			oldest = at
		}
	}
	if undos := p.unfinished(finished); len(undos) > 0 {
		consider(undos[0].written)
	}
	for _, s := range p.streams {
		if len(s.held) > 0 {
			consider(s.held[0].Written())
		}
	}
	for c := range p.lanes {
		if r := p.firstNew(c); r != nil {
			consider(r.Written())
		}
	}
	return oldest
}

// firstNew returns the first record in lane c's inbox that is yet to be delivered, or nil.
func (p *Partition[P]) firstNew(c int) *Record[P] {
	l := &p.lanes[c]
	for i := range l.inbox {
		switch r := &l.inbox[i]; {
		case r.Offset < l.adopted:
		case r.Stamp.IsZero():
			if p.cfg.Unstamped[c] && r.Offset >= l.unstampedFrom {
				return r
			}
		default:
			if s := p.known(c, r.Stamp); s == nil || !s.Covers(r.Stamp.Seq) {
				return r
			}
		}
	}
	return nil
}
