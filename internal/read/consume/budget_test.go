package consume_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/defaults"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// A replay is a member without a group that reads a backlog of many partitions. Cluster a sends them from the first
// on and b from the last, which is the worst for memory.
type replay struct {
	t      *testing.T
	now    lanes.Time
	sizes  consume.Sizes
	budget *consume.Budget
	all    []*replayed
	// logs are those of each partition.
	logs [2][]lanes.Record[struct{}]

	throttledAt           [2]lanes.Time
	turn                  int // in the handler
	sent, delivered, peak int
	// fair has the clusters send the partitions in rotation, from next.
	fair bool
	next [2]int
	// lateB has b answer its lookups only after a's lanes have started.
	lateB bool
	// slowB has b send one record at a time.
	slowB bool
	// live counts the records of a third writer, if there is one. It adds one to each log with each tenth of a second.
	live uint64
}

type replayed struct {
	shell
	*replay
	core    *consume.Partition[struct{}]
	ids     [2]uint64
	offsets [2]int64
	woken   bool
	stuck   bool // its handler never returns
	batch   int
}

func (p *replayed) GroupView(lanes.Time) ownership.GroupView {
	return ownership.GroupView{Assignment: ownership.Mine}
}

func (p *replayed) View(c int) consume.View {
	return consume.View{Identity: checkpoint.Identity{ClusterID: "ab"[c : c+1]}, Revision: 1, Reachable: true, Serves: true, ThrottledAt: p.throttledAt[c]}
}

func (p *replayed) Wake()                                { p.woken = true }
func (p *replayed) Finished() int                        { return p.batch }
func (p *replayed) Fail(err error)                       { p.t.Fatal(err) }
func (p *replayed) Fetch(c int, id uint64, offset int64) { p.ids[c], p.offsets[c] = id, offset }

// newReplay makes logs of two writers who take turns. Cluster a got all of the second writer's from a backlog.
func newReplay(t *testing.T, memory, partitions, records, size int, adjust ...func(*replay)) *replay {
	return newSizedReplay(t, consume.Divide(memory, 1), partitions, records, size, adjust...)
}

func newSizedReplay(t *testing.T, sizes consume.Sizes, partitions, records, size int, adjust ...func(*replay)) *replay {
	r := &replay{t: t, now: time.Hour, sizes: sizes}
	r.budget = consume.NewBudget(r.sizes, new(sync.Mutex))
	r.logs = [2][]lanes.Record[struct{}]{make([]lanes.Record[struct{}], records), make([]lanes.Record[struct{}], records)}
	for i := range records {
		record := lanes.Record[struct{}]{
			Stamp: stamp.Stamp{Producer: stamp.ID(1 + i%2), Epoch: 1, Run: 1, Seq: uint64(1 + i/2)},
			Time:  lanes.Time(1 + i), Fingerprint: uint64(i), Size: size,
		}
		for c, offset := range [2]int{i/2 + i%2*records/2, i} {
			record.Offset = int64(offset)
			r.logs[c][offset] = record
		}
	}
	for _, f := range adjust {
		f(r)
	}
	for number := range int32(partitions) {
		p := &replayed{replay: r, offsets: [2]int64{consume.StopFetching, consume.StopFetching}}
		merge := lanes.Config{Lanes: 2, GapTimeout: defaults.GapTimeout, OrderWait: defaults.OrderWait}
		p.core = consume.New[struct{}](consume.Config{Merge: merge, Budget: r.budget}, ownership.Partition{Number: number}, p, r.now)
		for round := range 6 {
			for c := range 2 {
				if c == 1 && r.lateB && round < 3 {
					continue
				}
				response := consume.NewResponse(consume.Commit{Offset: checkpoint.NoOffset})
				if view := p.View(c); p.core.Request(c, view, r.now).Lookup {
					commit := checkpoint.Commit{Identity: view.Identity, Offset: checkpoint.NoOffset}
					response.Lookup = &consume.Lookup{Commit: commit, Revision: 1, End: int64(len(r.logs[c]))}
				}
				p.core.Refreshed(c, response, consume.Refresh{Began: r.now}, r.now, r.now)
			}
			p.core.Step(r.now, time.Unix(1, 0))
		}
		r.all = append(r.all, p)
	}
	return r
}

// poll passes on about 256 KiB of one partition, if the budget lets it.
func (r *replay) poll(c int, idle bool) {
	handlers := consume.AllBusy
	if idle {
		handlers = consume.AllIdle
	}
	wait, debtors := r.budget.BeforePoll(c, handlers, r.now)
	if wait {
		r.throttledAt[c] = r.now
		return
	}
	for _, id := range debtors {
		r.all[id.Number].core.GiveBack(c, r.now)
	}
	log := r.logs[c]
	for i := range r.all {
		if r.fair {
			r.next[c]++
			i = r.next[c] % len(r.all)
		}
		p := r.all[[2]int{i, len(r.all) - 1 - i}[c]]
		if from := int(p.offsets[c]); from != consume.StopFetching && from < len(log) {
			to := min(from+1+(256<<10)/log[0].Size, len(log))
			if c == 1 && r.slowB {
				to = from + 1
			}
			p.offsets[c], r.sent = int64(to), r.sent+to-from
			p.core.Push(c, fetched{ID: p.ids[c], Records: log[from:to], End: int64(len(log)), AtEnd: to == len(log)}, r.now)
			r.peak = max(r.peak, r.budget.Used())
			return
		}
	}
}

// handle hands out the next batch, and reports whether there was one.
func (r *replay) handle() bool {
	for range r.all {
		r.turn = (r.turn + 1) % len(r.all)
		p := r.all[r.turn]
		if p.stuck || p.core.Merge().Buffered(0)+p.core.Merge().Buffered(1) == 0 {
			continue
		}
		batch, _ := p.core.Next(500, false, r.now)
		p.batch, r.delivered = len(batch), r.delivered+len(batch)
		if len(batch) > 0 {
			return true
		}
	}
	return false
}

// run goes on until so many records are delivered. The handler takes about so long for a batch.
func (r *replay) run(records int, handling time.Duration) {
	const tick = 10 * time.Millisecond
	random := rand.New(rand.NewPCG(1, 1))
	var busyUntil, reviewedAt lanes.Time
	for deadline := r.now + time.Hour; r.delivered < records; r.now += tick {
		if r.now > deadline {
			r.t.Fatalf("%d of %d records are delivered", r.delivered, records)
		}
		if r.live > 0 && r.now%(100*time.Millisecond) == 0 {
			r.writeLive()
		}
		if r.now >= busyUntil && r.handle() {
			busyUntil = r.now + handling
		}
		for range 4 {
			r.poll(random.IntN(2), r.now >= busyUntil)
		}
		review := r.now-reviewedAt > time.Second
		if review {
			reviewedAt = r.now
		}
		for _, p := range r.all {
			if p.woken && !p.stuck {
				p.woken = false
				p.core.Step(r.now, time.Unix(1, 0))
			} else if review {
				p.core.Update(r.now)
			}
		}
	}
}

func (r *replay) writeLive() {
	r.live++
	for c, log := range r.logs {
		r.logs[c] = append(log, lanes.Record[struct{}]{
			Stamp: stamp.Stamp{Producer: 3, Epoch: 1, Run: 1, Seq: r.live}, Offset: int64(len(log)),
			Time: time.Millisecond + lanes.Time(r.live), Fingerprint: r.live, Size: 200,
		})
	}
}

// wantWithin holds the records in memory to the budget, and a poll more for each cluster.
func (r *replay) wantWithin(poll int) {
	if limit := 2 * (r.sizes.Fetched + poll); r.peak > limit {
		r.t.Errorf("%d bytes were in memory, want at most %d", r.peak, limit)
	}
}

func (r *replay) counts() (n lanes.Counts) {
	for _, p := range r.all {
		n = n.Plus(p.core.Counts())
	}
	return n
}

func TestASlowReplayKeepsToTheBudgetAndToTheOrderAcrossWriters(t *testing.T) {
	const total = 240_000
	for _, partitions := range []int{12, 400, 2000} {
		r := newReplay(t, defaults.ConsumerMemory, partitions, total/partitions, 2000)
		r.run(total, 50*time.Millisecond)
		r.wantWithin(300 << 10)
		if n := r.counts(); n.Delivered != total || n.Overtaken != 0 || n.Gaps != 0 {
			t.Errorf("%d partitions: %+v", partitions, n)
		}
		if r.sent > 2*total*3/2 {
			t.Errorf("%d partitions: %d copies were fetched of %d records", partitions, r.sent, total)
		}
	}
}

// shortA leaves cluster a only the first few records of the second writer.
func shortA(records int) func(*replay) {
	return func(r *replay) {
		r.logs[0] = r.logs[0][len(r.logs[0])/2:][:records]
		for i := range r.logs[0] {
			r.logs[0][i].Offset = int64(i)
		}
	}
}

func TestAReplayKeepsTheOrderThoughAClusterTakesSecondsToGetRound(t *testing.T) {
	const partitions = 400
	for records, inA := range map[int]int{2: 1, 200: 100, 20_000: 1} {
		r := newReplay(t, defaults.ConsumerMemory, partitions, records, 200, shortA(inA))
		r.run(min(partitions*records, 200_000), 0)
		if n := r.counts(); n.Overtaken != 0 {
			t.Errorf("%d of %d records in a: %+v", inA, records, n)
		}
	}
}

func TestABacklogThatNeedsNoTurnIsNotFetchedAlone(t *testing.T) {
	for _, lateB := range []bool{false, true} {
		r := newReplay(t, defaults.ConsumerMemory, 40, 10_000, 2000, shortA(1), func(r *replay) { r.lateB = lateB })
		for number, p := range r.all {
			if p.offsets != [2]int64{} {
				t.Fatalf("b is late: %t; partition %d is fetched from %v", lateB, number, p.offsets)
			}
		}
		r.run(40_000, 50*time.Millisecond)
		r.wantWithin(300 << 10)
		if n := r.counts(); n.Overtaken != 0 || r.sent > 2*r.delivered {
			t.Errorf("b is late: %t; %d copies were fetched for %+v", lateB, r.sent, n)
		}
	}
}

func TestASlowClusterDoesNotHoldAReplayToItsPace(t *testing.T) {
	for partitions, records := range map[int]int{40: 3000, 240: 500} {
		r := newReplay(t, defaults.ConsumerMemory, partitions, records, 2000)
		r.fair, r.slowB = true, true
		began := r.now
		r.run(partitions*records, 0)
		if took := r.now - began; took > 30*time.Second { // b needs ten minutes
			t.Errorf("%d partitions took %v", partitions, took)
		}
	}
}

func TestLanesThatWaitForEachOtherMakeRoomAtOnce(t *testing.T) {
	r := newReplay(t, defaults.ConsumerMemory, 2, 40_000, 1000)
	for r.budget.HasRoom(0) || r.budget.HasRoom(1) {
		r.poll(0, false)
		r.poll(1, false)
	}
	if r.handle() {
		t.Fatal("the lanes have a partition in common")
	}
	for range 3 {
		r.now += 10 * time.Millisecond
		r.poll(0, true)
	}
	if !r.budget.HasRoom(0) {
		t.Error("the fetcher still waits")
	}
}

func TestStuckHandlersKeepNeitherRoomNorTurns(t *testing.T) {
	const partitions, stuck, records = 40, 20, 2000
	r := newReplay(t, 16<<20, partitions, records, 2000)
	for _, p := range r.all[:stuck] {
		p.stuck = true
	}
	r.run((partitions-stuck)*records, 0)
	for _, p := range r.all {
		p.stuck = false
	}
	r.run(partitions*records, 0)
	r.wantWithin(300 << 10)
	if n := r.counts(); n.Delivered != partitions*records || n.Gaps != 0 {
		t.Errorf("%+v", n)
	}
}

func TestRecordsLargerThanTheBudgetGetThroughOneAtATime(t *testing.T) {
	const size = 8 << 20
	r := newReplay(t, 4<<20, 10, 4, size)
	r.run(40, 5*time.Second)
	r.wantWithin(2 * size)
}

func TestEachPartitionOfADeepBacklogGetsATurn(t *testing.T) {
	const partitions, records = 30, 40_000
	r := newReplay(t, 64<<20, partitions, records, 2000)
	r.run(partitions*records*2/3, 50*time.Millisecond)
	for number, p := range r.all {
		if p.core.Counts().Delivered == 0 {
			t.Errorf("partition %d has delivered nothing", number)
		}
	}
}

// No batch is ever empty, since b has a few more live records each time.
func TestLiveTrafficInOneClusterDoesNotStarveTheOthersBacklog(t *testing.T) {
	const partitions, records = 12, 20_000
	r := newReplay(t, defaults.ConsumerMemory, partitions, records, 2000, func(r *replay) { r.logs[1] = r.logs[1][:3000] })
	r.writeLive()
	r.run(partitions*records*5/4, 100*time.Millisecond)
	for number, p := range r.all {
		if offset := p.core.Merge().Offset(0); offset < records {
			t.Errorf("partition %d has got to %d", number, offset)
		}
	}
	r.wantWithin(300 << 10)
}

func TestAPausedLaneIsNotBlamedForAFetchsError(t *testing.T) {
	r := newReplay(t, defaults.ConsumerMemory, 40, 10_000, 2000)
	waiting := r.all[len(r.all)-1].core
	if !waiting.Paused(0) || waiting.FetchFailed(0, errors.New("no leader"), r.now) || waiting.FetchErrors() != [2]error{} {
		t.Errorf("paused: %t, with %v", waiting.Paused(0), waiting.FetchErrors())
	}
}

func TestGenerousSettingsDoNotShrinkBatches(t *testing.T) {
	for name, sizes := range map[string]consume.Sizes{
		"all memory":                    consume.Divide(math.MaxInt, 1),
		"more handlers than partitions": consume.Divide(defaults.ConsumerMemory, 10_000),
	} {
		r := newSizedReplay(t, sizes, 1, 1000, 200)
		r.poll(0, true)
		r.poll(1, true)
		r.handle()
		if r.delivered != 500 {
			t.Errorf("%s: a batch has %d records", name, r.delivered)
		}
	}
}

func TestASlowHandlerCausesLittleRefetching(t *testing.T) {
	for _, partitions := range []int{6, 12} {
		r := newReplay(t, defaults.ConsumerMemory, partitions, 40_000, 1000)
		r.fair = true
		r.run(120_000, 3*time.Second)
		r.wantWithin(300 << 10)
		if n := r.counts(); r.sent > 2*r.delivered*5/4 || n.Overtaken != 0 {
			t.Errorf("%d partitions: %d copies were fetched for %+v", partitions, r.sent, n)
		}
	}
}
