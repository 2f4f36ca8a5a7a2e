package merge

import (
	"context"
	"fmt"
	"time"

	"github.com/dualkafka/dualkafka/internal/checkpoint"
	"github.com/dualkafka/dualkafka/internal/client"
	"github.com/dualkafka/dualkafka/internal/lanes"
	"github.com/dualkafka/dualkafka/internal/problems"
)

const (
	// keepAlive is how often an idle partition's checkpoint is written anyway. Brokers expire offsets after 7 days.
	keepAlive = time.Hour
	// lastCommitPatience bounds the wait of a clean stop for a cluster that answers surveys but not commits.
	lastCommitPatience = 10 * time.Second
	lastCommitRetry    = 20 * time.Millisecond
)

// sealed is a partition's latest checkpoint, ready for both clusters.
type sealed struct {
	counter  uint64
	metadata string
	offsets  [2]int64
	// forgotten counts the streams that did not fit.
	forgotten int

	// What it was made from.
	steps    uint64
	finished int
	at       lanes.Time
}

// finished returns how much of the last batch is finished.
func (p *partition) finished() int {
	if p.batch == nil {
		return 0
	}
	return int(p.batch.done.Load())
}

// snapshot returns what is finished so far. A lane that is not being read keeps the place that it had.
func (p *partition) snapshot() checkpoint.Checkpoint {
	cp := p.resume.Checkpoint
	var positions [2]checkpoint.Position
	positions, cp.Streams = p.core.Snapshot(p.finished())
	for c, side := range p.sides {
		if side.placed {
			cp.Lanes[c].Position = positions[c]
		}
	}
	return cp
}

func (p *partition) seal() {
	now, steps, finished := p.c.clock.Now(), p.core.Steps(), p.finished()
	if s := p.sealed; s.counter > 0 && s.steps == steps && s.finished == finished && now-s.at < keepAlive {
		return
	}
	p.resume.Counter++
	cp := p.snapshot()
	metadata, forgotten := cp.Encode(checkpoint.MaxMetadata)
	if forgotten > 0 && p.sealed.forgotten == 0 {
		p.log().Warn("the checkpoint has no room for every writer; a restart may repeat some of their records", "left_out", forgotten)
	}
	p.sealed = sealed{cp.Counter, metadata, [2]int64{cp.Lanes[0].Offset, cp.Lanes[1].Offset}, forgotten, steps, finished, now}
}

// uncommitted returns the checkpoint that the cluster does not have yet, if it can be given it.
func (p *partition) uncommitted(s *source, view *view) (_ sealed, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	side := &p.sides[s.name]
	if !side.placed || side.session != view.session || !view.reachable() {
		return sealed{}, false
	}
	p.seal()
	return p.sealed, side.committed != p.sealed.counter
}

func (s *source) commitUntil(ctx context.Context) {
	for s.commitNow.Wait(ctx, s.c.opts.CommitInterval) {
		view := s.view()
		commits := map[client.Partition]client.Commit{}
		taken := map[client.Partition]func(){}
		for _, p := range s.c.served() {
			if cp, ok := p.uncommitted(s, view); ok {
				commits[p.id] = client.Commit{Offset: cp.offsets[s.name], Metadata: cp.metadata}
				taken[p.id] = func() { p.committed(s, cp) }
			}
		}
		if len(commits) == 0 {
			continue
		}
		done, err := s.group.Commit(commits)
		for _, id := range done {
			taken[id]()
		}
		s.note(&s.commitErr, "commit", err)
	}
}

func (p *partition) committed(s *source, cp sealed) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sides[s.name].committed = cp.counter
}

// lastCommit reports whether some cluster has the partition's last checkpoint, and whether one that answers does not.
func (p *partition) lastCommit() (safe, pending bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.core == nil {
		return true, false
	}
	p.seal()
	for _, s := range p.c.sources {
		side, view := &p.sides[s.name], s.view()
		if v := side.visit; v != nil && side.placed && v.Identity == p.resume.Lanes[s.name].Identity && !p.hasNews(s, v) {
			side.session, side.visit = v.session, nil // it came back just now
		}
		has := side.committed == p.sealed.counter
		safe = safe || has
		pending = pending || !has && side.placed && side.visit == nil && view.serves(p.id)
	}
	return safe || p.past.Plus(p.core.Counts()).Delivered == 0, pending
}

// hasNews reports whether the commit that a visit found must not be overwritten.
func (p *partition) hasNews(s *source, v *visit) bool {
	trial := checkpoint.Resumption{Checkpoint: p.snapshot(), Found: p.resume.Found}
	news, err := trial.Rejoin(int(s.name), v.Commit, p.began, time.Now())
	return news || err != nil
}

// commitLast waits for each cluster that answers to take the last checkpoints, and never for a dead one.
func (c *Consumer) commitLast() error {
	if c.opts.Group == "" {
		return nil
	}
	var unsafe int
	for deadline := time.Now().Add(lastCommitPatience); ; time.Sleep(lastCommitRetry) {
		waiting := false
		unsafe = 0
		for _, p := range c.served() {
			safe, pending := p.lastCommit()
			if waiting = waiting || pending; !safe {
				unsafe++
			}
		}
		if !waiting || time.Now().After(deadline) {
			break
		}
		for _, s := range c.sources {
			s.commitNow.Ring()
		}
	}
	if unsafe == 0 {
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
	return fmt.Errorf("group %q, %d partitions: %w", c.opts.Group, unsafe, reasons.Wrap(ErrNotCommitted))
}
