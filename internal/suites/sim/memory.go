package sim

import "github.com/dualkafka/dualkafka/internal/read/consume"

const (
	// recordCost is what the merge charges for a record without a payload.
	recordCost = 256
	// mostPolled is the most records in one poll.
	mostPolled = 40
)

// A member's memory is so tight that two partitions at most have a turn, or so ample that it never fills.
var (
	tight = consume.Sizes{Fetched: 32 * recordCost, Share: 12 * recordCost, Held: 16 * recordCost}
	ample = consume.Sizes{Fetched: 8 << 20, Share: 1 << 20, Held: 8 << 20}
)

// makeRoom reports whether the source may fetch. Each partition has a handler of its own.
func (s *source) makeRoom() bool {
	wait, debtors := s.budget.BeforePoll(s.index, consume.SomeIdle, s.now)
	for _, id := range debtors {
		s.consumed[id.Number].core.GiveBack(s.index, s.now)
	}
	if wait {
		s.throttledAt = s.now
	}
	return !wait
}

func (m *member) fetchAll() {
	for _, s := range m.sources {
		s.fetch()
	}
}

// judgeMemory holds what all the member's merges have to its budget. Each lane may hold a record more.
func (m *member) judgeMemory() {
	fetched, held := m.inMemory()
	m.judge.Bounded("the fetched records' memory", fetched, m.sizes.Fetched+mostPolled*recordCost)
	m.judge.Bounded("the held records' memory", held, len(m.sources)*(m.sizes.Held+m.partitions*recordCost))
}

// inMemory returns the bytes fetched of the cluster that has more, and those held.
func (m *member) inMemory() (fetched, held int) {
	var of [2]int
	for _, p := range m.consumed {
		if merge := p.core.Merge(); merge != nil {
			of[0], of[1], held = of[0]+merge.Buffered(0), of[1]+merge.Buffered(1), held+p.held()*recordCost
		}
	}
	return max(of[0], of[1]), held
}

func (p *partition) held() (records int) {
	if merge := p.core.Merge(); merge.Holding() {
		records, _ = merge.Backlog()
	}
	return records
}

// noteCrowding tells the judge if the partition may be short of memory: the member's is nearly full, or a lane is paused or
// has yet to show again what it gave back. Each record that waits may yet be held.
func (p *partition) noteCrowding() {
	merge := p.core.Merge()
	fetched, held := p.inMemory()
	crowded := fetched > p.sizes.Fetched/8*7 || 2*held+max(merge.Buffered(0), merge.Buffered(1)) >= p.sizes.Held/4*3
	for c := range p.sources {
		if p.core.Paused(c) {
			p.reach(memoryPaused)
		}
		crowded = crowded || p.core.Paused(c) || p.fetches[c].offset < p.evicted[c]
	}
	if crowded {
		p.judged.Crowded()
	}
}
