package audit

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin"
	"github.com/dualkafka/dualkafka/internal/broker/client"
)

// An Auditor compares some topics, and can then tell which records each cluster lacks. It is for one goroutine.
type Auditor struct {
	opts       Options
	sources    [2]*source
	partitions []client.Partition // of either cluster, in order

	ledgers map[client.Partition]*ledger
	read    [2]map[client.Partition]Extent // what the ledgers cover
	results map[client.Partition]Partition
	memory  atomic.Int64
}

// Run makes one audit.
func Run(ctx context.Context, opts Options) (Report, error) {
	a, err := Open(ctx, opts)
	if err != nil {
		return Report{}, err
	}
	defer a.Close()
	for _, topic := range a.opts.Topics {
		for _, s := range a.sources {
			if s.topics[topic].Compacted() {
				opts.Logger.Warn("the topic is compacted, and what compaction has removed will show as holes", "cluster", s.name, "topic", topic)
			}
		}
	}
	return a.Compare(ctx)
}

// Open connects to both clusters and describes the topics. Each must be in at least one cluster.
func Open(ctx context.Context, opts Options) (*Auditor, error) {
	if err := opts.Check(client.Consuming); err != nil {
		return nil, err
	}
	opts.Topics = slices.Compact(slices.Sorted(slices.Values(opts.Topics)))
	a := &Auditor{opts: opts}
	for c := range a.sources {
		s := &source{name: cluster.Name(c), Scanner: Scanner{Timeout: opts.Timeout}}
		if err := s.open(opts.Target(s.name)); err != nil {
			a.Close()
			return nil, fmt.Errorf("%w: cluster %s: %w", admin.ErrOptions, s.name, err)
		}
		a.sources[c] = s
	}
	if err := a.describe(ctx); err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

func (a *Auditor) describe(ctx context.Context) error {
	err := a.onBoth(ctx, func(ctx context.Context, s *source) (err error) {
		s.id, s.topics, err = s.describe(ctx, a.opts.Topics)
		return err
	})
	if err != nil {
		return err
	}
	if id := a.sources[cluster.A].id; id == a.sources[cluster.B].id {
		return client.SameID(id)
	}
	for _, topic := range a.opts.Topics {
		count := max(a.Topic(cluster.A, topic).Partitions, a.Topic(cluster.B, topic).Partitions)
		if count == 0 {
			return fmt.Errorf("neither cluster has a topic %q; dualctl check lists those that they have", topic)
		}
		for n := range int32(count) {
			a.partitions = append(a.partitions, client.Partition{Topic: topic, Number: n})
		}
	}
	return nil
}

// Topic returns one of the topics as it was at Open.
func (a *Auditor) Topic(name cluster.Name, topic string) client.TopicDescription {
	return a.sources[name].topics[topic]
}

// Close destroys the clients. It does not wait long for a cluster that is gone.
func (a *Auditor) Close() {
	var clients []interface{ Close() }
	for _, s := range a.sources {
		if s != nil {
			clients = append(clients, s.group, s.Reader)
		}
	}
	client.CloseBriefly(clients...)
}

// onBoth runs a step on both clusters at once. The first failure ends the other, and is the one returned.
func (a *Auditor) onBoth(ctx context.Context, step func(context.Context, *source) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var steps sync.WaitGroup
	for _, s := range a.sources {
		steps.Go(func() {
			if err := step(ctx, s); err != nil {
				cancel(fmt.Errorf("cluster %s: %w", s.name, err))
			}
		})
	}
	steps.Wait()
	return context.Cause(ctx)
}

// meter begins a phase, and returns the function that advances it, if anyone looks. That is safe for concurrent use.
func (a *Auditor) meter(phase Phase, extents ...map[client.Partition]Extent) (advance func(client.Partition, Extent)) {
	const interval = 200 * time.Millisecond
	if a.opts.Progress == nil {
		return nil
	}
	var total int64
	for _, some := range extents {
		for _, e := range some {
			total += e.End - e.Start
		}
	}
	a.opts.Progress(Progress{Phase: phase, Total: total})
	var done, shown atomic.Int64
	began := time.Now()
	return func(_ client.Partition, passed Extent) {
		sum := done.Add(passed.End - passed.Start)
		if tick := int64(time.Since(began) / interval); tick != shown.Load() && shown.Swap(tick) != tick {
			a.opts.Progress(Progress{phase, sum, total})
		}
	}
}
