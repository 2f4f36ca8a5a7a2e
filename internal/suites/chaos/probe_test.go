//go:build kafka

package chaos

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

const (
	probeTopic = "probe"
	// The sleeper naps without a break, and the other probes rest between their tries.
	nap, probeRest = 10 * time.Millisecond, 100 * time.Millisecond
	// noticeable is the least that counts as a stall.
	noticeable = 50 * time.Millisecond
)

// startProbes journals, until stop is called, whenever something plain takes long. None of it runs the library's code,
// or in its processes.
func (w *world) startProbes() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var probing sync.WaitGroup
	start := func(s stall, rest time.Duration, try func()) {
		probing.Go(func() {
			for ; ctx.Err() == nil; pause(ctx, rest) {
				began := now()
				try()
				s.Lasts = now() - began
				if s.Lasts > noticeable {
					w.journal.tell(event{At: began, Stall: &s})
				}
			}
		})
	}
	stop = func() {
		cancel()
		probing.Wait()
	}

	file, err := os.OpenFile(filepath.Join(w.dir, "probe"), os.O_WRONLY|os.O_CREATE|os.O_SYNC, 0o644)
	rig.Must(w.t, err)
	w.t.Cleanup(func() { rig.Must(w.t, file.Close()) })
	var producers [2]*kgo.Client
	for c, cluster := range w.clusters {
		rig.Must(w.t, cluster.CreateTopic(probeTopic, 1, nil))
		producers[c], err = kgo.NewClient(kgo.SeedBrokers(cluster.Addr()), kgo.DefaultProduceTopic(probeTopic),
			kgo.DisableIdempotentWrite(), kgo.ProducerLinger(0), kgo.MetadataMinAge(probeRest),
			kgo.RetryBackoffFn(func(int) time.Duration { return probeRest }))
		rig.Must(w.t, err)
		context.AfterFunc(ctx, producers[c].Close) // Nothing else ends a request to a frozen broker.
	}
	w.t.Cleanup(stop)

	start(stall{Of: sleep}, 0, func() { time.Sleep(nap) })
	start(stall{Of: syncedWrite}, probeRest, func() {
		if _, err := file.Write(make([]byte, valueSize)); err != nil {
			w.t.Error(err)
		}
	})
	for c, producer := range producers {
		start(stall{Of: roundTrip, Cluster: c}, probeRest, func() {
			for ctx.Err() == nil && producer.ProduceSync(ctx, kgo.SliceRecord(make([]byte, valueSize))).FirstErr() != nil {
				pause(ctx, probeRest)
			}
		})
	}
	return stop
}
