package sim

import (
	"slices"

	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
)

// A fetch is the fetching of one lane.
type fetch struct {
	number    uint64
	on, atEnd bool
	offset    int64
}

// An answer is one partition's part of a fetch.
type answer struct {
	consume.Fetched[judge.Stamp]
	offset int64
}

// fetch reads on in the lanes that have news, as a long poll would. Like librdkafka it carries on at its offsets in
// a cluster that has restarted, whatever that has become; but first it tells that it lost the brokers.
func (s *source) fetch() {
	if s.fetching || !s.makeRoom() || !slices.ContainsFunc(s.consumed, s.wantsFetch) {
		return
	}
	answers := make([]*answer, s.partitions)
	for i, p := range s.consumed {
		if fetch := &p.fetches[s.index]; s.wantsFetch(p) {
			answers[i] = &answer{consume.Fetched[judge.Stamp]{ID: fetch.number}, fetch.offset}
		}
	}
	s.fetching = true
	restarts := s.restarts
	s.cluster.call(&s.process, s.view.incarnation, noTimeout, func() {
		restarts = s.cluster.restarts
		for p, a := range answers {
			if a != nil {
				s.cluster.logs[p].read(a, 1+s.random.Int64N(mostPolled))
			}
		}
	}, func(ok bool) {
		s.fetching = false
		if !ok {
			return
		}
		for _, i := range s.random.Perm(len(s.consumed)) { // each answer is a poll; one that finds no room is asked for again
			if p, a := s.consumed[i], answers[i]; restarts != s.restarts {
				p.core.Halt(s.index, s.now)
				s.surveyor.ring()
			} else if a != nil && s.budget.HasRoom(s.index) && p.core.Push(s.index, a.Fetched, s.now) {
				s.judgeMemory()
				p.noteCrowding()
				p.fetches[s.index].offset, p.fetches[s.index].atEnd = a.offset, a.AtEnd
				for _, r := range a.Records {
					if r.Offset >= p.core.Merge().Offset(s.index) { // else it is only looked at again
						p.judged.Fetched(s.cluster.index, r.Payload)
					}
				}
				p.work()
			}
		}
		s.restarts = restarts
		s.fetch()
	})
}

// read answers a fetch. An offset out of range starts over, and a damaged record is passed over.
func (l *partitionLog) read(a *answer, most int64) {
	a.Start, a.End = l.start, l.end()
	if a.offset < a.Start || a.offset > a.End {
		a.offset = a.Start
	}
	for last := min(a.End, a.offset+most); a.offset < last; a.offset++ {
		if m := &l.messages[a.offset]; !m.damaged {
			a.Records = append(a.Records, lanes.Record[judge.Stamp]{
				Offset: a.offset, Stamp: m.stamp, Origin: m.origin, Time: m.written, Timestamp: m.timestamp, ID: m.id,
				Fingerprint: m.fingerprint(), Payload: m.name,
			})
		}
	}
	a.AtEnd = a.offset == a.End
}

func (m *message) fingerprint() uint64 {
	sum := uint64(m.number)<<20 | uint64(m.epoch)<<1
	if m.origin != nil {
		sum++
	}
	return sum
}

func (s *source) wantsFetch(p *partition) bool {
	fetch := &p.fetches[s.index]
	if !fetch.on || int(p.id.Number) >= s.view.width {
		return false
	}
	return !fetch.atEnd || s.restarts != s.cluster.restarts || fetch.offset != s.cluster.logs[p.id.Number].end()
}
