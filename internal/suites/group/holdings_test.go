//go:build kafka

package group

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
	"github.com/dualkafka/dualkafka/internal/testkit/harness"
)

// A holding is who has a partition. Whoever takes one writes a new claim, so an unchanged claim was never released.
type holding struct {
	member *member
	claim  checkpoint.Claim
}

// holdings are in the order of the traffic's partitions.
type holdings []holding

func (f *fleet) checkpoints(c cluster.Name) ([]checkpoint.Checkpoint, error) {
	commits, err := f.Admins[c].Committed(f.Partitions)
	if err != nil {
		return nil, err
	}
	checkpoints := make([]checkpoint.Checkpoint, len(f.Partitions))
	for i, p := range f.Partitions {
		if checkpoints[i], err = checkpoint.Decode(commits[p].Metadata); err != nil {
			return nil, fmt.Errorf("cluster %s: %v: %w", c, p, err)
		}
	}
	return checkpoints, nil
}

// holdings succeeds once every member follows the authority, and owns just what that has assigned to it.
func (f *fleet) holdings(authority cluster.Name) (holdings, error) {
	if err := f.Follows(authority); err != nil {
		return nil, err
	}
	holders, err := f.Shares(authority, len(f.Members))
	if err != nil {
		return nil, err
	}
	checkpoints, err := f.checkpoints(authority)
	if err != nil {
		return nil, err
	}
	held := make(holdings, len(f.Partitions))
	for i, p := range f.Partitions {
		holder, cp := holders[p], checkpoints[i]
		at := slices.IndexFunc(f.Members, func(m *member) bool { return strings.HasPrefix(holder.ClientID, m.Name+"-") })
		if at < 0 || cp.Released || ownership.Listed(cp.Owner) != ownership.NameOf(holder) {
			return nil, fmt.Errorf("cluster %s: %v is assigned to %s, and its checkpoint is %+v", authority, p, holder.ClientID, cp.Version)
		}
		held[i] = holding{f.Members[at], cp.Claim}
	}
	return held, nil
}

// A change is what became of the partitions between two times at which the group was settled.
type change struct {
	before, after holdings
	// pauses has each partition's longest time without a new record.
	pauses []time.Duration
}

// settle waits until each partition has one owner, the one that the authority names, and is delivering new records.
func (f *fleet) settle(authority cluster.Name) change {
	f.t.Helper()
	c := change{before: f.settled}
	harness.Poll(f.t, func() error {
		first, err := f.holdings(authority)
		if err != nil {
			return err
		}
		f.AwaitFlowing()
		if c.after, err = f.holdings(authority); err == nil && !slices.Equal(first, c.after) {
			return fmt.Errorf("the owners went from %v to %v", first, c.after)
		}
		return err
	})
	now := time.Now()
	for i := range c.before {
		c.pauses = append(c.pauses, f.Pauses(f.settledAt, now, int32(i)).Delivery)
	}
	f.settled, f.settledAt = c.after, now
	return c
}

// handsOver settles, and checks that nothing was repeated and that only the partitions that moved were released.
func (f *fleet) handsOver(what string, authority cluster.Name) change {
	f.t.Helper()
	began := time.Now()
	c := f.settle(authority)
	var kept, moved []time.Duration
	for i, before := range c.before {
		after := c.after[i]
		if before.member != after.member {
			moved = append(moved, c.pauses[i])
			continue
		}
		kept = append(kept, c.pauses[i])
		if before.claim != after.claim {
			f.t.Errorf("%s: %s kept %v, but claimed it again: %+v, then %+v", what, after.member.Name, f.Partitions[i], before.claim, after.claim)
		}
	}
	f.t.Logf("%s: settled in %v; kept %s; moved %s", what, time.Since(began).Round(100*time.Millisecond), summary(kept), summary(moved))
	f.noRepeats(what)
	return c
}

func summary(pauses []time.Duration) string {
	if len(pauses) == 0 {
		return "none"
	}
	return fmt.Sprintf("%d (median pause %v, longest %v)", len(pauses), median(pauses).Round(time.Millisecond), slices.Max(pauses).Round(time.Millisecond))
}

func median(pauses []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(pauses))[len(pauses)/2]
}

// start begins the traffic and three members, and waits until both clusters have admitted them.
func (f *fleet) start() (m1, m2, m3 *member) {
	f.t.Helper()
	f.writeBoth()
	m1, m2, m3 = f.join("m1"), f.join("m2"), f.join("m3")
	f.settleBoth()
	return m1, m2, m3
}

// settleBoth is for when a fault is to meet a group at rest on both clusters.
func (f *fleet) settleBoth() {
	f.t.Helper()
	f.AwaitShares(b, len(f.Members))
	f.settle(a)
}
