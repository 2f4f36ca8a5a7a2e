package dualwrite_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/store/control"
	"github.com/dualkafka/dualkafka/internal/store/directory"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// zeroBlock wipes some bytes in the middle of the fallback's largest table, and returns the way to put it back.
func (p *pair) zeroBlock() (restore func()) {
	tables, err := filepath.Glob(filepath.Join(p.dir, "fallback", "*.sst"))
	rig.Must(p.t, err)
	var path string
	var whole []byte
	for _, table := range tables {
		content, err := os.ReadFile(table)
		rig.Must(p.t, err)
		if len(content) > len(whole) {
			path, whole = table, content
		}
	}
	damaged := slices.Clone(whole)
	clear(damaged[len(damaged)/2:][:16])
	rig.Must(p.t, os.WriteFile(path, damaged, 0o600))
	return func() { rig.Must(p.t, os.WriteFile(path, whole, 0o600)) }
}

func (p *pair) held(addr string) (all []int) {
	for _, ns := range numbers(p.t, addr) {
		all = append(all, ns...)
	}
	slices.Sort(all)
	return all
}

func TestDamageHoldsUpNoOtherRecordAndIsKeptForASalvage(t *testing.T) {
	t.Parallel()
	const old = 3000
	for name, c := range map[string]struct{ routed, restored bool }{
		"stamped": {routed: true}, "unrouted": {}, "readable again": {routed: true, restored: true},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t, 1)
			first := 0
			if c.routed {
				w := p.open()
				w.write(0, 1)
				w.close()
				first = 1
			}
			p.killBoth()
			w := p.open()
			for n := first; n < old; n++ {
				m := message(n, 0)
				m.Value = make([]byte, 200) // Pebble's search for a flipped bit is quick only in a small block
				rig.Must(t, w.produce(t.Context(), n, m))
			}
			w.flush()
			w.close()
			p.open().close() // which deletes the logs, of which a salvage would make good the damage
			restore := p.zeroBlock()
			p.restartBoth()

			w = p.open()
			w.write(old, old+5)
			err := w.Drain(rig.Context(t))
			s := w.awaitNoBacklog()
			missing := old + 5 - len(p.held(p.a.Addr()))
			if !errors.Is(err, fallback.ErrDamaged) || !errors.Is(s.DiskErr, fallback.ErrDamaged) || s.OnlyOnDisk != uint64(missing) || missing > 400 {
				t.Fatalf("%d are missing; %v; %+v", missing, err, s)
			}
			got := p.held(p.b.Addr())
			if !slices.Equal(got[len(got)-5:], span(old, old+5)) {
				t.Fatalf("the new records did not arrive: %v", got[len(got)-5:])
			}
			p.wantInBoth(got)
			w.close()

			// The next run neither forgets the damage, nor writes over it, nor stamps anything a second time.
			p.killBoth()
			w = p.open()
			w.write(old+5, old+10)
			p.restartBoth()
			if s := w.awaitNoBacklog(); s.OnlyOnDisk != uint64(missing) || s.Clusters[cluster.A].Confirmed != 5 {
				t.Fatalf("%+v", s)
			}
			w.close()

			if c.restored {
				restore()
				missing = 0
			}
			report, err := fallback.Salvage(t.Context(), p.dir)
			rig.Must(t, err)
			s = p.open().awaitNoBacklog()
			if lost := old + 10 - len(p.held(p.b.Addr())); lost != missing || s.Lost != uint64(lost) || s.DiskErr != nil {
				t.Fatalf("%d are lost, want %d; %+v; %+v", lost, missing, report, s)
			}
		})
	}
}

func TestDrainAllWaitsForBothClusters(t *testing.T) {
	p := newPair(t, 2)
	w := p.oweB()
	rig.Must(t, w.Drain(rig.Context(t)))
	ended, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := w.DrainAll(ended); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	p.restartBoth()
	rig.Must(t, w.DrainAll(rig.Context(t)))
	p.wantInBoth(span(0, 100))
}

func TestRecordsLostWithTheirOnlyClusterAreCounted(t *testing.T) {
	t.Parallel()
	for _, strategy := range []dualwrite.Strategy{dualwrite.Drop, dualwrite.Block} {
		t.Run(strategy.String(), func(t *testing.T) {
			p := newPair(t, 1)
			p.b.Kill()
			use := func(o *dualwrite.Options) { o.Strategy = strategy }
			w := p.open(use)
			w.write(0, 30)
			w.close() // gives them up for b

			rig.Must(t, p.b.Restart()) // but no repair is run
			w = p.open(use)
			w.write(100, 101)
			w.awaitNoBacklog()
			p.b.Kill()
			w.write(30, 50)
			rig.Must(t, p.a.Replace())
			rig.Must(t, p.a.Fake().DeleteTopic(topic))
			w.await("a to be owed them again", func(s dualwrite.Status) bool { return s.Clusters[cluster.A].Backlog == 20 && s.Lost == 30 })
			w.send(50, 55, 20) // which are never acknowledged
			if err := w.closeWithin(0); err == nil || !strings.Contains(err.Error(), "20 acknowledged records are lost") {
				t.Fatal(err)
			}
			if s, err := directory.ReadStatus(t.Context(), p.dir); err != nil || s.Lost != 50 {
				t.Fatalf("%+v, %v", s, err)
			}
		})
	}
}

// amend plans a change, and then makes it.
func (p *pair) amend(a outbox.Amendment, want outbox.Effect) {
	p.t.Helper()
	for _, execute := range []bool{false, true} {
		if got, err := directory.Amend(rig.Context(p.t), p.dir, control.Amendment{Amendment: a, Execute: execute}, nil); got != want || err != nil {
			p.t.Fatalf("%+v, executed: %t: got %+v, %v; want %+v", a, execute, got, err, want)
		}
	}
}

// liveAndClosed runs a test twice. Its amend makes a change, with the writer running or stopped, and returns one that runs.
func liveAndClosed(t *testing.T, test func(p *pair, amend func(*writer, outbox.Amendment, outbox.Effect, ...func(*dualwrite.Options)) *writer)) {
	t.Parallel()
	for name, live := range map[string]bool{"live": true, "closed": false} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t, 3)
			test(p, func(w *writer, a outbox.Amendment, want outbox.Effect, adjust ...func(*dualwrite.Options)) *writer {
				if live {
					p.amend(a, want)
					return w
				}
				rig.Must(t, w.closeWithin(0))
				p.amend(a, want)
				return p.open(adjust...)
			})
		})
	}
}

// oweOld leaves the topic "old" with 100 records that only a has, and 2,000 behind them that no cluster has.
func (p *pair) oweOld() *writer {
	for _, c := range p.both() {
		rig.Must(p.t, c.Fake().CreateTopic("old", 2, nil))
	}
	p.b.Kill()
	w := p.open(func(o *dualwrite.Options) { o.MaxMemory = 64 << 10 })
	w.sendKeyed("old", 0, 100, 10)
	w.await("a to have them", func(s dualwrite.Status) bool { return s.Clusters[cluster.A].Backlog == 0 })
	p.a.Kill()
	w.sendKeyed("old", 100, 2100, 10)
	w.flush()
	return w
}

func TestMoveReaddressesOnlyWhatNoClusterHas(t *testing.T) {
	liveAndClosed(t, func(p *pair, amend func(*writer, outbox.Amendment, outbox.Effect, ...func(*dualwrite.Options)) *writer) {
		w := amend(p.oweOld(), outbox.Amendment{Action: outbox.Move, Topic: "old", To: topic}, outbox.Effect{InNoCluster: 2000, InOneCluster: 100})
		w.sendKeyed(topic, 2100, 2200, 10)
		p.restartBoth()
		w.awaitNoBacklog()
		for _, c := range p.both() {
			wantByKey(p.t, c.Addr(), "old", span(0, 100))
			wantByKey(p.t, c.Addr(), topic, span(100, 2200))
		}
	})
}

func TestDiscardDeletesOneTopicsBacklog(t *testing.T) {
	liveAndClosed(t, func(p *pair, amend func(*writer, outbox.Amendment, outbox.Effect, ...func(*dualwrite.Options)) *writer) {
		w := p.oweOld()
		w.write(3000, 3010)
		w = amend(w, outbox.Amendment{Action: outbox.Discard, Topic: "old"}, outbox.Effect{InNoCluster: 2000, InOneCluster: 100})
		p.restartBoth()
		if s := w.awaitNoBacklog(); s.GivenUp != 100 {
			p.t.Fatalf("%+v", s)
		}
		p.wantInBoth(span(3000, 3010))
		wantByKey(p.t, p.b.Addr(), "old", nil)
	})
}

func TestRetireNeverDropsAnOnlyCopy(t *testing.T) {
	liveAndClosed(t, func(p *pair, amend func(*writer, outbox.Amendment, outbox.Effect, ...func(*dualwrite.Options)) *writer) {
		p.withStrictTopic()
		w := p.oweOld()
		retire := outbox.Amendment{Action: outbox.Retire, Cluster: int(cluster.B)}
		if _, err := directory.Amend(p.t.Context(), p.dir, control.Amendment{Amendment: retire, Execute: true}, nil); err == nil {
			p.t.Fatal("a cluster that the writer uses was retired")
		}
		w.close()

		// a refuses one record, and takes another behind it.
		denial := p.a.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "old", Err: kerr.TopicAuthorizationFailed, Count: -1})
		rig.Must(p.t, p.a.Restart())
		w = p.open(oneCluster)
		rig.Must(p.t, errors.Join(w.sendStrict(2000), w.sendStrict(10)))
		w.await("a's word on both", func(s dualwrite.Status) bool { return s.Clusters[cluster.A].Confirmed == 1 })
		p.a.Kill()
		w.awaitState(cluster.A, dualwrite.Down)

		w = amend(w, retire, outbox.Effect{InNoCluster: 2001, InOneCluster: 101}, oneCluster)
		denial.Remove()
		rig.Must(p.t, p.a.Restart())
		if s := w.awaitNoBacklog(); len(s.Clusters) != 1 || s.GivenUp != 101 || s.DeadLetters != 1 {
			p.t.Fatalf("%+v", s)
		}
		wantByKey(p.t, p.a.Addr(), "old", span(0, 2100))
	})
}

func TestRetiringAMakesBTheOnlyCluster(t *testing.T) {
	p := newPair(t, 3)
	p.oweOld().close()
	p.amend(outbox.Amendment{Action: outbox.Retire, Cluster: int(cluster.A)}, outbox.Effect{InNoCluster: 2100})
	rig.Must(t, p.b.Restart())
	if s := p.open(oneCluster, func(o *dualwrite.Options) { o.A = cluster.At(p.b.Addr()) }).awaitNoBacklog(); len(s.Clusters) != 1 || s.Lost > 0 {
		t.Fatalf("%+v", s)
	}
	wantByKey(t, p.b.Addr(), "old", span(0, 2100))
}

func TestRetireDoesNotCountOnATopicThatIsMissing(t *testing.T) {
	p := newPair(t, 1)
	p.oweB().close()
	rig.Must(t, p.a.Fake().DeleteTopic(topic))
	w := p.open(oneCluster)
	w.awaitState(cluster.A, dualwrite.Healthy)
	retire := control.Amendment{Amendment: outbox.Amendment{Action: outbox.Retire, Cluster: int(cluster.B)}, Execute: true}
	rig.Await(t, func() error { _, err := directory.Amend(t.Context(), p.dir, retire, nil); return err })
	rig.Must(t, p.a.Fake().CreateTopic(topic, 1, nil))
	w.awaitNoBacklog()
	wantInOrder(t, p.a.Addr(), span(10, 100))
}
