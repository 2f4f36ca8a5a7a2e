package sim

import (
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
)

// fail has the handler fail on the records that it has not finished. One that was alone is retried or skipped. The judge
// takes all that for a slow handler, which a skipped record with an id is not: that may be delivered again.
func (p *partition) fail() {
	attempts := p.core.Failed()
	p.before, p.finished = p.before+p.finished, 0
	if attempts == 0 {
		return
	}
	if p.batch[p.before].ID == (lanes.ID{}) && p.oneIn(2) {
		p.reach(handlerSkipped)
		p.core.Skip()
		p.before++
		p.finish(0)
		return
	}
	p.reach(handlerRetried)
	pause := p.between(0, 50*time.Millisecond)
	if p.oneIn(10) {
		pause = p.between(0, 3*time.Second) // long enough for a cluster or a member to come or go
	}
	p.core.Retry(p.now + pause)
	p.after(pause, p.work)
}

// serveAgain hands the application the next part of a batch that failed.
func (p *partition) serveAgain() {
	part, _ := p.core.Next(p.maxBatch, false, p.now)
	p.before, p.finished = p.before+p.finished, 0
	rest := p.batch[p.before:]
	same := func(a, b lanes.Delivery[judge.Stamp]) bool { return a.Payload == b.Payload }
	if len(part) == 0 || !slices.EqualFunc(part, rest[:min(len(part), len(rest))], same) {
		p.judge.Fail("P1", "member %d is handed %d records again that are not the first unfinished ones", p.number, len(part))
		return
	}
	p.handle(len(part))
}
