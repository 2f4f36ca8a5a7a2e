//go:build kafka

package grouptest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/checkpoint"
	"github.com/dualkafka/dualkafka/internal/client"
	"github.com/dualkafka/dualkafka/internal/ownership"
	"github.com/dualkafka/dualkafka/internal/rig"
)

// A holding is who has a partition. Whoever takes one writes a new claim, so an unchanged claim was never released.
type holding struct {
	member *member
	claim  checkpoint.Claim
}

// holdings are in the order of the ledger's partitions.
type holdings []holding

func (f *fleet) checkpoints(c cluster.Name) ([]checkpoint.Checkpoint, error) {
	commits, err := f.admins[c].Committed(f.partitions)
	if err != nil {
		return nil, err
	}
	checkpoints := make([]checkpoint.Checkpoint, len(f.partitions))
	for i, p := range f.partitions {
		if checkpoints[i], err = checkpoint.Decode(commits[p].Metadata); err != nil {
			return nil, fmt.Errorf("cluster %s: %v: %w", c, p, err)
		}
	}
	return checkpoints, nil
}

// shares returns a cluster's assignment, if its group is stable, has that many members and is shared out evenly.
func (f *fleet) shares(c cluster.Name, members int) (map[client.Partition]client.MemberDescription, error) {
	group, err := f.admins[c].Describe()
	if err != nil {
		return nil, err
	}
	holders, sizes := map[client.Partition]client.MemberDescription{}, map[string]int{}
	for _, m := range group.Members {
		sizes[m.MemberID] = len(m.Partitions)
		for _, p := range m.Partitions {
			holders[p] = m
		}
	}
	if counts := slices.Collect(maps.Values(sizes)); group.State != kafka.ConsumerGroupStateStable || len(sizes) != members ||
		len(holders) != len(f.partitions) || slices.Max(counts) > slices.Min(counts)+1 {
		return nil, fmt.Errorf("cluster %s: the group is %s with the shares %v; want %d even ones", c, group.State, sizes, members)
	}
	return holders, nil
}

var rebalanced = regexp.MustCompile(`rebalanced .*authority=(\w)`)

// holdings succeeds once every member follows the authority, and owns just what that has assigned to it.
func (f *fleet) holdings(authority cluster.Name) (holdings, error) {
	for _, m := range f.members {
		if said := rebalanced.FindAllStringSubmatch(m.Stderr.String(), -1); said == nil || said[len(said)-1][1] != authority.String() {
			return nil, fmt.Errorf("%s does not follow cluster %s", m.name, authority)
		}
	}
	holders, err := f.shares(authority, len(f.members))
	if err != nil {
		return nil, err
	}
	checkpoints, err := f.checkpoints(authority)
	if err != nil {
		return nil, err
	}
	held := make(holdings, len(f.partitions))
	for i, p := range f.partitions {
		holder, cp := holders[p], checkpoints[i]
		at := slices.IndexFunc(f.members, func(m *member) bool { return strings.HasPrefix(holder.ClientID, m.name+"-") })
		if at < 0 || cp.Released || ownership.Listed(cp.Owner) != holder.Listed() {
			return nil, fmt.Errorf("cluster %s: %v is assigned to %s, and its checkpoint is %+v", authority, p, holder.ClientID, cp.Version)
		}
		held[i] = holding{f.members[at], cp.Claim}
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
	await(f.t, func() error {
		first, err := f.holdings(authority)
		if err != nil {
			return err
		}
		rig.Await(f.t, f.caughtUp())
		if c.after, err = f.holdings(authority); err == nil && !slices.Equal(first, c.after) {
			return fmt.Errorf("the owners went from %v to %v", first, c.after)
		}
		return err
	})
	now := time.Now()
	for i := range c.before {
		c.pauses = append(c.pauses, f.each[i].Pauses(f.settledAt, now).Delivery)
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
		if kept = append(kept, c.pauses[i]); before.claim != after.claim {
			f.t.Errorf("%s: %s kept %v, but claimed it again: %+v, then %+v", what, after.member.name, f.partitions[i], before.claim, after.claim)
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
	f.awaitShares(b, len(f.members))
	f.settle(a)
}

func (f *fleet) awaitShares(c cluster.Name, members int) {
	f.t.Helper()
	await(f.t, func() error {
		_, err := f.shares(c, members)
		return err
	})
}
