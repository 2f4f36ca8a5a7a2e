package sim

import (
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/testkit/judge"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// serve hands the application the next batch.
func (p *partition) serve() {
	if !p.core.Ready(p.now) {
		return
	}
	if p.core.Retrying() {
		p.serveAgain()
		return
	}
	for _, s := range p.sources {
		if !p.budget.HasRoom(s.index) || p.core.Paused(s.index) {
			p.after(0, s.fetch) // this makes room
		}
	}
	p.noteCrowding()
	deliveries, gaps := p.core.Next(p.maxBatch, false, p.now)
	size, merge := len(deliveries), p.core.Merge()
	p.batch, p.before, p.finished = slices.Clone(deliveries), 0, 0
	p.judgeMemory()
	p.noteCrowding()
	if until := merge.WaitsUntil(); until != 0 && until != p.alarm {
		p.alarm = until
		p.after(until-p.now, p.work)
	}
	if size == 0 {
		return
	}
	p.check(p.core.Check())
	var batch []judge.Record
	var reported []judge.Gap
	for _, d := range deliveries {
		batch = append(batch, judge.Record{Stamp: d.Payload, Late: d.Late})
	}
	for _, g := range gaps {
		reported = append(reported, judge.Gap{Stamp: nameOf(stamp.Stamp{Run: g.Run, Seq: g.First}, p.id.Number), Last: g.Last})
	}
	p.trace("member %d delivers %v, gaps %v", p.number, batch, reported)
	if p.pipelined {
		p.handOn(batch, reported)
		return
	}
	p.judged.Handed(batch, reported)
	p.handle(size)
}

// handle finishes some of the records that were handed out, and then the rest unless it fails or is interrupted.
func (p *partition) handle(size int) {
	p.handling = true
	p.after(p.between(0, 8*time.Millisecond), func() {
		p.finish(p.random.IntN(size + 1))
		p.after(p.between(0, 8*time.Millisecond), func() {
			if p.failing {
				p.leave()
			} else if p.finished < size && p.erratic && p.oneIn(5) {
				p.fail()
			} else if p.core.Owns() && !p.leaving || p.oneIn(2) {
				p.finish(size)
			}
			p.handling = false
			p.work()
		})
	})
}

func (p *partition) finish(n int) {
	p.finished = n
	p.judged.Finished(p.before + n)
}
