package lanes

// Visits counts the times that a stream was looked at for its hold, or to be forgotten.
func (p *Partition[P]) Visits() int { return p.visits }
