package sim

import (
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
)

const gapTimeout = 5 * time.Second

// A partition is the consume.Shell of one of a member's partitions. It tells the judge what the core reads and seals.
type partition struct {
	*member
	id      ownership.Partition
	core    *consume.Partition[judge.Stamp]
	fetches [2]fetch
	evicted [2]int64 // the offset below which each lane has thrown records away

	judged   *judge.Tenure
	lookedUp [2]judge.Knowledge // what each cluster's commit covered at the last lookup
	covers   judge.Knowledge    // what the latest checkpoint does
	sealed   string             // that checkpoint, once it is on its way to a cluster

	serving, handling bool
	woken             bool
	erratic           bool // its handler fails now and then
	batch             []lanes.Delivery[judge.Stamp]
	before, finished  int           // of the batch: the records before the part that was last handed out, and those finished of that
	alarm             time.Duration // when a record's wait ends
	lease             *lease
}

func newPartition(m *member, id ownership.Partition) *partition {
	p := &partition{member: m, id: id, erratic: m.oneIn(4)}
	merge := lanes.Config{
		Lanes: len(m.sources), GapTimeout: gapTimeout, OrderWait: m.orderWait, DropLate: m.lateDrop, Unstamped: [2]bool{true, true},
		Pipelined: m.pipelined,
	}
	p.core = consume.New[judge.Stamp](consume.Config{Group: m.cfg, Merge: merge, Budget: m.budget}, id, p, m.now)
	return p
}

// work does what the partition's state asks for until it has to wait.
func (p *partition) work() {
	if p.pipelined {
		p.lend()
		return
	} else if p.handling {
		p.core.Update(p.now)
		return
	}
	state := p.step()
	for ; state == ownership.Revoking; state = p.step() {
		p.serving = false
		p.core.Release()
	}
	if state == ownership.Serving {
		p.serving = true
		p.serve()
	}
}

func (p *partition) step() ownership.State {
	if p.serving && !p.core.Owns() {
		p.reach(groupLost)
		return ownership.Revoking
	}
	changed := p.core.Step(p.now, p.wall())
	state, _ := p.core.State()
	if changed {
		p.trace("member %d, partition %d: %s", p.number, p.id.Number, [...]string{"idle", "waiting", "claiming", "confirming", "serving", "revoking", "releasing"}[state])
	}
	return state
}

func (p *partition) GroupView(now time.Duration) ownership.GroupView {
	return p.group.GroupView(p.id, now)
}
func (p *partition) Stopping() bool   { return p.leaving }
func (p *partition) Suspended() bool  { return false }
func (p *partition) Rebalanced() bool { return p.rebalanced }
func (p *partition) Width() int32     { return int32(p.partitions) }
func (p *partition) Finished() int    { return p.finished }
func (p *partition) Refresh(c int)    { p.sources[c].refresher.ring() }
func (p *partition) Commit(c int)     { p.sources[c].committer.ring() }
func (p *partition) Fail(err error)   { panic(err) }

// Wake matters for a turn, which another partition's work can grant. A handler's end is followed by work anyway.
func (p *partition) Wake() {
	if p.woken || p.handling {
		return
	}
	p.woken = true
	p.after(0, func() {
		p.work()
		p.woken = false
		p.fetchAll()
	})
}

func (p *partition) View(c int) consume.View {
	view := p.sources[c].view.of(p)
	view.ThrottledAt = p.sources[c].throttledAt
	return view
}

func (p *partition) Fetch(c int, number uint64, offset int64) {
	p.fetches[c] = fetch{number: number, on: offset != consume.StopFetching, offset: offset}
}

func (p *partition) Trimmed(c int, first, last int64) {
	p.trace("member %d, partition %d: retention took %d to %d of %s", p.number, p.id.Number, first, last, p.sources[c].cluster)
	p.reach(resumeTrimmed)
}

func (p *partition) Notify(e consume.Event, c int) {
	switch e {
	case consume.Resumed:
		p.resumed()
	case consume.TookIn:
		p.judged.Read(p.core.Resumption().Generation, p.lookedUp[c])
	case consume.Restarting:
		p.reach(resumeNews)
		p.judged.Restarted()
	case consume.Outbidding:
		p.reach(groupOutbid)
		p.sealed = ""
	case consume.WentBack:
		p.trace("member %d, partition %d: the log of %s went back", p.number, p.id.Number, p.sources[c].cluster)
		p.reach(resumeWentBack)
		p.judged.Placed(p.sources[c].cluster.index)
	case consume.Evicted:
		p.trace("member %d, partition %d: gives back records of %s", p.number, p.id.Number, p.sources[c].cluster)
		p.reach(memoryEvicted)
		p.evicted[c] = max(p.evicted[c], p.fetches[c].offset)
		p.judged.Crowded()
	case consume.Placed:
		p.evicted[c] = 0
		p.judged.Placed(p.sources[c].cluster.index)
		p.trace("member %d, partition %d: placed at %+v", p.number, p.id.Number, p.core.Resumption().Lanes[c])
	case consume.Checkpointed:
		p.covers, p.sealed = p.judged.Knowledge(), ""
	case consume.Dropping:
		p.countRules()
		p.before, p.finished, p.sealed = 0, 0, ""
	}
}

func (p *partition) resumed() {
	var read []judge.Knowledge
	var metadata []string
	for c := range p.sources {
		if v := p.core.Lookup(c); v != nil {
			read, metadata = append(read, p.lookedUp[c]), append(metadata, v.Metadata)
		}
	}
	from := p.core.Resumption()
	switch {
	case !from.Found:
		p.reach(resumeNone)
	case from.DecodeErrs != [2]error{}:
		p.reach(resumePlain)
	case len(slices.Compact(metadata)) == 1:
		p.reach(resumeOne)
	default:
		p.reach(resumeTwo)
	}
	p.judged = p.judge.Resumed(p.number, from.Generation, read...)
}

// countRules tallies the rules of a merge that is ending.
func (p *partition) countRules() {
	if merge := p.core.Merge(); merge != nil {
		for rule, times := range merge.Applied() {
			p.tally[ruleNames[rule]] += int(times)
		}
	}
}
