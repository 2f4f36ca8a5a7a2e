package merge

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/dualkafka/dualkafka/internal/checkpoint"
	"github.com/dualkafka/dualkafka/internal/client"
	"github.com/dualkafka/dualkafka/internal/lanes"
	"github.com/dualkafka/dualkafka/internal/ownership"
	"github.com/dualkafka/dualkafka/internal/problems"
)

// keepAlive is how often an idle partition's checkpoint is written anyway. Brokers expire offsets after 7 days.
const keepAlive = time.Hour

// sealed is a partition's latest checkpoint, ready for both clusters. It is never changed.
type sealed struct {
	whole, head checkpoint.Checkpoint
	overflow    []byte
	forgotten   int // the streams that fit in neither

	// What it was made from.
	steps, work uint64
	at          lanes.Time
}

// finished returns how much of the last batch is finished.
func (p *partition) finished() int {
	if p.batch == nil {
		return 0
	}
	return min(int(p.batch.done.Load()), p.batch.size)
}

// work counts the records that the application has finished, if that many of the last batch are.
func (p *partition) work(finished int) uint64 {
	work := p.past.Delivered + p.core.Counts().Delivered
	if p.batch != nil {
		work -= uint64(p.batch.size - finished)
	}
	return work
}

func (p *partition) snapshot(finished int) checkpoint.Checkpoint {
	cp := p.resume.Checkpoint
	cp.Lanes, cp.Streams = p.core.Snapshot(finished)
	return cp
}

func (p *partition) checkpointAfter(b *Batch) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.batch != b {
		return nil
	}
	cp := p.snapshot(b.size)
	cp.Version = checkpoint.Version{}
	text, _ := cp.Encode(math.MaxInt32)
	return []byte(text)
}

func (p *partition) seal() {
	now, steps, finished, releasing := p.c.clock.Now(), p.core.Steps(), p.finished(), p.seat.Releasing()
	s, work := &p.sealed, p.work(finished)
	if s.whole.Counter > 0 && s.steps == steps && s.work == work && s.whole.Released == releasing && now-s.at < keepAlive {
		return
	}
	p.resume.Counter++
	p.resume.Released = releasing
	*s = sealed{whole: p.snapshot(finished), steps: steps, work: work, at: now}
	s.head, s.overflow, s.forgotten = s.whole.Split()
}

// uncommitted returns the checkpoint that the cluster does not have yet, if it can be given it.
func (p *partition) uncommitted(s *source, view *view) (_ sealed, last checkpoint.Annex, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	side := &p.sides[s.name]
	if !p.seat.Takes(int(s.name)) || !side.placed || side.session != view.session || !view.reachable() {
		return sealed{}, last, false
	}
	p.seal()
	return p.sealed, side.annex, p.seat.Has(int(s.name)) != p.sealed.whole.Version
}

// A write is one partition's part of a commit.
type write struct {
	partition *partition
	version   checkpoint.Version
	annex     checkpoint.Annex
	work      uint64
	leftOut   int
}

func (s *source) commitUntil(ctx context.Context) {
	overflows := overflowWriter{source: s}
	defer overflows.close()
	for {
		select {
		case <-s.commitNow:
			s.commit(&overflows)
		case <-ctx.Done():
			return
		}
	}
}

func (s *source) commit(overflows *overflowWriter) {
	view := s.view()
	commits, writes := map[client.Partition]client.Commit{}, map[client.Partition]write{}
	for _, p := range s.c.known() {
		sealed, last, ok := p.uncommitted(s, view)
		if !ok {
			continue
		}
		cp, forgotten := sealed.head, sealed.forgotten
		if sealed.overflow != nil {
			if cp.Annex, ok = overflows.write(p.id, sealed.overflow, last); !ok {
				cp, forgotten = sealed.whole, 0
			}
		}
		metadata, leftOut := cp.Encode(checkpoint.MaxMetadata)
		commits[p.id] = client.Commit{Offset: cp.Lanes[s.name].Offset, Metadata: metadata}
		writes[p.id] = write{p, cp.Version, cp.Annex, sealed.work, forgotten + leftOut}
	}
	// The companion topic may have taken long enough for a partition to change hands.
	for id, w := range writes {
		if !w.partition.stillClaims(s, w.version) {
			delete(commits, id)
		}
	}
	if len(commits) == 0 {
		return
	}
	done, err := s.member.Get().Commit(commits)
	for _, id := range done {
		writes[id].partition.committed(s, writes[id])
	}
	if !client.Rebalancing(err) {
		s.note(&s.commitErr, "commit", err)
	}
}

func (p *partition) stillClaims(s *source, v checkpoint.Version) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.seat.Takes(int(s.name)) && p.resume.Claim == v.Claim && p.sides[s.name].session != 0
}

func (p *partition) committed(s *source, w write) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w.leftOut > 0 && p.leftOut == 0 {
		p.log().Warn("the checkpoint has no room for every writer; a restart may repeat some of their records", "cluster", s.name, "left_out", w.leftOut)
	}
	p.seat.Wrote(int(s.name), w.version, p.c.clock.Now())
	p.sides[s.name].annex, p.saved, p.leftOut = w.annex, max(p.saved, w.work), w.leftOut
	p.stir.RingIf(w.version.Released)
}

// releasing reports whether a cluster that answers is yet to take the release, and whether none has all the work.
func (p *partition) releasing() (pending, unsaved bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stand(p.c.clock.Now())
	if p.seat.Duty(p.c.clock.Now()) != ownership.Linger {
		return false, false
	}
	return p.seat.Access != [2]ownership.Access{ownership.Out, ownership.Out}, p.saved < p.work(p.finished())
}

// awaitReleases waits for each cluster that answers to take the last checkpoints, and never for a dead one.
func (c *Consumer) awaitReleases() error {
	var unsaved int
	for began, waiting := time.Now(), c.group != nil; waiting; time.Sleep(releasePoll) {
		waiting, unsaved = false, 0
		for _, p := range c.known() {
			pending, atRisk := p.releasing()
			patience := releasePatience
			if atRisk {
				// After an outage, a cluster admits its members again only when their old sessions have ended.
				unsaved, patience = unsaved+1, patience+c.group.Session
			}
			waiting = waiting || pending && time.Since(began) < patience
		}
	}
	if unsaved == 0 {
		return nil
	}
	var reasons problems.List
	for _, s := range c.sources {
		if err := s.problem(); err != nil {
			reasons.Addf("cluster %s: %w", s.name, err)
		} else {
			reasons.Addf("cluster %s: it did not answer in time", s.name)
		}
	}
	return fmt.Errorf("group %q, %d partitions: %w", c.opts.Group, unsaved, reasons.Wrap(ErrNotCommitted))
}
