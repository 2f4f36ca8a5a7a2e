package groups

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/broker/client"
)

// commitPatience bounds a commit, which has no timeout of its own.
const commitPatience = 20 * time.Second

// ErrUnfinished means that a cluster that answered for the plan has not confirmed all of it.
var ErrUnfinished = errors.New("the reset was not finished")

// Execute writes the checkpoints, and marks the Moves that were written. A member that has joined since the plan was
// made is safe from it: its cluster refuses the commits of an outsider.
func (r *Reset) Execute(ctx context.Context) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	sides := slices.DeleteFunc(r.survey.answering(), func(s *side) bool { return len(r.commits[s.name]) == 0 })
	results := change(ctx, sides, func(s *side) ([]client.Partition, error) { return s.admin.Commit(r.commits[s.name]) })
	var failures problems.List
	for _, s := range sides {
		r.markWritten(s, results[s.name].done)
		if err := results[s.name].err; err != nil {
			failures.Addf("cluster %s: %w", s.name, err)
		}
	}
	return failures.Wrap(ErrUnfinished)
}

// A result is what one cluster made of a change.
type result struct {
	done []client.Partition
	err  error
}

// change makes a request of some clusters at once, and waits for commitPatience at most. A request that is given up on
// ends when its client is closed.
func change(ctx context.Context, sides []*side, request func(*side) ([]client.Partition, error)) (results [2]result) {
	ctx, cancel := context.WithTimeoutCause(ctx, commitPatience, fmt.Errorf("no answer in %v", commitPatience))
	defer cancel()
	var answers [2]chan result
	for _, s := range sides {
		answers[s.name] = make(chan result, 1)
		go func() {
			done, err := request(s)
			answers[s.name] <- result{done, err}
		}()
	}
	for _, s := range sides {
		got := &results[s.name]
		select {
		case *got = <-answers[s.name]:
		case <-ctx.Done():
			got.err = context.Cause(ctx)
			if len(answers[s.name]) > 0 { // It answered while the other did not.
				*got = <-answers[s.name]
			}
		}
		if client.Rebalancing(got.err) || client.Code(got.err) == client.GroupNotEmpty {
			got.err = fmt.Errorf("%w: one has joined since the plan was made", ErrActive)
		}
	}
	return results
}

func (r *Reset) markWritten(s *side, partitions []client.Partition) {
	written := map[client.Partition]bool{}
	for _, id := range partitions {
		written[id] = true
	}
	for i := range r.Moves {
		if m := &r.Moves[i]; m.Cluster == s.name {
			m.Written = written[client.Partition{Topic: m.Topic, Number: m.Partition}]
		}
	}
}
