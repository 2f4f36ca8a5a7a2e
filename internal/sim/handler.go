package sim

import (
	"time"

	"github.com/dualkafka/dualkafka/internal/lanes"
	"github.com/dualkafka/dualkafka/internal/sim/judge"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// recordCost is what the merge charges for a record without a payload.
const recordCost = 256

func (p *partition) push(c int, records []lanes.Record[judge.Stamp], next, end int64) {
	side := &p.sides[c]
	side.fetched, side.atEnd, side.empty = next, next == end, side.empty && len(records) == 0
	if !side.atEnd {
		end = -1
	}
	p.merge.Push(c, records, end)
	p.attend()
}

// serve hands the application the next batch. It finishes some of it, and then the rest unless it is interrupted.
func (p *partition) serve() {
	if p.finished < p.size {
		return
	}
	for c := range p.sources {
		side := &p.sides[c]
		p.merge.SetHealth(c, lanes.Health{Lost: side.lostAt != 0, LostAt: side.lostAt, Throttled: p.now-side.throttledAt < time.Second})
	}
	deliveries, gaps := p.merge.Next(p.maxBatch, p.now)
	if p.size, p.finished = len(deliveries), 0; p.merge.Holding() {
		held, _ := p.merge.Backlog()
		p.judge.Bounded("the held records' memory", held*recordCost, len(p.sources)*(p.share+recordCost))
	}
	if p.size == 0 {
		return
	}
	var batch []judge.Record
	var reported []judge.Gap
	for _, d := range deliveries {
		batch = append(batch, judge.Record{Stamp: d.Payload, Late: d.Late})
	}
	for _, g := range gaps {
		reported = append(reported, judge.Gap{Stamp: nameOf(stamp.Stamp{Run: g.Run, Seq: g.First}, p.id.Number), Last: g.Last})
	}
	p.trace("member %d delivers %v, gaps %v", p.number, batch, reported)
	p.tenure.Handed(batch, reported)
	p.handling = true
	p.after(p.between(0, 8*time.Millisecond), func() {
		p.finish(p.random.IntN(p.size + 1))
		p.after(p.between(0, 8*time.Millisecond), func() {
			if p.seat.Owns() && !p.leaving || p.oneIn(2) {
				p.finish(p.size)
			}
			p.handling = false
			p.attend()
		})
	})
}

func (p *partition) finish(n int) {
	p.work, p.finished = p.work+n-p.finished, n
	p.tenure.Finished(n)
}
