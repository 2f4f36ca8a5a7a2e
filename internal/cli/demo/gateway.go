package demo

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/cli/gateway"
	"github.com/dualkafka/dualkafka/merge"
)

// With Options.Gateway, both ends are franz-go with its default settings. Each has a gateway in its process, as a sidecar would
// be in its pod, and knows nothing but that one's address.

func produceByGateway(ctx context.Context, w *dualwrite.Writer, opts dualwrite.Options, numbers io.Reader, post func(bulletin)) error {
	_, address, stop, err := gateway.Start(w, gateway.Options{Dir: opts.Dir, Merge: merge.Options{A: opts.A, B: opts.B, Logger: quiet}})
	if err != nil {
		return err
	}
	defer stop()
	client, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return err
	}
	defer client.Close()
	lines := bufio.NewScanner(numbers)
	for lines.Scan() {
		n, err := strconv.Atoi(lines.Text())
		if err != nil {
			return err
		}
		client.Produce(ctx, &kgo.Record{Topic: topic, Partition: int32(n % partitions), Value: slices.Clone(lines.Bytes())}, func(_ *kgo.Record, err error) {
			if err == nil {
				post(bulletin{Acknowledged: &n})
			}
		})
	}
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	return errors.Join(lines.Err(), client.Flush(ctx))
}

// startClient is startConsumer, through a gateway.
func (s *show) startClient() (stop func(), err error) {
	a, b, dir := cluster.At(s.addrs[cluster.A]), cluster.At(s.addrs[cluster.B]), filepath.Join(s.dir, "consumer")
	w, err := dualwrite.Open(dualwrite.Options{Dir: dir, A: a, B: b, Logger: quiet})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var tasks sync.WaitGroup
	stops := []func(){func() { _ = w.Close(ctx) }} // it has written nothing
	stop = func() {
		cancel()
		for _, stop := range slices.Backward(stops) {
			stop()
		}
		tasks.Wait()
	}
	_, address, stopGateway, err := gateway.Start(w, gateway.Options{
		Dir: dir, Merge: merge.Options{A: a, B: b, Logger: quiet}, HandoverTimeout: time.Millisecond,
		Opened: func(_ string, _ int, c *merge.Consumer) func() {
			watching, end := context.WithCancel(ctx)
			tasks.Go(func() { every(watching, statusInterval, func() { s.noteConsumer(c.Status()) }) })
			return end
		},
	})
	if err != nil {
		return stop, err
	}
	stops = append(stops, stopGateway)
	// With its context ended, the client closes without a last commit, which is of no use to anyone.
	client, err := kgo.NewClient(kgo.WithContext(ctx), kgo.SeedBrokers(address), kgo.ConsumeTopics(topic), kgo.ConsumerGroup("demo"))
	if err != nil {
		return stop, err
	}
	stops = append(stops, client.Close)
	tasks.Go(func() {
		for fetches := client.PollFetches(ctx); ctx.Err() == nil; fetches = client.PollFetches(ctx) {
			err := fetches.Err()
			for _, r := range fetches.Records() {
				late := slices.ContainsFunc(r.Headers, func(h kgo.RecordHeader) bool { return h.Key == gateway.LateHeader })
				err = errors.Join(err, s.count(r.Value, late))
			}
			if err != nil {
				s.fail(fmt.Errorf("the client has seen an error: %w", err))
			}
		}
	})
	return stop, nil
}
