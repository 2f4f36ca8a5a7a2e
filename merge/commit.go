package merge

import (
	"context"
	"fmt"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/consume"
)

// A committer writes one cluster's commits.
type committer struct {
	*source
	overflows overflowWriter
	// room is how much metadata the cluster is thought to allow, since the view had that revision.
	room     int
	revision uint64
	// A cluster that allows no checkpoint at all is tried again, ever more rarely: its brokers may be restarted one by one.
	retry <-chan time.Time
	pause time.Duration
}

// gatherTime lets partitions that are claimed together share a commit. The later ones would wait a round trip for the next.
const gatherTime = 5 * time.Millisecond

const leastDenialPause, mostDenialPause = 5 * time.Second, 5 * time.Minute

func (s *source) commitUntil(ctx context.Context) {
	c := &committer{source: s, overflows: overflowWriter{source: s}}
	defer c.overflows.close()
	for {
		select {
		case <-s.commitNow:
			time.Sleep(gatherTime)
			c.commit()
		case <-c.retry:
			c.room = checkpoint.MaxMetadata
			c.relent(&c.denials.commit)
		case <-ctx.Done():
			return
		}
	}
}

func (c *committer) commit() {
	view := c.view()
	if view.revision != c.revision {
		c.room, c.revision = checkpoint.MaxMetadata, view.revision
	}
	fitted := map[*partition]*consume.Fitted{}
	for p, draft := range c.drafts(view) {
		fitted[p] = draft.Fit(c.room)
	}
	c.overflows.store(fitted)
	writes := map[*partition]consume.Write{}
	for p, f := range fitted {
		writes[p] = f.Encode()
	}
	// The companion topic may have taken long enough for a partition to change hands.
	commits, partitions := map[client.Partition]client.Commit{}, map[client.Partition]*partition{}
	for p, w := range writes {
		if locked(&p.mu, func() bool { return p.core.StillClaims(w) }) {
			commits[p.id], partitions[p.id] = client.Commit(w.Commit), p
		}
	}
	if len(commits) == 0 {
		return
	}
	done, err := c.member.Get().Commit(commits)
	for _, id := range done {
		p := partitions[id]
		if w := writes[p]; locked(&p.mu, func() bool { return p.core.Wrote(w, c.c.clock.Now()) }) {
			p.log().Warn("the checkpoint has no room for every writer; a restart may repeat some of their records", "cluster", c.name, "left_out", w.LeftOut)
		}
		delete(commits, id)
	}
	if client.TooLarge(err) {
		c.shrink(commits, err)
	} else if !client.Rebalancing(err) {
		c.note(&c.commitErr, "commit", err)
	}
}

// drafts returns the checkpoints that the cluster does not have yet.
func (c *committer) drafts(view *view) map[*partition]consume.Draft {
	c.applying.Lock()
	defer c.applying.Unlock()
	drafts := map[*partition]consume.Draft{}
	for _, p := range c.c.known() {
		p.mu.Lock()
		if draft, ok := p.core.Uncommitted(int(c.name), view.of(p.id), c.c.clock.Now()); ok {
			drafts[p] = draft
		}
		p.mu.Unlock()
	}
	return drafts
}

// shrink has refused commits tried again, smaller. A broker does not say what its limit is.
func (c *committer) shrink(refused map[client.Partition]client.Commit, err error) {
	var largest int
	for _, commit := range refused {
		largest = max(largest, len(commit.Metadata))
	}
	if largest > c.room {
		c.deny(&c.denials.commit, fmt.Errorf("%w; offset.metadata.max.bytes must be at least %d", err, largest))
		c.pause = min(max(2*c.pause, leastDenialPause), mostDenialPause)
		c.retry = time.After(c.pause)
		return
	}
	c.log.Info("the cluster allows less commit metadata; making checkpoints smaller", "refused_bytes", largest)
	c.room = largest * 3 / 4
	c.commitNow.Ring()
}

// awaitReleases waits for each cluster that answers to take the last checkpoints, and never for a dead one.
func (c *Consumer) awaitReleases() error {
	var unsaved int
	for began, waiting := time.Now(), c.group != nil; waiting; time.Sleep(releasePoll - c.pause(context.Background(), reviewInterval)) {
		waiting, unsaved = false, 0
		for _, p := range c.known() {
			p.mu.Lock()
			wait, atRisk := p.core.AwaitsRelease(time.Since(began), c.clock.Now())
			p.mu.Unlock()
			waiting = waiting || wait
			if atRisk {
				unsaved++
			}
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
