package groups

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin"
	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
)

// A survey is one reading of a group on both clusters.
type survey struct {
	opts       Options
	sides      []*side
	partitions []*partition // in order
	warnings   []string
}

// A partition is what the clusters' commits come to together.
type partition struct {
	id     client.Partition
	width  int32
	resume checkpoint.Resumption
	// err is checkpoint.ErrNewer, if the commits cannot be read. resume is zero then.
	err error
}

func connect(opts Options) (*survey, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	v := &survey{opts: opts, warnings: []string{}}
	for c, cfg := range client.Clusters(opts.A, opts.B) {
		s := &side{name: cluster.Name(c), target: client.Target{Config: cfg, Log: opts.Logger}}
		var err error
		if s.admin, err = client.NewGroup(s.target, opts.Group); err != nil {
			v.close()
			return nil, fmt.Errorf("%w: cluster %s: %w", admin.ErrOptions, s.name, err)
		}
		v.sides = append(v.sides, s)
	}
	return v, nil
}

func (v *survey) close() {
	var admins []*client.Group
	for _, s := range v.sides {
		admins = append(admins, s.admin)
	}
	client.CloseBriefly(admins...)
}

func (v *survey) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(v.warnings, text) {
		v.warnings = append(v.warnings, text)
	}
}

func (v *survey) answering() []*side {
	return slices.DeleteFunc(slices.Clone(v.sides), func(s *side) bool { return s.err != nil })
}

// ask puts a question to the clusters that have answered so far, both at once, and leaves out one that fails. After
// an error the survey can only be closed.
func (v *survey) ask(ctx context.Context, question func(*side) error) error {
	sides := v.answering()
	answered := make(chan struct{}, len(sides))
	for _, s := range sides {
		go func() {
			s.err = question(s)
			if s.err != nil {
				s.group, s.commits, s.places = model.Group{}, nil, nil
			}
			answered <- struct{}{}
		}()
	}
	for range sides {
		select {
		case <-answered:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	if len(v.answering()) > 0 {
		return nil
	}
	var reasons problems.List
	for _, s := range v.sides {
		reasons.Addf("cluster %s: %w", s.name, s.err)
	}
	return reasons.Wrap(ErrUnreachable)
}

// readGroup comes first.
func (v *survey) readGroup(ctx context.Context) error {
	if err := v.ask(ctx, func(s *side) error { return s.readGroup(ctx) }); err != nil {
		return err
	}
	if both := v.answering(); len(both) == 2 && both[0].id == both[1].id {
		return client.SameID(both[0].id)
	}
	return nil
}

// readStoppedGroup is readGroup for a change to a group that must exist, and have no members.
func (v *survey) readStoppedGroup(ctx context.Context) error {
	if err := v.readGroup(ctx); err != nil {
		return err
	}
	return cmp.Or(v.active(), v.unknown())
}

// denial returns the error of a cluster that was left out though it is up, and so may have members.
func (v *survey) denial() error {
	for _, s := range v.sides {
		if refused(s.err) {
			return fmt.Errorf("cluster %s: %w", s.name, s.err)
		}
	}
	return nil
}

// unknown returns an error unless some cluster has heard of the group.
func (v *survey) unknown() error {
	var reasons problems.List
	for _, s := range v.sides {
		switch {
		case s.err != nil:
			reasons.Addf("cluster %s, which may have it, cannot be asked: %w", s.name, s.err)
		case len(s.group.Members)+len(s.topics) > 0:
			return nil
		default:
			reasons.Addf("cluster %s has no member and no offset of %q", s.name, v.opts.Group)
		}
	}
	return reasons.Wrap(ErrUnknownGroup)
}

// readPartitions reads the commits, and then the bounds, so that no commit is past its end.
func (v *survey) readPartitions(ctx context.Context, withOverflows bool) error {
	topics := v.opts.Topics
	if len(topics) == 0 {
		for _, s := range v.answering() {
			topics = slices.Concat(topics, s.topics)
		}
	}
	topics = slices.Compact(slices.Sorted(slices.Values(topics)))
	err := v.ask(ctx, func(s *side) error {
		err := s.readCommits(topics)
		if err == nil && withOverflows {
			s.readOverflows()
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, topic := range topics {
		if err := v.addTopic(topic); err != nil {
			return err
		}
	}
	return v.ask(ctx, func(s *side) (err error) {
		s.places, err = s.lookUp(v.partitions, func(p *partition) int64 {
			if p.resume.Lanes[s.name].Placed() {
				return 0
			}
			return p.resume.Since
		})
		return err
	})
}

func (v *survey) addTopic(topic string) error {
	var width int32
	for _, s := range v.answering() {
		width = max(width, s.counts[topic])
	}
	if width == 0 && len(v.opts.Topics) > 0 {
		return fmt.Errorf("%w: no cluster that answers has %q", ErrUnknownTopic, topic)
	}
	for _, s := range v.answering() {
		if count := s.counts[topic]; count == 0 {
			v.warn("cluster %s has no topic %q", s.name, topic)
		} else if count < width {
			v.warn("cluster %s has only %d of the %d partitions of topic %q; see dualctl check", s.name, count, width, topic)
		}
	}
	for number := range width {
		p := &partition{id: client.Partition{Topic: topic, Number: number}, width: width}
		var commits [2]*checkpoint.Commit
		for _, s := range v.sides {
			commits[s.name] = s.commits[p.id]
		}
		p.resume, p.err = checkpoint.Resume(commits, time.Now())
		if p.err != nil {
			p.resume = checkpoint.Resumption{}
		}
		if len(v.sides) == 1 && p.resume.Lanes[cluster.B].Placed() {
			v.warn("the group also reads a cluster with the id %s, which was not given", p.resume.Lanes[cluster.B].ClusterID)
		}
		v.partitions = append(v.partitions, p)
	}
	return nil
}
