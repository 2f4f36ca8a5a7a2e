package sim

import (
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

const (
	heartbeatInterval = 500 * time.Millisecond
	joinPoll          = 50 * time.Millisecond
)

// A membership is librdkafka's part in one cluster's group.
type membership struct {
	heartbeat // the next one; its id is 0 while the member keeps out
	heardAt   time.Duration
}

func (s *source) beat() {
	if !s.leaving && s.group.ShouldLeave(s.index, s.now) {
		if s.id != 0 {
			s.leave()
			s.evicted()
		}
		s.after(heartbeatInterval, s.beat)
		return
	}
	if s.generation != 0 && s.now-s.heardAt > sessionTimeout {
		s.evicted()
	}
	if s.id == 0 {
		s.heartbeat = heartbeat{id: s.nextID(), name: ownership.Listed(s.cfg.Owner), kind: ownership.KindOf(s.index), joining: true}
	}
	h := s.heartbeat
	var r response
	s.cluster.call(&s.process, s.view.incarnation, requestTimeout, func() { r = s.cluster.hear(h) }, func(ok bool) {
		if ok {
			s.heardAt = s.now
		}
		switch {
		case !ok:
			s.after(heartbeatInterval/2, s.beat)
		case r.unknown:
			s.evicted()
			s.after(joinPoll, s.beat)
		case s.joining && r.rebalancing:
			s.after(joinPoll, s.beat)
		case s.joining:
			s.synced(r)
		case (r.rebalancing || r.generation != s.generation) && s.eager:
			s.revoke(s.owned, s.rejoin)
		case r.rebalancing || r.generation != s.generation:
			s.rejoin()
		default:
			s.after(heartbeatInterval, s.beat)
		}
	})
}

func (s *source) rejoin() {
	s.joining = true
	s.beat()
}

// synced takes an assignment. A member that has had to give something up joins again, for the second round.
func (s *source) synced(r response) {
	s.generation, s.joining = r.generation, false
	s.committer.ring()
	lost := without(s.owned, r.assigned)
	s.revoke(lost, func() {
		s.group.Assigned(s.index, idsOf(r.assigned), s.now)
		s.owned = r.assigned
		s.changed()
		s.refresher.ring()
		if len(lost) > 0 {
			s.rejoin()
		} else {
			s.after(heartbeatInterval, s.beat)
		}
	})
}

// revoke goes on once the cluster has the releases. Heartbeats go on meanwhile.
func (s *source) revoke(numbers []int32, then func()) {
	if len(numbers) == 0 {
		then()
		return
	}
	s.owned = without(s.owned, numbers)
	s.group.Revoked(s.index, idsOf(numbers), s.now)
	s.changed()
	s.refresher.ring()
	deadline, h := s.now+consume.ReleasePatience, s.heartbeat
	var await func()
	await = func() {
		pending := slices.ContainsFunc(numbers, func(number int32) bool {
			p := s.consumed[number]
			return s.group.Follows(s.index, p.id) && (p.core.Owns() || p.core.MustCommit(s.index))
		})
		if !pending || s.now > deadline {
			then()
			return
		}
		s.cluster.call(&s.process, s.view.incarnation, requestTimeout, func() { s.cluster.hear(h) }, func(ok bool) {
			if ok {
				s.heardAt = s.now
			}
			s.after(joinPoll, await)
		})
	}
	await()
}

func (s *source) evicted() {
	s.trace("member %d is out of the group on %s", s.number, s.cluster)
	s.heartbeat = heartbeat{}
	s.group.Evicted(s.index, s.now)
	s.changed()
	s.refresher.ring()
}

func (s *source) leave() {
	if id := s.id; !s.static {
		s.cluster.call(&s.process, s.view.incarnation, requestTimeout, func() {
			s.cluster.expel(func(other *session) bool { return other.id == id })
		}, func(bool) {})
	}
}

func without(numbers, others []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(numbers), func(n int32) bool { return slices.Contains(others, n) })
}

func idsOf(numbers []int32) (ids []ownership.Partition) {
	for _, number := range numbers {
		ids = append(ids, ownership.Partition{Topic: topic, Number: number})
	}
	return ids
}
