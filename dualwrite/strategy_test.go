package dualwrite_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// An outage is a writer whose clusters have all gone, after taking records 0 to 9.
type outage struct {
	*pair
	w                         *writer
	adjust                    func(*dualwrite.Options)
	addrs                     []string
	spilled, dropped, givenUp atomic.Uint64
}

func eachOutage(t *testing.T, strategy dualwrite.Strategy, test func(*testing.T, *outage)) {
	t.Parallel()
	for _, clusters := range []string{"one cluster", "two clusters"} {
		t.Run(clusters, func(t *testing.T) {
			o := &outage{pair: newPair(t, 1)}
			o.addrs = []string{o.a.Addr(), o.b.Addr()}
			o.adjust = func(opts *dualwrite.Options) {
				opts.Strategy, opts.MaxMemory, opts.SpillAfter = strategy, 64<<10, time.Minute
				opts.Events.Spilled = func(n uint64) { o.spilled.Add(n) }
				opts.Events.Dropped = func(n uint64) { o.dropped.Add(n) }
				opts.Events.GivenUp = func(n uint64) { o.givenUp.Add(n) }
				if clusters == "one cluster" {
					opts.B, o.addrs = cluster.Config{}, o.addrs[:1]
				}
			}
			o.w = o.open(o.adjust)
			o.w.write(0, 10)
			o.w.awaitNoBacklog()
			o.killBoth()
			o.awaitAll(dualwrite.Down)
			test(t, o)
		})
	}
}

func (o *outage) awaitAll(state dualwrite.State) {
	o.t.Helper()
	for c := range o.addrs {
		o.w.awaitState(cluster.Name(c), state)
	}
}

func (o *outage) wantEverywhere(want []int) {
	o.t.Helper()
	for _, addr := range o.addrs {
		if got := numbers(o.t, addr)[0]; !slices.Equal(got, want) {
			o.t.Fatalf("got %v, want %v", got, want)
		}
	}
}

// fill produces from record 10 on until one is turned away, and returns that one's number.
func (o *outage) fill(ctx context.Context) (n int, err error) {
	for n = 10; n < 1000; n++ {
		if err := o.w.produce(ctx, n, message(n, 1000)); err != nil {
			return n, err
		}
	}
	return n, nil
}

func TestDropRefusesAtOnceWhenMemoryIsFull(t *testing.T) {
	eachOutage(t, dualwrite.Drop, func(t *testing.T, o *outage) {
		ctx := rig.Context(t)
		n, err := o.fill(ctx)
		if !errors.Is(err, dualwrite.ErrFull) || ctx.Err() != nil || n < 40 {
			t.Fatalf("record %d: %v", n, err)
		}
		o.w.await("the drop counted and told", func(s dualwrite.Status) bool { return s.Dropped == 1 && o.dropped.Load() == 1 && s.Spilled == 0 })
		o.restartBoth()
		o.w.awaitNoBacklog()
		o.w.write(n+1, n+2)
		o.w.awaitNoBacklog()
		o.wantEverywhere(span(0, n+2, n))

		o.killBoth()
		o.w.send(n+2, n+3, 1)
		rig.Must(t, o.w.closeWithin(100*time.Millisecond))
		if _, _, err := o.w.result(n + 2); !errors.Is(err, dualwrite.ErrClosed) || o.w.Status().Spilled > 0 {
			t.Fatalf("at Close: %v", err)
		}
		if err := o.w.Drain(ctx); !errors.Is(err, dualwrite.ErrClosed) {
			t.Fatalf("Drain of a record that Close dropped: %v", err)
		}
	})
}

func TestBlockWaitsWhenMemoryIsFull(t *testing.T) {
	eachOutage(t, dualwrite.Block, func(t *testing.T, o *outage) {
		short, cancel := context.WithCancel(t.Context())
		go func() {
			for o.w.Status().MemoryBytes < 62<<10 && t.Context().Err() == nil {
				time.Sleep(time.Millisecond)
			}
			time.AfterFunc(100*time.Millisecond, cancel)
		}()
		n, err := o.fill(short)
		if !errors.Is(err, context.Canceled) || o.w.Status().Pending != uint64(n-10) {
			t.Fatalf("record %d: %v", n, err)
		}
		o.restartBoth()
		o.awaitAll(dualwrite.Healthy)
		o.w.send(n, 1000, 1000)
		if s := o.w.awaitNoBacklog(); s.Spilled+s.Dropped > 0 {
			t.Fatalf("%+v", s)
		}
		o.wantEverywhere(span(0, 1000))
	})
}

func TestJournalSyncsEvenHealthyRecordsFirst(t *testing.T) {
	eachOutage(t, dualwrite.Journal, func(t *testing.T, o *outage) {
		o.w.write(10, 500)
		o.restartBoth()
		o.awaitAll(dualwrite.Healthy)
		o.w.write(500, 600)
		o.w.wantReceipts(0, 600, "the fallback", onlyInFallback)
		o.w.awaitNoBacklog()
		o.wantEverywhere(span(0, 600))
	})
}

func TestBreakerDivertsToDiskAndReplaysInOrder(t *testing.T) {
	eachOutage(t, dualwrite.Breaker, func(t *testing.T, o *outage) {
		o.w.write(10, 11) // long before SpillAfter
		o.w.write(11, 500)
		o.w.wantReceipts(10, 500, "the fallback", onlyInFallback)
		o.restartBoth()
		o.w.awaitNoBacklog()
		o.awaitAll(dualwrite.Healthy)
		o.w.write(500, 510)
		o.w.awaitNoBacklog()
		o.w.await("just the outage's records spilled", func(s dualwrite.Status) bool { return s.Spilled == 490 && o.spilled.Load() == 490 })
		o.wantEverywhere(span(0, 510))
	})
}

func TestSpoolSendsNewRecordsFirstAndTheRestOnDrain(t *testing.T) {
	eachOutage(t, dualwrite.Spool, func(t *testing.T, o *outage) {
		o.w.write(10, 500)
		o.w.wantReceipts(10, 500, "the fallback", onlyInFallback)
		o.w.close()
		o.restartBoth()
		o.w = o.open(o.adjust)
		o.awaitAll(dualwrite.Healthy)
		o.w.write(500, 510)
		o.w.await("only what was set aside left", func(s dualwrite.Status) bool {
			return !slices.ContainsFunc(s.Clusters, func(c dualwrite.ClusterStatus) bool { return c.Backlog != 490 || c.SetAside != 490 })
		})
		o.wantEverywhere(slices.Concat(span(0, 10), span(500, 510)))
		rig.Must(t, o.w.Drain(rig.Context(t)))
		o.w.awaitNoBacklog()
		o.wantEverywhere(slices.Concat(span(0, 10), span(500, 510), span(10, 500)))
	})
}

func TestWithoutADiskADeadClusterDoesNotStopTheOther(t *testing.T) {
	t.Parallel()
	for _, strategy := range []dualwrite.Strategy{dualwrite.Drop, dualwrite.Block} {
		t.Run(strategy.String(), func(t *testing.T) {
			p := newPair(t, 2)
			p.b.Kill()
			w := p.open(func(o *dualwrite.Options) { o.Strategy, o.MaxMemory = strategy, 64<<10 })
			for n := 0; n < 2000; n += 50 {
				w.write(n, n+50)
			}
			p.restartBoth()
			s := w.awaitNoBacklog()
			wantInOrder(t, p.a.Addr(), span(0, 2000))
			inB := numbers(t, p.b.Addr())
			if s.GivenUp == 0 || int(s.GivenUp)+len(inB[0])+len(inB[1]) != 2000 {
				t.Fatalf("b has %d and %d; %+v", len(inB[0]), len(inB[1]), s)
			}
		})
	}
}
