package groups

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dualkafka/dualkafka/internal/admin"
	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/merge"
)

// A Reset is a Plan that can be carried out. It must be closed.
type Reset struct {
	Plan
	survey  *survey
	commits [2]map[client.Partition]client.Commit
}

// PrepareReset plans to move a group, and changes nothing. It fails with ErrActive while a cluster that answers has
// members, and with checkpoint.ErrNewer rather than overwrite what it cannot read.
func PrepareReset(ctx context.Context, opts Options, to merge.From) (*Reset, error) {
	if now := time.Now(); sinceOf(to, now) > now.UnixMilli() {
		return nil, fmt.Errorf("%w: the time %s has not come yet; to skip all records, reset to latest", admin.ErrOptions, to)
	}
	v, err := connect(opts)
	if err != nil {
		return nil, err
	}
	r := &Reset{Plan: Plan{Group: opts.Group, To: to}, survey: v}
	if err := r.prepare(ctx); err != nil {
		v.close()
		return nil, err
	}
	return r, nil
}

// Close destroys the clients.
func (r *Reset) Close() { r.survey.close() }

// sinceOf returns the Since of a checkpoint that begins at a place.
func sinceOf(to merge.From, now time.Time) int64 {
	switch to {
	case merge.Earliest():
		return 0
	case merge.Latest():
		return now.UnixMilli()
	}
	t, err := time.Parse(time.RFC3339, to.String())
	if err != nil {
		return math.MaxInt64 // after the year 9999
	}
	return t.UnixMilli()
}

func (r *Reset) prepare(ctx context.Context) error {
	v := r.survey
	if err := v.readGroup(ctx); err != nil {
		return err
	}
	if err := v.active(); err != nil {
		return err
	}
	if err := v.unknown(); err != nil && len(v.opts.Topics) == 0 {
		return err
	} else if err != nil {
		v.warn("the group %q is not known yet; this would create it", v.opts.Group)
	}
	if err := v.readPartitions(ctx, false); err != nil {
		return err
	}
	// The time comes before the ends, so that a lane that is placed by it later skips nothing that follows them.
	since := sinceOf(r.To, time.Now())
	var targets [2]map[client.Partition]client.Place
	err := v.ask(ctx, func(s *side) (err error) {
		targets[s.name], err = s.lookUp(v.partitions, func(*partition) int64 { return since })
		return err
	})
	if err != nil {
		return err
	}
	if err := v.denial(); err != nil {
		return err
	}
	for _, s := range v.sides {
		if s.err != nil {
			v.warn("cluster %s does not answer, and keeps its old checkpoints: %v", s.name, s.err)
			v.warn("members that reach cluster %s follow the reset on both; one that reaches only cluster %s does not", 1-s.name, s.name)
		}
		r.commits[s.name] = map[client.Partition]client.Commit{}
	}
	if len(v.partitions) == 0 {
		return fmt.Errorf("%w: no cluster that answers has a topic of the group %q", ErrUnknownTopic, v.opts.Group)
	}
	for _, p := range v.partitions {
		if err := r.add(p, since, targets); err != nil {
			return fmt.Errorf("topic %q, partition %d: %w", p.id.Topic, p.id.Number, err)
		}
	}
	r.Warnings = v.warnings
	return nil
}

// active returns an error that names the group's members, if it has any.
func (v *survey) active() error {
	var lists problems.List
	for _, s := range v.answering() {
		var names []string
		for _, m := range (rosters{}).members(s) {
			if m.InstanceID != "" {
				m.Name += " (static)"
			}
			names = append(names, m.Name+" at "+strings.TrimPrefix(m.Host, "/"))
		}
		if names != nil {
			lists.Addf("on cluster %s, %s", s.name, strings.Join(names, ", "))
		}
	}
	return lists.Wrap(ErrActive)
}

// add plans one partition's checkpoint.
func (r *Reset) add(p *partition, since int64, targets [2]map[client.Partition]client.Place) error {
	if p.err != nil {
		return p.err
	}
	cp := checkpoint.Checkpoint{Since: since, Width: p.width, Reset: true}
	cp.Generation = checkpoint.NextGeneration(p.resume.Generation, time.Now())
	for _, s := range r.survey.sides {
		move := Move{Topic: p.id.Topic, Partition: p.id.Number, Cluster: s.name}
		if old, known := s.position(p); known {
			move.Old = &old
		}
		if place, found := targets[s.name][p.id]; found {
			move.New = &place.AtTime
			if r.To == merge.Latest() {
				move.New = &place.End // whatever the records' timestamps
			}
			cp.Lanes[s.name] = checkpoint.LaneAt(s.commits[p.id].Identity, *move.New, place.Start)
		} else if s.commits[p.id] != nil {
			r.survey.warn("cluster %s keeps its old checkpoint of topic %q, partition %d, whose leader does not answer", s.name, p.id.Topic, p.id.Number)
		}
		if move.Old != nil && move.New != nil {
			move.Skipped, move.Repeated = max(*move.New-*move.Old, 0), max(*move.Old-*move.New, 0)
		}
		r.Moves = append(r.Moves, move)
	}
	if cp.Lanes == [2]checkpoint.Lane{} {
		return errors.New("it has no leader that answers, on any cluster")
	}
	metadata, _ := cp.Encode(checkpoint.MaxMetadata)
	for c, lane := range cp.Lanes {
		if lane.Placed() {
			r.commits[c][p.id] = client.Commit{Offset: lane.Offset, Metadata: metadata}
		}
	}
	return nil
}
