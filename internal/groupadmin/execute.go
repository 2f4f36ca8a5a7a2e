package groupadmin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/client"
	"github.com/dualkafka/dualkafka/internal/problems"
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
	type result struct {
		done []client.Partition
		err  error
	}
	ctx, cancel := context.WithTimeoutCause(ctx, commitPatience, fmt.Errorf("no answer in %v", commitPatience))
	defer cancel()
	sides := slices.DeleteFunc(r.survey.answering(), func(s *side) bool { return len(r.commits[s.name]) == 0 })
	var results [2]chan result
	for _, s := range sides {
		results[s.name] = make(chan result, 1)
		go func() {
			done, err := s.admin.Commit(r.commits[s.name])
			results[s.name] <- result{done, err}
		}()
	}
	var failures problems.List
	for _, s := range sides {
		var got result
		select {
		case got = <-results[s.name]:
		case <-ctx.Done():
			if got.err = context.Cause(ctx); len(results[s.name]) > 0 { // It answered while the other did not.
				got = <-results[s.name]
			}
		}
		r.markWritten(s, got.done)
		if client.Rebalancing(got.err) {
			failures.Addf("cluster %s: %w: one has joined since the plan was made", s.name, ErrActive)
		} else if got.err != nil {
			failures.Addf("cluster %s: %w", s.name, got.err)
		}
	}
	return failures.Wrap(ErrUnfinished)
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
