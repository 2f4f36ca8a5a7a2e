package merge

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/checkpoint"
	"github.com/dualkafka/dualkafka/internal/client"
)

// A visit is all that a cluster has to say before a lane can be placed in it.
type visit struct {
	checkpoint.Commit
	session    uint64
	start, end int64
	// atSince is the offset of the time since, in Unix ms.
	since, atSince int64
	// groupKnown says that an earlier consumer left a checkpoint for some partition of the topic.
	groupKnown bool
}

func (s *source) visitUntil(ctx context.Context) {
	for s.revisit.Wait(ctx, urgentSurveyInterval) {
		view := s.view()
		wanted, times := map[client.Partition]*partition{}, map[client.Partition]int64{}
		for _, p := range s.c.served() {
			if since, ok := p.wantsVisit(s, view); ok {
				wanted[p.id], times[p.id] = p, since
			}
		}
		if len(wanted) == 0 {
			continue
		}
		visits, err := s.visit(view, times)
		if client.Code(err) == kafka.ErrGroupAuthorizationFailed {
			s.c.fail(fmt.Errorf("cluster %s: group %q: %w", s.name, s.c.opts.Group, err))
		}
		s.note(&s.visitErr, "read the group's offsets", err)
		for id, v := range visits {
			wanted[id].visited(s, v)
		}
	}
}

// visit asks about some partitions, each with a time to look up, or 0.
func (s *source) visit(view *view, times map[client.Partition]int64) (map[client.Partition]*visit, error) {
	var commits map[client.Partition]client.Commit
	var err error
	if s.c.opts.Group != "" {
		if commits, err = s.group.Committed(slices.Collect(maps.Keys(times))); err != nil {
			return nil, err
		}
	}
	offsets := func(moment func(since int64) int64) (found map[client.Partition]int64) {
		moments := map[client.Partition]int64{}
		for id, since := range times {
			if m := moment(since); m != 0 {
				moments[id] = m
			}
		}
		if err == nil {
			found, err = s.group.Offsets(moments)
		}
		return found
	}
	starts := offsets(func(int64) int64 { return client.Earliest })
	// The end comes before the time: a record written between the two must not be skipped.
	ends := offsets(func(int64) int64 { return client.Latest })
	atTimes := offsets(func(since int64) int64 { return since })

	known := map[string]bool{}
	for id, commit := range commits {
		if cp, err := checkpoint.Decode(commit.Metadata); err == nil && cp.Owner != s.c.owner {
			known[id.Topic] = true
		}
	}
	visits := map[client.Partition]*visit{}
	for id, since := range times {
		start, hasStart := starts[id]
		end, hasEnd := ends[id]
		atSince, hasTime := atTimes[id]
		switch {
		case err != nil || !hasStart || !hasEnd || !hasTime && since != 0:
			continue
		case since == 0:
			atSince = start
		case atSince < 0:
			atSince = end
		}
		commit := checkpoint.Commit{Identity: view.identity(id.Topic), Offset: checkpoint.NoOffset}
		if found, ok := commits[id]; ok && found.Offset >= 0 {
			commit.Offset, commit.Metadata = found.Offset, found.Metadata
		}
		visits[id] = &visit{commit, view.session, start, end, since, atSince, known[id.Topic]}
	}
	return visits, err
}

// wantsVisit reports whether the cluster's commit has yet to be read in this session, and the time to look up.
func (p *partition) wantsVisit(s *source, view *view) (since int64, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if since = p.from().since; p.core != nil {
		since = p.resume.Since
	}
	side := &p.sides[s.name]
	return since, view.serves(p.id) && side.session != view.session && (side.visit == nil || side.visit.session != view.session)
}

func (p *partition) visited(s *source, v *visit) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sides[s.name].visit = v
	p.wake.Ring()
}
