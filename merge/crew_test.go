package merge_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/testkit/scenario"
	"github.com/dualkafka/dualkafka/merge"
)

// A crew is the members of one group. It fails the test if two have a partition at once, or a record comes out of
// its turn.
type crew struct {
	*stage
	partitions int32
	written    int // records in each partition

	mu        sync.Mutex
	holders   map[int32]*member
	delivered map[int32]int
}

type member struct {
	*consumer
	// These are guarded by the crew's lock.
	revoked, lost int
	causes        []merge.Cause
}

func newCrew(t *testing.T, partitions int32) *crew {
	return &crew{stage: newStage(t, partitions), partitions: partitions, holders: map[int32]*member{}, delivered: map[int32]int{}}
}

func property(key, value string) func(*merge.Options) {
	return func(o *merge.Options) { o.A.Properties[key], o.B.Properties[key] = value, value }
}

func instance(id string) func(*merge.Options) { return func(o *merge.Options) { o.InstanceID = id } }

func (c *crew) join(adjust ...func(*merge.Options)) *member { return c.joinWith(nil, adjust...) }

// joinWith starts a member that calls before, if any, ahead of each batch.
func (c *crew) joinWith(before func(context.Context, *merge.Batch) error, adjust ...func(*merge.Options)) *member {
	m := &member{}
	locked := func(f func(partition int32) error) func(context.Context, string, int32) error {
		return func(_ context.Context, _ string, partition int32) error {
			c.mu.Lock()
			defer c.mu.Unlock()
			return f(partition)
		}
	}
	events := merge.Events{
		Assigned: locked(func(p int32) error {
			if c.holders[p] != nil {
				c.t.Errorf("partition %d is assigned twice", p)
			}
			c.holders[p] = m
			return nil
		}),
		Revoked: locked(func(p int32) error { delete(c.holders, p); m.revoked++; return nil }),
		Lost:    locked(func(int32) error { m.lost++; return nil }),
		Rebalanced: func(r merge.Rebalance) {
			c.mu.Lock()
			defer c.mu.Unlock()
			m.causes = append(m.causes, r.Cause)
		},
	}
	m.consumer = c.run(func(ctx context.Context, b *merge.Batch) error {
		if before != nil {
			if err := before(ctx, b); err != nil {
				return err
			}
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, r := range b.Records {
			c.delivered[b.Partition]++
			if r.Stamp.Seq != uint64(c.delivered[b.Partition]) || c.holders[b.Partition] != m {
				c.t.Errorf("partition %d: got seq %d, want %d; held by this member: %v", b.Partition, r.Stamp.Seq, c.delivered[b.Partition], c.holders[b.Partition] == m)
			}
		}
		return nil
	}, append(adjust, func(o *merge.Options) { o.Events = events })...)
	return m
}

// send writes n more records to each partition of the clusters named.
func (c *crew) send(clusters string, n int) {
	c.t.Helper()
	var words []string
	for range n {
		c.written++
		words = append(words, fmt.Sprint("p1:", c.written))
	}
	for _, name := range clusters {
		for p := range c.partitions {
			c.appendTo(int(name-'a'), p, scenario.Records(words))
		}
	}
}

// await waits for a condition on what the crew's lock guards.
func (c *crew) await(what string, ok func() bool) {
	c.t.Helper()
	rig.Await(c.t, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if !ok() {
			return fmt.Errorf("want %s; delivered %v of %d, held %v", what, c.delivered, c.written, c.holders)
		}
		return nil
	})
}

// flow requires that new records reach the crew in each partition.
func (c *crew) flow(clusters string) {
	c.t.Helper()
	c.send(clusters, 3)
	c.await("all records", func() bool {
		return len(c.delivered) == int(c.partitions) && slices.Min(slices.Collect(maps.Values(c.delivered))) >= c.written
	})
}

// awaitShares waits until the members have equal shares of all the partitions.
func (c *crew) awaitShares(members ...*member) {
	c.t.Helper()
	c.await("even shares", func() bool {
		shares := map[*member]int{}
		for _, m := range c.holders {
			shares[m]++
		}
		return !slices.ContainsFunc(members, func(m *member) bool { return shares[m] != int(c.partitions)/len(members) })
	})
}

func (c *crew) awaitCause(cause merge.Cause, members ...*member) {
	c.t.Helper()
	c.await(string(cause), func() bool {
		return !slices.ContainsFunc(members, func(m *member) bool { return !slices.Contains(m.causes, cause) })
	})
}

func (c *crew) wantRevoked(m *member, want int) {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	if m.revoked != want || m.lost != 0 {
		c.t.Fatalf("%d partitions were revoked and %d lost, want %d and 0", m.revoked, m.lost, want)
	}
}
