//go:build kafka

package chaos

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/merge"
)

// handling is how long a batch takes, so that faults and commits can come in the middle of one.
const handling = 3 * time.Millisecond

// told is what the journal has of one partition's checkpoint.
type told map[checkpoint.StreamID]checkpoint.Stream

func (c *child) consume(ctx context.Context) error {
	var known [partitions]told
	revoked := func(_ context.Context, _ string, partition int32) error {
		c.tell(event{Partition: partition, Revoked: &struct{}{}})
		return nil
	}
	opts := merge.Options{
		A: c.cluster(cluster.A), B: c.cluster(cluster.B), Logger: c.log,
		Topics: []string{topic}, Group: group, GapTimeout: gapTimeout, Concurrency: 2,
		Events: merge.Events{Revoked: revoked, Lost: revoked, Assigned: func(_ context.Context, _ string, partition int32) error {
			known[partition] = told{}
			c.tell(event{Partition: partition, Assigned: &struct{}{}})
			return nil
		}},
	}
	if c.role.static {
		opts.InstanceID = c.role.name
	}
	consumer, err := merge.Open(opts)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var reporting sync.WaitGroup
	defer reporting.Wait()
	defer cancel()
	reporting.Go(func() { c.reportUntil(ctx, func() report { return memberReport(consumer.Status()) }) })

	err = consumer.Run(ctx, func(_ context.Context, b *merge.Batch) error { return c.handle(b, known[b.Partition]) })
	if ctx.Err() != nil && errors.Is(err, merge.ErrNotCommitted) {
		c.log.Warn("left without a last commit; the judge must find an excuse for each repeat", "error", err)
		return nil
	}
	return err
}

func (c *child) handle(b *merge.Batch, known told) error {
	after, err := checkpoint.Decode(string(b.Checkpoint()))
	if err != nil {
		return err
	}
	entry := &batch{Gaps: b.Gaps}
	for _, s := range after.Streams {
		if was := known[s.StreamID]; was.Mark != s.Mark || !slices.Equal(was.Gaps, s.Gaps) {
			known[s.StreamID], entry.Streams = s, append(entry.Streams, s)
		}
	}
	for _, r := range b.Records {
		var id recordID
		if err := id.UnmarshalText(r.Key); err != nil || !bytes.Equal(r.Value, valueOf(id)) {
			return fmt.Errorf("a record is not as it was produced: %+v", r)
		}
		entry.Records = append(entry.Records, delivered{id, r.Stamp, r.Late})
	}
	time.Sleep(handling)
	c.tell(event{Partition: b.Partition, Batch: entry})
	return nil
}

func memberReport(s merge.Status) (r report) {
	for _, p := range s.Partitions {
		r.Partitions = append(r.Partitions, p.Partition)
		if slices.Max(p.Lag) > restBacklog {
			r.Unrest = fmt.Sprintf("%+v", p)
		}
	}
	if s.Group.Authority != cluster.A || s.Group.Members != len(members) {
		r.Unrest = fmt.Sprintf("%+v", s.Group)
	}
	for _, c := range s.Clusters {
		if !c.Reachable || c.Err != nil {
			r.Unrest = fmt.Sprintf("%+v", c)
		}
	}
	return r
}
