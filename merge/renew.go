package merge

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/client"
)

// What each of a source's clients waits for, and what replaces it. See client.Watch.

func (s *source) renewUntil(ctx context.Context) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	tasks.Go(func() {
		client.Watch[question, *client.Group]{
			Client: "admin", NewProbe: s.newProbe, Stalled: s.failedQuestions, Judge: s.judgeAdmin, Replace: s.renewAdmin, Cheap: true,
		}.Run(ctx, s.log)
	})
	tasks.Go(func() {
		client.Watch[position, *client.Group]{
			Client: "reader", NewProbe: s.newProbe, Stalled: s.stalledFetches(), Judge: s.judgeReader, Replace: s.renewReader,
		}.Run(ctx, s.log)
	})
	if g := s.c.group; g != nil {
		client.Watch[struct{}, *client.Group]{
			Client: "member", NewProbe: s.newProbe, Stalled: s.stalledMember, Judge: s.judgeMember, Replace: s.renewMember,
			// A rebalance waits so long for a member whose handler is slow.
			LongestWait: timingOf(s.target.Config, s.c.opts.InstanceID != "").maxPoll + g.Session,
		}.Run(ctx, s.log)
	}
}

// newProbe leaves out OnDown: a probe's troubles are no news of the cluster.
func (s *source) newProbe() (*client.Group, error) {
	return client.NewGroup(client.Target{Config: s.target.Config, Log: s.log}, cmp.Or(s.c.opts.Group, noGroup))
}

// A question is what the admin asks for: a survey, the coordinator's word, or else a partition's offsets.
type question struct {
	survey, coordinator bool
	partition           client.Partition
}

func (s *source) failedQuestions() (failed []question) {
	view := s.view()
	if view.err != nil {
		return []question{{survey: true}}
	}
	failing, denied := s.lastRefresh()
	if s.c.group != nil && !denied && (failing && !s.answers.Load() || s.admin.Get().MayHaveLostCoordinator()) {
		failed = append(failed, question{coordinator: true})
	}
	for _, id := range s.admin.Get().Unlisted() {
		if view.serves(id) {
			failed = append(failed, question{partition: id})
		}
	}
	return failed
}

// lastRefresh says how the last reading of the group's offsets went. A denial is an answer, and a new client would get the same.
func (s *source) lastRefresh() (failed, denied bool) {
	err := s.refreshErr.Load()
	if err == nil || *err == nil {
		return false, false
	}
	return true, client.Code(*err) == client.GroupDenied
}

func (s *source) judgeAdmin(probe *client.Group, overdue []question) client.Verdict {
	if survey, err := probe.Survey(s.c.topics.names()); err != nil || !survey.HasBrokers() {
		return client.Unserved
	}
	var ids []client.Partition
	for _, q := range overdue {
		if q.survey || q.coordinator && probe.Coordinated(s.c.topics.names()) {
			return client.Stuck
		} else if !q.coordinator {
			ids = append(ids, q.partition)
		}
	}
	// Once it is connected to the leaders, the probe gets no more time than the admin had.
	return client.StuckIf(len(probe.Ends(probe.Leaders(ids).Served())) > 0)
}

func (s *source) renewAdmin() error {
	return s.admin.Set(client.NewGroup(s.target, cmp.Or(s.c.opts.Group, noGroup)))
}

// A position is where the fetching of a partition has got to.
type position struct {
	id     client.Partition
	offset int64
}

func partitionsAt(positions []position) (ids []client.Partition) {
	for _, at := range positions {
		ids = append(ids, at.id)
	}
	return ids
}

// endsPerCheckup is about how many quiet partitions have their ends looked up each second.
const endsPerCheckup = 500

// stalledFetches returns a function that gives the fetches that stand still, unless the admin knows that their logs end
// there. If many are quiet they take turns at being asked about, but one that was found short is asked about each time.
func (s *source) stalledFetches() func() []position {
	var turn int
	short := map[position]bool{}
	return func() []position {
		view, still := s.view(), s.fetcher.still(s.c.clock.Now())
		turns := 1 + (len(still)-1)/endsPerCheckup
		turn++
		still = slices.DeleteFunc(still, func(at position) bool {
			return !short[at] && (int(at.id.Number)+turn)%turns != 0 || !view.serves(at.id)
		})
		ends := s.admin.Get().Ends(partitionsAt(still))
		still = slices.DeleteFunc(still, func(at position) bool { end, known := ends[at.id]; return known && end == at.offset })
		clear(short)
		for _, at := range still {
			short[at] = true
		}
		return still
	}
}

func (s *source) judgeReader(probe *client.Group, overdue []position) client.Verdict {
	ids := partitionsAt(overdue)
	found := probe.Leaders(ids)
	return s.fetcher.excuse(s.fetcher.reader.Get().Judge(ids, found), s.c.clock.Now())
}

// excuse keeps a reader from being replaced for a long wait that may be the handler's doing: a new one would wait too.
func (f *fetcher) excuse(verdict client.Verdict, now time.Duration) client.Verdict {
	if verdict == client.Awaited && f.throttledSince(now-queueTime) {
		return client.Unserved
	}
	return verdict
}

func (s *source) renewReader() error {
	s.fetcher.stale.Store(true)
	return nil
}

// stalledMember leaves alone a member that has no topic or no right to join for, and one that is stopping: another
// would never join.
func (s *source) stalledMember() []struct{} {
	view := s.view()
	hasTopic := slices.ContainsFunc(s.c.topics.names(), func(topic string) bool { return view.has(client.Partition{Topic: topic}) })
	_, denied := s.lastRefresh()
	return client.WorkIf(view.reachable() && hasTopic && !denied && s.c.life.Err() == nil && (s.astray() || s.member.Get().Stalled()))
}

func (s *source) astray() bool {
	return s.member.Get().Joins() && locked(&s.c.group.mu, func() bool { return s.c.group.member.Astray(int(s.name)) })
}

func (s *source) judgeMember(probe *client.Group, _ []struct{}) client.Verdict {
	if s.astray() {
		return client.Stuck // the admin has heard from the coordinator all along
	}
	return s.member.Get().Judge(probe)
}

func (s *source) renewMember() error {
	member, err := s.c.group.newMember(s)
	if err == nil {
		s.member.Get().Abandon()
	}
	return s.member.Set(member, err)
}

// memberRefused believes a fence only the second time in a session. A static member that joins again after an eviction
// is fenced by any request of its own that still has its old member id. It cannot be evicted twice within a session,
// whereas a process with the same instance id joins again as this one does, and so fences it once more.
// A consumer that is stopping does not join again: its last commit would only wait for that join.
func (s *source) memberRefused(err error) {
	if client.Code(err) == client.InstanceFenced && s.c.life.Err() == nil {
		believed := s.justFenced() && !slices.ContainsFunc(s.c.sources, s.leavesFencesTo)
		s.fencedAt.Store(int64(s.c.clock.Now()))
		if !believed {
			s.log.Warn("fenced from the group; joining again, in case no other process has this instance id")
			if err = s.renewMember(); err == nil {
				return
			}
		}
	}
	s.refuse(err)
}

func (s *source) justFenced() bool {
	return s.c.clock.Now()-time.Duration(s.fencedAt.Load()) <= s.c.group.Session
}

// leavesFencesTo lets the cluster with the lower id settle it when two processes fence each other on both. Otherwise each
// could lose on one.
func (s *source) leavesFencesTo(other *source) bool {
	return other.justFenced() && other.view().ClusterID < s.view().ClusterID
}
