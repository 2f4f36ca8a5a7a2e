package groups

import (
	"context"
	"fmt"
	"slices"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

// Describe reads a group from the clusters that answer.
func Describe(ctx context.Context, opts Options) (Report, error) {
	v, err := connect(opts)
	if err != nil {
		return Report{}, err
	}
	defer v.close()
	if err := v.readGroup(ctx); err != nil {
		return Report{}, err
	}
	if err := v.unknown(); err != nil {
		return Report{}, err
	}
	if err := v.readPartitions(ctx, true); err != nil {
		return Report{}, err
	}
	return v.report(), nil
}

func (v *survey) report() Report {
	r := Report{Group: v.opts.Group, Partitions: []Partition{}}
	var both rosters
	for _, s := range v.sides {
		if s.err != nil {
			v.warn("cluster %s is left out: %v", s.name, s.err)
		} else {
			both[s.name] = ownership.RosterOf(s.group)
		}
	}
	for _, s := range v.sides {
		r.Clusters = append(r.Clusters, Cluster{s.name, s.err == nil, both.rebalancing(s.name), both.members(s)})
	}
	owners, kept := map[ownership.Partition]string{}, map[ownership.Partition]string{}
	for _, p := range v.partitions {
		described := v.describe(p)
		var owner string
		if p.resume.Owner != "" && !p.resume.Released {
			owner = ownership.Listed(p.resume.Owner)
			described.Owner = new(nameOf(owner))
		}
		if owner != "" && !both.list(owner) {
			detail := fmt.Sprintf("its owner %s is no member, and did not release it; what followed its last commit will be delivered again", nameOf(owner))
			described.Oddities, owner = append(described.Oddities, Oddity{OwnerGone, nil, detail}), ""
		}
		owners[p.id], kept[p.id] = owner, owner
		if last := ownership.Listed(p.resume.Owner); p.resume.Released && both.keepFor(last, p.id) {
			kept[p.id] = last
		}
		r.Partitions = append(r.Partitions, described)
	}
	r.State, r.Authority = both.infer(owners)
	if state, authority := both.infer(kept); r.State == Rebalancing && state == Stable {
		r.State, r.Authority = Waiting, authority
	}
	r.Warnings = v.warnings
	return r
}

func (v *survey) describe(p *partition) Partition {
	d := Partition{
		Topic: p.id.Topic, Partition: p.id.Number, Released: p.resume.Released,
		Streams: len(p.resume.Streams), Gaps: gapsOf(p.resume.Checkpoint), Oddities: []Oddity{},
	}
	for _, gap := range d.Gaps {
		if !gap.Head {
			d.OpenGaps++
		}
	}
	for _, s := range v.sides {
		d.Lanes, d.Oddities = append(d.Lanes, s.lane(p)), append(d.Oddities, v.oddities(s, p)...)
	}
	return d
}

func (s *side) lane(p *partition) Lane {
	l := Lane{Cluster: s.name}
	if commit := s.commits[p.id]; commit != nil && commit.Offset != checkpoint.NoOffset {
		l.Committed = &commit.Offset
	}
	if offset, known := s.position(p); known {
		l.Offset = &offset
	}
	if place, bounded := s.places[p.id]; bounded {
		l.End = &place.End
	}
	if l.Offset != nil && l.End != nil {
		l.Lag = new(*l.End - *l.Offset)
	}
	return l
}

func gapsOf(cp checkpoint.Checkpoint) []Gap {
	midway := cp.Since > 0 || cp.Lanes[0].Floor > 0 || cp.Lanes[1].Floor > 0
	gaps := []Gap{}
	for _, s := range slices.SortedFunc(slices.Values(cp.Streams), func(s, t checkpoint.Stream) int { return s.Compare(t.StreamID) }) {
		for _, gap := range s.Gaps {
			gaps = append(gaps, Gap{fmt.Sprintf("%s:%d:%s", s.Producer, s.Epoch, s.Run), gap.First, gap.Last, midway && gap.First == 1})
		}
	}
	return gaps
}
