package outbox_test

import (
	"cmp"
	"fmt"
	"time"

	"github.com/dualkafka/dualkafka/internal/write/outbox"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const spillAfter = time.Second

// A rig moves an Outbox by hand. Package sim has the models of disks and clusters, and runs it through faults.
type rig struct {
	cfg     outbox.Config
	box     *outbox.Outbox
	now     outbox.Time
	pending [2][]outbox.Send
}

func newRig(cfg outbox.Config) *rig {
	cfg.SpillAfter, cfg.MaxMemory, cfg.MaxRefusals = spillAfter, cmp.Or(cfg.MaxMemory, 8<<10), cmp.Or(cfg.MaxRefusals, 10_000)
	cfg.Stream = func(string, int32) func() stamp.Stamp {
		s := stamp.Stamp{Epoch: 1}
		return func() stamp.Stamp { s.Seq++; return s }
	}
	return &rig{cfg: cfg, box: outbox.New(cfg, outbox.Stored{}), now: time.Hour}
}

// append adds an entry to a topic's partition 0.
func (r *rig) append(topic string) bool {
	return r.box.Append(topic, outbox.Entry{At: r.now, Data: make([]byte, 4)}, 0) == outbox.None
}

func (r *rig) survey(c int) {
	r.box.Identify(c, fmt.Sprint("cluster ", c), r.now)
	r.box.SetReachable(c, true, r.now)
	for _, topic := range []string{"t", "u", "v", "w", "x", "y", "z"} {
		r.box.Answered(c, topic, outbox.Answer{Partitions: 1}, r.now, r.now)
	}
}

func (r *rig) send(c int) {
	r.pending[c] = append(r.pending[c], r.box.NextSends(c, new(outbox.SendBuffer), r.now)...)
	r.check()
}

func (r *rig) check() {
	if err := r.box.Check(); err != nil {
		panic(err)
	}
}

// confirm has a cluster confirm its oldest batch.
func (r *rig) confirm(c int) {
	send := r.pending[c][0]
	r.pending[c] = r.pending[c][1:]
	r.box.Confirmed(send.Ticket, 0, len(send.Entries), r.now)
	r.check()
}

// exchange has a cluster confirm all that it can be sent at once.
func (r *rig) exchange(c int) {
	for r.send(c); len(r.pending[c]) > 0; {
		r.confirm(c)
	}
}

// deliver returns how many receipts there were.
func (r *rig) deliver() int {
	n := len(r.box.TakeOutcomes(nil))
	r.box.Release(n)
	return n
}

// sync completes a commit, and forgets what was in it.
func (r *rig) sync() {
	r.box.Committed(r.box.NextCommit(1<<20, r.now), r.now)
	r.check()
}

func (r *rig) tick(d time.Duration) {
	r.now += d
	r.box.Tick(r.now)
	r.check()
	for c, rebuild := range r.box.Wakeups().Rebuild {
		if rebuild[outbox.Gapless] {
			r.pending[c] = nil
			r.box.Rewind(c, outbox.Gapless, r.now)
		}
	}
}
