package demo

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/merge"
)

// startConsumer starts the one consumer, which lives through every failure.
func (s *show) startConsumer() (stop func(), err error) {
	consumer, err := merge.Open(merge.Options{
		A: cluster.At(s.addrs[cluster.A]), B: cluster.At(s.addrs[cluster.B]),
		Topics: []string{topic}, Group: "demo", Logger: quiet,
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var tasks sync.WaitGroup
	tasks.Go(func() {
		// The last commit, which fails if the demo is stopped during an outage, is of no use to anyone.
		if err := consumer.Run(ctx, s.receive); ctx.Err() == nil {
			s.fail(fmt.Errorf("the consumer ended by itself: %w", err))
		}
	})
	tasks.Go(func() { every(ctx, statusInterval, func() { s.noteConsumer(consumer.Status()) }) })
	return func() {
		cancel()
		tasks.Wait()
	}, nil
}

func (s *show) receive(_ context.Context, batch *merge.Batch) error {
	for _, record := range batch.Records {
		if err := s.count(record.Value, record.Late); err != nil {
			return err
		}
	}
	return nil
}

func (s *show) count(value []byte, late bool) error {
	n, err := strconv.Atoi(string(value))
	if err == nil {
		s.tally.deliver(n, late, time.Now())
	}
	return err
}

func (s *show) noteConsumer(status merge.Status) {
	s.update(func(now *scene) {
		now.lag = 0
		for _, c := range status.Clusters {
			now.readable[c.Name] = c.Reachable
			for _, p := range status.Partitions {
				now.lag += p.Lag[c.Name]
			}
		}
	})
}
