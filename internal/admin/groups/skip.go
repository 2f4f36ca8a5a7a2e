package groups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin"
	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/overflow"
	"github.com/dualkafka/dualkafka/merge"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// The errors of a skip.
var (
	ErrNothingToSkip = errors.New("there is nothing to skip")
	ErrOtherRecord   = errors.New("the record is not next")
	// ErrUnconfirmed does not say that nothing was written: a commit can land after its answer was given up on.
	ErrUnconfirmed = errors.New("no cluster has confirmed the skip")

	errMoved = errors.New("the group has moved since the plan was made")
)

// leastMetadata is the room that a checkpoint needs in a commit.
const leastMetadata = 512

// A SkipRequest says which records of the options' one topic to skip.
type SkipRequest struct {
	Partition int32
	Count     int
	// Stamp, unless it is zero, must be that of one of them.
	Stamp stamp.Stamp
	// Unstamped is the members' own policy.
	Unstamped merge.Unstamped
}

// A SkipPlan says what a skip does.
type SkipPlan struct {
	Group     string `json:"group"`
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// Records are fewer than were asked for if the partition has no more, or a warning says why.
	Records []merge.Record `json:"-"`
	// Written lists the clusters that have taken the new checkpoint.
	Written  []cluster.Name `json:"written"`
	Warnings []string       `json:"warnings"`
}

// A Skip is a SkipPlan that can be carried out. It must be closed.
type Skip struct {
	SkipPlan
	survey *survey
	id     client.Partition
	after  checkpoint.Checkpoint
}

// PrepareSkip reads the records that a partition's next owner would be given first, and changes nothing. It fails as
// PrepareReset does.
func PrepareSkip(ctx context.Context, opts Options, req SkipRequest) (*Skip, error) {
	if len(opts.Topics) != 1 || req.Count < 1 {
		return nil, fmt.Errorf("%w: a skip is of one topic, and of one record or more", admin.ErrOptions)
	}
	v, err := connect(opts)
	if err != nil {
		return nil, err
	}
	k := &Skip{survey: v, id: client.Partition{Topic: opts.Topics[0], Number: req.Partition}}
	k.SkipPlan = SkipPlan{Group: opts.Group, Topic: k.id.Topic, Partition: k.id.Number, Written: []cluster.Name{}}
	if err := k.prepare(ctx, req); err != nil {
		v.close()
		return nil, err
	}
	return k, nil
}

// Close destroys the clients.
func (k *Skip) Close() { k.survey.close() }

func (k *Skip) prepare(ctx context.Context, req SkipRequest) error {
	v := k.survey
	if err := v.readStoppedGroup(ctx); err != nil {
		return err
	}
	if err := v.readPartitions(ctx, true); err != nil {
		return err
	}
	if err := v.denial(); err != nil {
		return err
	}
	i := slices.IndexFunc(v.partitions, func(p *partition) bool { return p.id == k.id })
	if i < 0 {
		return fmt.Errorf("%w: topic %q has no partition %d", ErrUnknownTopic, k.Topic, k.Partition)
	}
	if err := k.plan(ctx, v.partitions[i], req); err != nil {
		return fmt.Errorf("topic %q, partition %d: %w", k.Topic, k.Partition, err)
	}
	for _, s := range v.sides {
		if s.err != nil {
			v.warn("cluster %s does not answer, and keeps its old checkpoint: %v", s.name, s.err)
			v.warn("members that reach cluster %s skip the records on both; one that reaches only cluster %s does not", 1-s.name, s.name)
		} else if err := s.overflowErrs[k.id]; err != nil {
			v.warn("part of cluster %s's checkpoint cannot be read, so records may be repeated: %v", s.name, err)
		}
	}
	k.Warnings = v.warnings
	return nil
}

func (k *Skip) plan(ctx context.Context, p *partition, req SkipRequest) (err error) {
	if p.err != nil {
		return p.err
	} else if !p.resume.Found {
		return fmt.Errorf("%w: the group has no checkpoint there", ErrNothingToSkip)
	}
	if k.Records, k.after, err = k.survey.readNext(ctx, p, req); err != nil {
		return err
	}
	if !req.Stamp.IsZero() && !slices.ContainsFunc(k.Records, func(r merge.Record) bool { return r.Stamp == req.Stamp }) {
		return fmt.Errorf("%w: the next is %s, and not %s", ErrOtherRecord, cmp.Or(k.Records[0].Stamp.String(), "unstamped"), req.Stamp)
	}
	// It is one more checkpoint of the same generation, as if a member had come, finished the records and left. So it adds
	// to one that a cluster keeps, where a new generation would void that.
	k.after.Version = checkpoint.Version{Claim: checkpoint.Claim{Generation: p.resume.Generation, Term: p.resume.Term + 1}, Released: true}
	k.after.Width = cmp.Or(k.after.Width, p.width)
	return nil
}

// Execute writes the checkpoint. One cluster is enough, and the other's failure becomes a warning: to run a skip again
// would pass further records.
func (k *Skip) Execute(ctx context.Context) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	v := k.survey
	sides := slices.DeleteFunc(v.answering(), func(s *side) bool { return s.commits[k.id] == nil || !k.after.Lanes[s.name].Placed() })
	for _, got := range change(ctx, sides, k.unmoved) {
		if errors.Is(got.err, errMoved) {
			return fmt.Errorf("%w: %w", ErrOtherRecord, got.err)
		}
	}
	results := change(ctx, sides, k.write)
	var failures problems.List
	for _, s := range sides {
		if err := results[s.name].err; err != nil {
			failures.Addf("cluster %s: %w", s.name, err)
		} else {
			k.Written = append(k.Written, s.name)
		}
	}
	if len(k.Written) == 0 {
		return cmp.Or(failures.Wrap(ErrUnconfirmed), ErrUnconfirmed)
	}
	if err := failures.Err(); err != nil {
		k.Warnings = append(k.Warnings, fmt.Sprintf("only members that reach cluster %s skip the records: %v", k.Written[0], err))
	}
	return nil
}

// unmoved fails with errMoved if the cluster's commit is no longer the one that the plan was made from.
func (k *Skip) unmoved(s *side) ([]client.Partition, error) {
	commits, err := s.admin.Committed([]client.Partition{k.id})
	now, was := commits[k.id], s.commits[k.id]
	if err == nil && (max(now.Offset, checkpoint.NoOffset) != was.Offset || now.Metadata != was.Metadata) {
		return nil, errMoved
	}
	return nil, err
}

// write commits the checkpoint to one cluster. A broker does not say how much metadata it allows, so it may take some tries.
func (k *Skip) write(s *side) ([]client.Partition, error) {
	for room := checkpoint.MaxMetadata; ; room = max(room*3/4, leastMetadata) {
		head, rest, _ := k.after.Split(room)
		if rest != nil {
			var err error
			if head.OverflowRef, err = k.store(s, rest); err != nil {
				return nil, err
			}
		}
		metadata, _ := head.Encode(room)
		done, err := s.admin.Commit(map[client.Partition]client.Commit{k.id: {Offset: head.Lanes[s.name].Offset, Metadata: metadata}})
		if !client.TooLarge(err) || room == leastMetadata {
			return done, err
		}
	}
}

// store puts the streams that do not fit in the commit into the cluster's companion topic.
func (k *Skip) store(s *side, streams []byte) (checkpoint.OverflowRef, error) {
	companion, err := overflow.NewWriter(s.target)
	if err != nil {
		return checkpoint.OverflowRef{}, err
	}
	defer client.CloseBriefly(companion)
	last, _ := checkpoint.Decode(s.commits[k.id].Metadata)
	ref := last.OverflowRef.Next(streams)
	key := overflow.Key(k.Group, k.id, ref.Slot)
	chunks, err := companion.Write(map[string][]byte{key: streams})
	ref.Chunks = chunks[key]
	return ref, err
}
