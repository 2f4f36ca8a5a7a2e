package merge

import (
	"context"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

// longestRefreshPause leaves a member the time to see a rival's claim within the wait that confirms it.
const longestRefreshPause = 100 * time.Millisecond

type (
	requests  = map[client.Partition]consume.Request
	responses = map[client.Partition]*consume.Response
	places    = map[client.Partition]client.Place
)

func (s *source) refreshUntil(ctx context.Context) {
	s.schedule.CommitInterval = s.c.opts.CommitInterval
	for wait := time.Duration(0); s.refreshNow.Wait(ctx, wait); {
		wait = min(consume.SlowRefresh, s.c.opts.CommitInterval)
		if s.view().reachable() && len(s.c.known()) > 0 {
			wait = min(wait, s.refresh(ctx, s.view()))
		}
		wait -= s.c.pause(ctx, longestRefreshPause)
	}
}

// refresh reads the cluster's commits and roster, and returns how soon it is to be called again.
func (s *source) refresh(ctx context.Context, view *view) (wait time.Duration) {
	now := s.c.clock.Now()
	refresh := s.schedule.Begin(s.c.group != nil && locked(&s.c.group.mu, s.c.group.member.WantsRosters), now)
	partitions, wanted := s.c.known(), make(requests, len(s.c.known()))
	for _, p := range partitions {
		if view.has(p.id) {
			req := locked(&p.mu, func() consume.Request { return p.core.Request(int(s.name), view.of(p.id), now) })
			wanted[p.id] = req
			refresh.Add(req)
		}
	}
	if wake.Sleep(ctx, refresh.Began-s.c.clock.Now()) != nil {
		return 0
	}
	listed := alongside(s.c, func() (places, error) { return s.listPlaces(wanted) })
	defer listed.wait()
	found, err := s.readCommits(&refresh, wanted)
	if err != nil {
		s.describing = nil
		s.refreshFailed(refresh, err)
		return consume.FastRefresh
	}
	s.relent(&s.denials.refresh)
	described := s.takeDescription()
	if described.roster != nil && described.roster.Lists(s.c.group.Owner) {
		s.relent(&s.denials.join)
	}
	s.probed(true)
	if described.roster != nil {
		s.c.group.update(func(lanes.Time) { s.c.group.member.Described(int(s.name), described.roster, described.began) })
	}
	readAt := s.c.clock.Now()
	s.note(&s.refreshErr, "read the group's offsets", s.lookUp(view, wanted, found, listed))
	commit, wait := s.schedule.Answered(refresh)
	s.applying.Lock()
	defer s.applying.Unlock()
	for _, p := range partitions {
		if r := found[p.id]; r != nil {
			commit = p.refreshed(s, r, refresh, readAt) || commit
		}
	}
	s.commitNow.RingIf(commit)
	return wait
}

// readCommits returns the commits that are wanted, and gives the refresh its roster if it needs one.
func (s *source) readCommits(refresh *consume.Refresh, wanted requests) (responses, error) {
	found := responses{}
	var ids []client.Partition
	for id, req := range wanted {
		if req.Read || refresh.ReadAll {
			found[id], ids = nil, append(ids, id)
		}
	}
	none := consume.Commit{Offset: checkpoint.NoOffset}
	if s.c.group == nil {
		for id := range found {
			found[id] = consume.NewResponse(none)
		}
		return found, nil
	}
	describe := refresh.Describe || len(ids) == 0 // something has to probe the coordinator
	current := describe && s.describing == nil
	if current {
		s.describe(refresh.Began)
	}
	commits, err := s.admin.Get().Committed(ids)
	if err != nil {
		return nil, err
	}
	needsRoster, owner := !refresh.Hurried(), s.c.group.Owner
	for id := range found {
		r := consume.NewResponse(none)
		if commit, ok := commits[id]; ok {
			r = consume.NewResponse(consume.Commit(commit))
		}
		found[id], describe = r, describe || r.ByOther(owner)
		needsRoster = needsRoster || wanted[id].NeedsRoster(r, owner)
		current = current && !wanted[id].Surprised(r, owner)
	}
	if !describe || !needsRoster {
		return found, nil
	}
	if !current {
		s.describe(refresh.Began)
	}
	s.describing.wait()
	refresh.Roster = s.describing.result.roster
	return found, s.describing.err
}

// A description is a roster, and when the refresh began that asked for it.
type description struct {
	roster *ownership.Roster
	began  lanes.Time
}

// describe asks for the roster, in place of any earlier request.
func (s *source) describe(began lanes.Time) {
	s.describing = alongside(s.c, func() (description, error) {
		switch group, err := s.admin.Get().Describe(); {
		case client.Code(err) == client.Unsupported:
			return description{&ownership.Roster{Stable: true, Blind: true}, began}, nil
		case err != nil:
			return description{}, err
		default:
			return description{ownership.RosterOf(group), began}, nil
		}
	})
}

// takeDescription returns the roster that was asked for, if it has come. Otherwise a later refresh will take it.
func (s *source) takeDescription() (d description) {
	if s.describing != nil && s.describing.ended() {
		d, s.describing = s.describing.result, nil
	}
	return d
}

func (s *source) refreshFailed(refresh consume.Refresh, err error) {
	if client.Code(err) == client.GroupDenied {
		s.deny(&s.denials.refresh, err)
	}
	if s.schedule.Failed(refresh, s.c.clock.Now()) {
		s.probed(false)
	}
	s.note(&s.refreshErr, "read the group's offsets", err)
}

// refreshed passes on a response, and reports whether anyone waits for the partition's next commit.
func (p *partition) refreshed(s *source, r *consume.Response, refresh consume.Refresh, readAt lanes.Time) (mustCommit bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.core.Refreshed(int(s.name), r, refresh, readAt, p.c.clock.Now())
	if p.interrupt != nil && !p.core.Owns() {
		p.interrupt(ErrPartitionLost)
	}
	return p.core.CommitDue(int(s.name))
}
