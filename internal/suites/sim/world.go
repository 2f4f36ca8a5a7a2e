package sim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
)

const (
	// stormTime is how long records and faults keep coming.
	stormTime = 40 * time.Second
	// drainTime is how long after the last fault's end everything must have drained.
	drainTime              = 45 * time.Second
	watchInterval          = 250 * time.Millisecond
	maxWriters, maxMembers = 5, 4
)

// A world is one run.
type world struct {
	schedule
	judge  *judge.Judge
	tally  Tally
	story  io.Writer // nil unless the run is told
	broken error     // the first invariant that a core broke

	partitions, maxBatch    int
	sizes                   consume.Sizes
	static, eager, lateDrop bool
	swaps                   bool // some members have the clusters the other way round
	skews, retried          bool // the writers' clocks differ; some records are produced twice, with one id
	orderWait               time.Duration

	clusters    []*cluster
	directories []*directory
	members     []*member
	records     []record
	rules       rules
	routed      int32 // the partition of the record that is being offered, if it has one yet

	lastID  int
	pending int // the things that are to happen before the run can end
	stopped bool
}

// Run runs a seed, and returns the first broken promise. If story is not nil, it is told all that happens.
func Run(seed uint64, story io.Writer) (tally Tally, err error) {
	w := &world{schedule: schedule{random: rand.New(rand.NewPCG(seed, 0)), now: dawn}, tally: Tally{}, story: story}
	defer func() {
		if cause := recover(); cause != nil {
			w.trace("%s", debug.Stack())
			w.judge.Fail("P7", "panic: %v", cause)
		}
		tally = w.tally
		if w.judge.Breach() != nil {
			err = w.judge.Breach()
		} else {
			err = w.broken
		}
	}()
	w.build()
	w.planFaults()
	w.planLoad()
	for w.pending > 0 && w.judge.Breach() == nil {
		w.step()
	}
	w.drain()
	return w.tally, nil
}

func (w *world) build() {
	s := &w.schedule
	w.partitions, w.sizes, w.maxBatch = pick(s, 1, 2, 3, 4), pick(s, tight, ample, ample), pick(s, 3, 20, 500)
	w.sizes.IDs = w.partitions * maxIDs
	w.static, w.eager, w.lateDrop, w.swaps = w.oneIn(5), w.oneIn(5), w.oneIn(10), w.oneIn(4)
	terms := judge.Terms{Clusters: 2, Session: sessionTimeout, GapTimeout: gapTimeout, SpillAfter: spillAfter, LateDrop: w.lateDrop}
	w.skews, w.retried, w.orderWait = w.oneIn(10), w.oneIn(3), pick(s, 0, orderWait, orderWait, orderWait, orderWait, orderWait)
	terms.OrderWait, terms.Ordered, terms.RecallsAll = w.orderWait, w.orderWait > 0 && !w.skews, w.sizes.Fetched == ample.Fetched
	if w.oneIn(12) {
		terms.Clusters = 1
	}
	w.judge = judge.New(terms, func() time.Duration { return w.now - dawn }, func(n judge.Note) { w.reach(string(n)) })
	w.trace("%+v, %d partitions, memory %+v, batches of %d, static: %t, eager: %t", terms, w.partitions, w.sizes, w.maxBatch, w.static, w.eager)
	w.drawRules()
	width := pick(s, w.partitions, w.partitions, w.partitions, max(w.partitions/2, 1))
	for c := range terms.Clusters {
		w.clusters = append(w.clusters, newCluster(w, c, width))
	}
	for i := range pick(s, 2, 3) {
		w.addDirectory()
		w.later(w.between(0, 2*time.Second), w.directories[i].open)
	}
	for range pick(s, 2, 3) {
		w.later(w.between(0, pick(s, 10*time.Millisecond, 5*time.Second)), func() {
			if !w.stopped {
				w.join()
			}
		})
	}
}

// planLoad has the applications produce: mostly a record or two, and now and then a burst. Often one follows another
// so closely that only the faster cluster has the first.
func (w *world) planLoad() {
	var at time.Duration
	for range 200 {
		at += w.between(0, 20*time.Millisecond)
		if w.oneIn(2) {
			at = w.between(0, stormTime)
		}
		w.later(at, func() {
			if writer := pick(&w.schedule, w.directories...).writer; writer != nil {
				writer.waiting += 1 + w.random.IntN(pick(&w.schedule, 1, 2, 3, 3, 3, 3, 3, 20))
				writer.produce()
			}
		})
	}
}

// drain lets the run go on without faults until all is done.
func (w *world) drain() {
	for deadline := w.now + drainTime; w.judge.Breach() == nil; {
		if !slices.ContainsFunc(w.members, func(m *member) bool { return !m.leaving }) {
			w.join()
		}
		w.mendTopic()
		for next := w.now + 500*time.Millisecond; w.now < next && w.judge.Breach() == nil; {
			w.step()
		}
		if generations, left := w.undrained(); left == "" {
			w.judge.End(generations)
			break
		} else if w.now > deadline {
			w.judge.Fail("drain", "%v after the last fault, %s", drainTime, left)
		}
	}
	for len(w.members) > 0 {
		w.members[0].end()
	}
}

// undrained says what is left to do, if anything. Else it returns the generation of each partition's one owner.
func (w *world) undrained() (generations []uint64, left string) {
	for _, d := range w.directories {
		if d.writer == nil {
			return nil, fmt.Sprintf("directory %d is not open", d.index)
		}
		if !d.writer.drained() {
			if d.writer.box.Status(w.now).Memory == 0 { // receipts must never need a Drain
				d.writer.box.Ship()
			}
			left = fmt.Sprintf("run %d has not drained: %+v", d.lastRun, d.writer.box.Status(w.now))
		}
	}
	generations = make([]uint64, w.partitions)
	for p := range w.widest() {
		owners := slices.DeleteFunc(slices.Clone(w.members), func(m *member) bool { return !m.consumed[p].serving })
		if len(owners) != 1 {
			return nil, fmt.Sprintf("%d members serve partition %d", len(owners), p)
		}
		owner := owners[0].consumed[p]
		generations[p] = owner.core.Resumption().Generation
		for _, c := range w.clusters {
			if at, end := c.commits[p], c.logs[p].end(); at.offset != end || owner.sealed == "" || at.metadata != owner.sealed {
				return nil, fmt.Sprintf("cluster %s has partition %d committed at %d of %d, or not by its owner", c, p, at.offset, end)
			}
		}
	}
	return generations, left
}

// later is like after, for something that the run must not end without.
func (w *world) later(d time.Duration, do func()) {
	w.pending++
	w.after(d, func() {
		w.pending--
		do()
	})
}

// watch calls do a few times a second.
func (w *world) watch(do func()) { (&process{world: w}).every(watchInterval, do) }

func (w *world) nextID() int {
	w.lastID++
	return w.lastID
}

func (w *world) accept(run int, r record) {
	w.trace("run %d accepts record %d, refused by %v with code %d", run, len(w.records), r.refusedBy, r.code)
	w.records = append(w.records, r)
	w.judge.Accepted(run, r.refusedBy)
	w.reach(tallyRecords)
}

// check takes the result of a core's Check. The run goes on, since a promise that breaks in turn says more.
func (w *world) check(err error) {
	if err != nil && w.broken == nil {
		w.broken = fmt.Errorf("invariant, at %v: %w", w.now-dawn, err)
		w.trace("%v", w.broken)
	}
}

func (w *world) reach(name string) { w.tally[name]++ }

func (w *world) trace(format string, args ...any) {
	if w.story != nil {
		_, _ = fmt.Fprintf(w.story, "%9.4f %s\n", (w.now - dawn).Seconds(), fmt.Sprintf(format, args...))
	}
}
