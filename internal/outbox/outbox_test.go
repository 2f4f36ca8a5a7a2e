package outbox_test

import (
	"slices"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/outbox"
)

// A mix says which faults a run has besides outages and lost answers.
type mix struct{ crashes, refusals, quota bool }

func (w *world) step(m mix) {
	c := w.random.IntN(w.cfg.Clusters)
	room := 1 << 20
	if m.quota && w.random.IntN(2) == 0 {
		room = 0
	}
	switch n := w.random.IntN(1000); {
	case n < 300:
		refusedBy := [2]bool{}
		if m.refusals && n < 30 {
			refusedBy = [2]bool{n%3 != 0, n%3 != 1}
		}
		w.append([]string{"early", "late"}[min(len(w.records)/100, n%2)], refusedBy)
	case n < 450:
		w.send(c)
	case n < 700:
		w.land(c, n < 455)
	case n < 705:
		w.retry()
	case n < 850:
		w.disk(room)
	case n < 940:
		w.tick(time.Duration(w.random.IntN(200)) * time.Millisecond)
	case n < 975:
		w.survey(c)
	case n < 985:
		w.brokers[c].down = !w.brokers[c].down
	case n < 993 && m.quota:
		w.box.SetDiskUsable(w.box.GiveUpDisk(w.now) && n%2 == 0)
	case n >= 998 && m.crashes:
		w.open()
	case n == 997 && (m.crashes || w.cfg.Strategy.Spills()):
		w.close(room)
	}
	w.deliver()
	w.checkAge()
}

// heal ends the faults, and requires the outbox to empty by itself.
func (w *world) heal() outbox.Status {
	w.brokers[0].down, w.brokers[1].down = false, false
	w.box.SetDiskUsable(true)
	for range 10_000 {
		w.tick(20 * time.Millisecond)
		if w.box.Status(w.now).Memory == 0 { // receipts must never need a Drain
			w.box.Ship()
		}
		for c := range w.cfg.Clusters {
			w.survey(c)
			w.send(c)
			for len(w.brokers[c].pending) > 0 {
				w.land(c, false)
				w.deliver()
			}
		}
		w.disk(1 << 20)
		w.deliver()
		if s := w.box.Status(w.now); s.Memory == 0 && len(w.states) == 0 && w.commit == nil && s.Clusters[0].Backlog+s.Clusters[1].Backlog == 0 {
			require(w.box.Drained(w.now) && w.box.Quiet(w.now) && s.OnlyOnDisk == 0, "empty, but not drained")
			return s
		}
	}
	require(false, "it never drained: %+v", w.box.Status(w.now))
	return outbox.Status{}
}

func (w *world) judge(m mix, s outbox.Status) {
	w.checkCopies()
	var short uint64
	for n, r := range w.records {
		require(r.settled || r.epoch < w.epoch, "%d has no receipt", n)
		for c := range w.cfg.Clusters {
			if r.acknowledged && !r.in[c] && !r.refusedBy[c] {
				short++
			}
		}
	}
	require(m.crashes || short <= s.GivenUp, "%d copies are missing, and only %d were counted as given up", short, s.GivenUp)
	require(s.GivenUp == 0 || m.quota || !w.cfg.Strategy.Spills(), "%d given up with room on disk", s.GivenUp)
	require(s.Spilled == 0 || w.cfg.Strategy.Spills() || w.retries > 0, "%d spilled", s.Spilled)
	if m.crashes && m.quota {
		return // a crash can undo a giving up, and the hole that it made is then filled after all
	}
	for _, b := range w.brokers {
		for name, log := range b.log {
			require(slices.IsSorted(log), "%s is out of order: %v", name, log)
		}
	}
}

func TestPromisesHoldUnderRandomFaults(t *testing.T) {
	var reached struct{ spilled, givenUp, dead, retries uint64 }
	for seed := range uint64(720) {
		cfg := outbox.Config{Strategy: outbox.Strategy(seed % 5), Ack: outbox.Ack(seed % 3), Clusters: min(int(seed%7)+1, 2)}
		if cfg.Ack == outbox.AckAll && !cfg.Strategy.Spills() {
			continue
		}
		m := mix{crashes: seed&1 != 0, refusals: seed&2 != 0, quota: seed&4 != 0}
		func() {
			defer func() {
				if broken := recover(); broken != nil {
					t.Fatalf("seed %d, %+v, %+v: %v", seed, cfg, m, broken)
				}
			}()
			w := newWorld(seed, cfg)
			for range 1200 {
				w.step(m)
			}
			s := w.heal()
			w.judge(m, s)
			reached.retries += uint64(w.retries)
			reached.spilled, reached.givenUp, reached.dead = reached.spilled+s.Spilled, reached.givenUp+s.GivenUp, reached.dead+s.DeadLetters
		}()
	}
	if reached.spilled == 0 || reached.givenUp == 0 || reached.dead == 0 || reached.retries == 0 {
		t.Fatalf("the faults did not reach everything: %+v", reached)
	}
}
