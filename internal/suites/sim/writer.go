package sim

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/testkit/judge"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const (
	spillAfter = time.Second
	// diskPatience is how long a disk may fail before memory becomes the quota.
	diskPatience = 3 * time.Second
	// runBits is how much of a run's id is its number. The rest is chance.
	runBits = 16
	// checkEvery is how many steps lie between two checks of the outbox's invariants.
	checkEvery = 4
)

// A writer is one run of a directory. It follows package dualwrite.
type writer struct {
	process
	dir     *directory
	run     int
	box     *outbox.Outbox
	links   []*link
	spiller task
	steps   int

	waiting       int            // records that the application has yet to get in
	syncing       *outbox.Commit // under way
	retries       int            // dead letters that the operator has asked to have retried
	givenUp, lost uint64         // as the judge has been told

	closeBy            time.Duration // 0 until Close is called
	closing, abandoned bool
}

func (d *directory) open() {
	if d.writer != nil {
		return
	}
	d.epoch++
	d.lastRun = d.judge.Opened(judge.Writer{
		Directory: d.index, Ack: judge.Ack(d.cfg.Ack), Spills: d.cfg.Strategy.Spills(), Spools: d.cfg.Strategy == outbox.Spool,
		Timed: !d.clock.none,
	}, d.lastRun)
	d.trace("run %d opens directory %d, epoch %d: strategy %d, ack %d, memory %d", d.lastRun, d.index, d.epoch, d.cfg.Strategy, d.cfg.Ack, d.cfg.MaxMemory)
	w := &writer{process: process{world: d.world}, dir: d, run: d.lastRun, givenUp: d.meta.GivenUp, lost: d.meta.Lost}
	first := stamp.Stamp{Producer: d.producer, Epoch: d.epoch, Run: stamp.ID(d.random.Uint32())<<runBits | stamp.ID(w.run)}
	cfg, stored := d.cfg, d.stored()
	cfg.Stream = func(string, int32) func() stamp.Stamp {
		s := first
		return func() stamp.Stamp { s.Seq++; return s }
	}
	d.writer, w.box, w.spiller = w, outbox.New(cfg, stored), task{process: &w.process, work: w.spill}
	for _, q := range stored.Queues {
		w.box.SetAges(q.QueueID, func(pos uint64) outbox.Time { return cmp.Or(d.entries[slot{q.QueueID, pos}].At, d.now) })
	}
	w.box.AskKnownTopics(d.now)
	for _, c := range d.clusters {
		w.links = append(w.links, newLink(w, c))
	}
	w.every(50*time.Millisecond, w.tick)
}

// nameOf is how the judge knows a stamp.
func nameOf(s stamp.Stamp, partition int32) judge.Stamp {
	return judge.Stamp{Run: int(s.Run % (1 << runBits)), Partition: int(partition), Seq: s.Seq}
}

func (w *writer) tick() {
	if w.abandoned {
		return
	}
	w.box.Tick(w.now)
	if w.closeBy != 0 && !w.closing && (w.now > w.closeBy || w.box.Quiet(w.now)) {
		w.closing = true
		w.box.BeginClose(w.now)
	}
	w.produce()
	w.checkAge()
}

func (w *writer) produce() {
	for ; w.waiting > 0 && w.closeBy == 0; w.waiting-- {
		number, r := len(w.records), w.drawRecord()
		w.name(&r)
		e := outbox.Entry{Partition: outbox.AnyPartition, At: w.now, Data: make([]byte, r.size)}
		binary.BigEndian.PutUint32(e.Data, uint32(number))
		e.Data[4] = byte(r.named)
		if w.oneIn(4) {
			e.Partition = w.random.Int32N(int32(pick(&w.schedule, w.partitions, max(w.widest(), 1), max(w.widest(), 1))))
		}
		w.routed = 0
		why := w.box.Append(topic, e, outbox.Token(number))
		if why == outbox.NoRoom || why == outbox.Wait {
			break
		}
		if why != outbox.None {
			w.reach(refusedUnstamped)
			if !r.refusedBy[0] || !r.refusedBy[len(w.clusters)-1] {
				w.judge.Fail("P5", "run %d turns away a record that a cluster would take", w.run)
			}
			continue
		}
		w.accept(w.run, r)
		if r.hasID {
			w.judge.Named(number, r.named)
		}
		w.judge.Routed(number, int(w.routed))
		if e.Partition != outbox.AnyPartition {
			w.judge.Asks(number, int(e.Partition))
		}
		w.judge.Bounded("a writer's memory", w.box.Status(w.now).Memory, w.dir.cfg.MaxMemory)
	}
	w.react()
}

// react does the work that the last call of the outbox has made.
func (w *writer) react() {
	for wake := w.box.Wakeups(); wake != (outbox.Wakeups{}); wake = w.box.Wakeups() {
		if wake.Outcomes {
			w.settle()
		}
		if wake.Commit {
			w.spiller.ring()
		}
		for _, l := range w.links {
			l.wake(wake)
		}
	}
	w.steps++
	if w.steps%checkEvery == 0 {
		if err := w.box.Check(); err != nil {
			w.judge.Fail("invariant", "run %d: %v", w.run, err)
		}
	}
}

func (w *writer) settle() {
	outcomes := w.box.TakeOutcomes(nil)
	for _, out := range outcomes {
		if out.Token != outbox.NoToken {
			receipt := judge.Receipt{NoPlace: out.Rejected != outbox.None, InCluster: out.InCluster, OnDisk: out.OnDisk}
			receipt.Failed = out.Dead != nil || out.Abandoned || receipt.NoPlace
			w.trace("record %d has the receipt %+v", out.Token, receipt)
			w.judge.Settled(int(out.Token), receipt)
		}
	}
	w.box.Release(len(outcomes))
}

// tellCounts tells the judge of what was given up or lost, and returns the status.
func (w *writer) tellCounts() outbox.Status {
	s := w.box.Status(w.now)
	w.judge.GaveUp(w.run, int(s.GivenUp-w.givenUp))
	w.judge.CountedLost(w.run, int(s.Lost-w.lost))
	w.givenUp, w.lost = s.GivenUp, s.Lost
	return s
}

// checkAge requires the status never to make the records that are only on disk younger than they are.
func (w *writer) checkAge() {
	s := w.tellCounts()
	if s.OnlyOnDisk == 0 && s.OnlyOnDiskSince == 0 {
		return
	}
	wrong := s.OnlyOnDisk == 0 || s.OnlyOnDiskSince == 0
	for _, q := range w.box.Stored().Queues {
		e, stored := w.dir.entries[slot{q.QueueID, q.FirstOnlyOnDisk()}]
		wrong = wrong || stored && q.OnlyOnDisk() > 0 && q.Kind == outbox.Live && e.At < s.OnlyOnDiskSince
	}
	if wrong {
		w.judge.Fail("status", "run %d has %d records only on disk, and not since %v", w.run, s.OnlyOnDisk, s.OnlyOnDiskSince-dawn)
	}
}

func (w *writer) spill() {
	d := w.dir
	if w.retries > 0 && len(d.letters) > 0 && !w.closing {
		letter := d.letters[slices.Min(slices.Collect(maps.Keys(d.letters)))]
		if r := &w.records[numberOf(letter.Entry)]; r.code == codeInvalid {
			r.refusedBy = [2]bool{} // the operator has mended the cause
		}
		w.retries--
		w.box.Retry(letter)
		w.reach(faultRetry)
	}
	if span, ok := w.box.NextReadBack(); ok {
		w.box.ReadBack(span, d.read(span), w.now)
	}
	room := d.quota - d.used
	short := room <= 0 && w.box.WantsDisk(w.now)
	if short {
		w.reach(faultQuota)
	}
	if !w.abandoned {
		w.box.SetDiskUsable(!short || w.box.GiveUpDisk(w.now))
	}
	w.syncing = w.box.NextCommit(max(room, 0), w.now)
	switch {
	case w.syncing != nil:
		began := w.now
		w.after(w.between(time.Millisecond, 20*time.Millisecond), func() { w.sync(began, max(room, 0)) })
	case w.abandoned:
		w.end(false)
		return
	case w.closing:
		w.box.Abandon()
		w.abandoned = true
		w.spiller.rest(0)
	default:
		w.spiller.idle()
	}
	w.react()
}

func (w *writer) sync(began time.Duration, room int) {
	d := w.dir
	if w.now < d.failingUntil {
		w.box.SetDiskUsable(w.now-began < diskPatience)
		w.after(250*time.Millisecond, func() { w.sync(began, room) })
		return
	}
	before := d.used
	d.apply(w.syncing)
	deletes := func(u outbox.Update) bool { return !u.Old.Empty() && u.New.Low() > u.Old.Low() }
	if len(w.syncing.Removed) > 0 || slices.ContainsFunc(w.syncing.Updates, deletes) {
		room += d.cfg.MaxMemory // what moves on disk takes the entries before it along, whatever the quota
	}
	w.judge.Bounded("a directory's growth", d.used-before, room+largestRecord)
	w.box.Committed(w.syncing, w.now)
	w.syncing = nil
	w.spiller.rest(0)
	w.react()
}

func (w *writer) close() { w.closeBy = cmp.Or(w.closeBy, w.now+w.between(0, 2*time.Second)) }

// end stops the process, and has the next one start after a while.
func (w *writer) end(crashed bool) {
	w.trace("run %d ends, crashed: %t", w.run, crashed)
	if w.syncing != nil && w.now >= w.dir.failingUntil && w.oneIn(2) {
		w.dir.apply(w.syncing) // the sync was done, and had not returned
	}
	w.tellCounts()
	w.judge.Ended(w.run, crashed)
	w.dead, w.dir.writer = true, nil
	w.world.after(w.between(0, 3*time.Second), w.dir.open)
}

// drained reports whether nothing is left to send.
func (w *writer) drained() bool {
	s := w.box.Status(w.now)
	return w.closeBy == 0 && w.waiting == 0 && s.Memory == 0 && len(w.dir.states) == 0 && w.syncing == nil &&
		s.Clusters[0].Backlog+s.Clusters[1].Backlog == 0 && w.box.Drained(w.now) && w.box.Quiet(w.now)
}
