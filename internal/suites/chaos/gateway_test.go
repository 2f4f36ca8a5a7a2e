//go:build kafka

package chaos

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/cli/gateway"
	"github.com/dualkafka/dualkafka/merge"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

func (c *child) gatewayOptions() gateway.Options {
	// The tails of committed records fill a quarter of MaxUncommitted, which is to be less than counts as a leak.
	return gateway.Options{Dir: c.Dir, MaxUncommitted: 4 << 20, Merge: merge.Options{A: c.cluster(cluster.A), B: c.cluster(cluster.B), Logger: c.log, GapTimeout: gapTimeout}}
}

func (c *child) produceByGateway(ctx context.Context, w *dualwrite.Writer) error {
	_, address, stop, err := gateway.Start(w, c.gatewayOptions())
	if err != nil {
		return err
	}
	defer stop()
	client, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return err
	}
	defer client.Close()
	for id, partition := range c.traffic(ctx) {
		client.Produce(context.Background(), &kgo.Record{Partition: partition, Key: []byte(id.String()), Value: valueOf(id)}, func(_ *kgo.Record, err error) {
			if err != nil {
				panic(fmt.Errorf("record %v: %w", id, err))
			}
			c.tell(event{Partition: partition, Receipt: &receipt{ID: id, Vague: true}})
		})
	}
	return client.Flush(context.Background())
}

// A gapLog takes the gaps out of the gateway's log, which is the only place that has them.
type gapLog struct {
	slog.Handler
	// before has each by the record that follows it.
	before *sync.Map
}

type placedStamp struct {
	stamp.Stamp
	partition int32
}

func (l gapLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	return gapLog{l.Handler.WithAttrs(attrs), l.before}
}

func (l gapLog) Handle(ctx context.Context, r slog.Record) error {
	for attr := range r.Attrs {
		if gap, ok := attr.Value.Any().(merge.Gap); ok {
			next := placedStamp{gap.Last, gap.Partition}
			next.Seq++
			l.before.Store(next, gap)
		}
	}
	return l.Handler.Handle(ctx, r)
}

// consumeByGateway stops the gateway first, which has to get the partitions back from a client that goes on.
func (c *child) consumeByGateway(ctx context.Context) error {
	w, err := c.openWriter()
	if err != nil {
		return err
	}
	var consumer atomic.Pointer[merge.Consumer]
	opts, gaps := c.gatewayOptions(), gapLog{c.log.Handler(), new(sync.Map)}
	opts.Merge.Logger = slog.New(gaps)
	opts.Opened = func(_ string, _ int, opened *merge.Consumer) func() {
		consumer.Store(opened)
		return func() { consumer.CompareAndSwap(opened, nil) }
	}
	_, address, stop, err := gateway.Start(w, opts)
	if err != nil {
		return err
	}
	client, err := kgo.NewClient(append(c.membership(), kgo.SeedBrokers(address))...)
	if err != nil {
		return err
	}
	go c.poll(client, gaps) // It ends with the process.
	c.reportUntil(ctx, func() report {
		if opened := consumer.Load(); opened != nil {
			return memberReport(opened.Status())
		}
		return report{Unrest: "the client has not joined"}
	})
	stop()
	return w.Close(context.Background())
}

// membership has a short heartbeat, since a handover takes several, and is held to the same limit as a Go member's.
func (c *child) membership() []kgo.Opt {
	telling := func(e event) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
			for _, e.Partition = range partitions[topic] {
				c.tell(e)
			}
		}
	}
	revoked := telling(event{Revoked: &struct{}{}})
	return []kgo.Opt{
		kgo.ConsumeTopics(topic), kgo.ConsumerGroup(group), kgo.HeartbeatInterval(250 * time.Millisecond), kgo.BlockRebalanceOnPoll(),
		kgo.OnPartitionsAssigned(telling(event{Assigned: &struct{}{}})), kgo.OnPartitionsLost(revoked),
		kgo.OnPartitionsRevoked(func(ctx context.Context, client *kgo.Client, partitions map[string][]int32) {
			revoked(ctx, client, partitions)
			if len(partitions) == 0 {
				return
			}
			if err := client.CommitUncommittedOffsets(ctx); err != nil {
				c.log.Warn("a commit has failed; the judge must find an excuse for each repeat", "error", err)
			}
		}),
	}
}

func (c *child) poll(client *kgo.Client, gaps gapLog) {
	for ; ; client.AllowRebalance() {
		fetches := client.PollFetches(context.Background())
		if err := fetches.Err(); err != nil && !errors.As(err, new(*kgo.ErrGroupSession)) {
			panic(err)
		}
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			entry := &batch{Blind: true}
			for _, r := range p.Records {
				d := delivered{Late: len(r.Headers) > 1}
				if d.ID.UnmarshalText(r.Key) != nil || !bytes.Equal(r.Value, valueOf(d.ID)) || d.Stamp.UnmarshalText(r.Headers[0].Value) != nil {
					panic(fmt.Errorf("a record is not as it was produced: %+v", r))
				}
				if gap, ok := gaps.before.LoadAndDelete(placedStamp{d.Stamp, p.Partition}); ok {
					entry.Gaps = append(entry.Gaps, gap.(merge.Gap))
				}
				entry.Records = append(entry.Records, d)
			}
			if len(entry.Records) > 0 {
				c.tell(event{Partition: p.Partition, Batch: entry})
			}
		})
	}
}
