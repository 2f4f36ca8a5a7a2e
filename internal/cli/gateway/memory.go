package gateway

// A client is kept so many bytes ahead: in all its partitions, and at least and at most in each.
const prefetch, leastPrefetch, mostPrefetch = 32 << 20, 64 << 10, 2 << 20

// memory shares out MaxUncommitted. No share is fixed: a stream may grow while it and its client together hold less than twice
// what is free. So a client that never commits takes two thirds at most, and each other gets a part of what is left.
type memory struct {
	limit, held int
	// tails counts the streams that have finished records, and kept those records' bytes.
	tails, kept int
	streams     map[*stream]bool
	// starved are those that have given their clients all they have, and wait for a commit.
	starved map[*stream]bool
}

// An account is what the streams of one merge consumer hold.
type account struct{ streams, held int }

func (m *memory) open(s *stream) {
	m.streams[s] = true
	s.account.streams++
}

func (m *memory) close(s *stream) {
	delete(m.streams, s)
	delete(m.starved, s)
	s.account.streams--
	m.hold(s, 0)
	m.keep(s, 0)
}

// update follows each change of a stream's records.
func (m *memory) update(s *stream) {
	if s.ended {
		return
	}
	// The tails are extra. Each has a fair part of a quarter of the limit, and whatever the others leave.
	budget := m.limit / 4
	m.keep(s, s.records.Trim(min(s.owner.tail(), max(budget/(m.tails+1), budget-m.kept+s.kept))))
	m.hold(s, s.records.Unfinished())
}

func (m *memory) keep(s *stream, bytes int) {
	m.tails += min(bytes, 1) - min(s.kept, 1)
	s.kept, m.kept = bytes, m.kept+bytes-s.kept
}

func (m *memory) hold(s *stream, bytes int) {
	more := bytes - s.held
	s.held, s.account.held, m.held = bytes, s.account.held+more, m.held+more
	if more < 0 {
		s.wake()
	}
}

// room returns how many more bytes a stream may take. One that holds nothing always gets a record, however large.
func (m *memory) room(s *stream) int {
	ahead := min(max(prefetch/s.account.streams, leastPrefetch), mostPrefetch) - s.records.Ready()
	share := (2*(m.limit-m.held) - s.held - s.account.held) / 4 // a byte more counts four times
	if s.held == 0 {
		share = max(share, 1)
	}
	if s.gathersUntil != 0 {
		return share
	}
	if (share <= 0 || s.progress.Saturated) && s.records.Ready() == 0 && s.progress.Behind > 0 {
		m.starved[s] = true
	} else {
		delete(m.starved, s)
	}
	return min(ahead, share)
}

// reviewMemory is for what a stream gains or loses by the others.
func (g *Gateway) reviewMemory() {
	m := &g.memory
	for s := range m.streams {
		m.update(s)
		if (s.waiting || s.progress.Saturated || m.starved[s]) && m.room(s) > 0 {
			s.wake()
		}
	}
	for s := range m.starved {
		why := "its records take their share of --max-uncommitted"
		if s.progress.Saturated {
			why = "it has the most uncommitted records that a partition can have"
		}
		g.complain("delivery waits until the client commits, since "+why,
			"topic", s.id.Topic, "partition", s.id.Number, "records", s.records.Count()-s.records.Finished(), "bytes", s.account.held)
		break
	}
}
