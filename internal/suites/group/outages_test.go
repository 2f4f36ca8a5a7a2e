//go:build kafka

package group

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
	"github.com/dualkafka/dualkafka/internal/testkit/harness"
	"github.com/dualkafka/dualkafka/internal/testkit/proxy"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// startCrossed has the members join the clusters in different orders, so that their assignments differ and a change
// of authority has partitions to move.
func (f *fleet) startCrossed() (m1, m2, m3 *member) {
	f.t.Helper()
	f.links[b].Cut()
	defer f.links[b].Heal()
	f.writeBoth()
	m1 = f.join("m1", "-b", f.links[b].Addr())
	f.settle(a)
	m2, m3 = f.join("m2"), f.join("m3")
	f.AwaitShares(b, 2)
	f.links[b].Heal()
	f.settleBoth()
	return m1, m2, m3
}

// failsOver is handsOver for a change of authority that must have moved something.
func (f *fleet) failsOver(what string, authority cluster.Name) {
	f.t.Helper()
	if c := f.handsOver(what, authority); slices.Equal(c.before, c.after) {
		f.t.Errorf("%s: the clusters' assignments are the same, so this has tested no handover", what)
	}
}

// outlast makes an outage that began then longer than the session.
func outlast(began time.Time) { time.Sleep(time.Until(began.Add(session + time.Second))) }

func shortOutage(f *fleet) {
	f.Flags = timeout("session.timeout.ms", longSession)
	f.startCrossed()
	rig.Must(f.t, f.A.Kill())
	f.failsOver("a dies", b)
	rig.Must(f.t, f.A.Restart())
	f.handsOver("a returns within the session", a)
	f.finishInOrder()
}

func longOutage(f *fleet) {
	m1, _, _ := f.startCrossed()
	rig.Must(f.t, f.A.Kill())
	began := time.Now()
	f.failsOver("a dies", b)
	f.Stop(m1)
	f.handsOver("one leaves while a is dead", b)
	f.join("m4")
	f.handsOver("one joins while a is dead", b)
	outlast(began)
	rig.Must(f.t, f.A.Restart())
	f.handsOver("a returns after the session", a)
	f.finishInOrder()
}

func freeze(f *fleet) {
	f.startCrossed()
	rig.Must(f.t, f.A.Freeze())
	defer func() { rig.Must(f.t, f.A.Thaw()) }()
	began := time.Now()
	f.failsOver("a freezes", b)
	outlast(began)
	rig.Must(f.t, f.A.Thaw())
	f.handsOver("a thaws", a)
	f.finishInOrder()
}

func crashWithCluster(f *fleet, dead cluster.Name) {
	survivor := 1 - dead
	victim, _, _ := f.start()
	held := f.settled
	f.awaitCommit(survivor) // Else a commit that never moved would excuse every repeat.
	f.AwaitFlowing()

	victim.Kill()
	rig.Must(f.t, f.Clusters()[dead].Kill())
	f.Forget(victim)
	last, err := f.checkpoints(survivor)
	rig.Must(f.t, err)
	f.t.Logf("a member crashes with %s: %s", dead, summary(f.settle(survivor).pauses))
	repeats := f.takeRepeats()
	f.t.Logf("%d records were repeated", len(repeats))
	for _, id := range repeats {
		switch cp := last[id.Partition]; {
		case held[id.Partition].member != victim:
			f.t.Fatalf("%s was repeated, though its member did not crash", id)
		case cp.Claim != held[id.Partition].claim:
			f.t.Fatalf("%v was taken over before its last commit could be read", f.Partitions[id.Partition])
		case id.Ordinal <= cp.Streams[0].Mark:
			f.t.Fatalf("%s was repeated, though the last commit covers %d", id, cp.Streams[0].Mark)
		}
	}

	f.join("m4")
	f.handsOver("one starts while "+dead.String()+" is dead", survivor)
	rig.Must(f.t, f.Clusters()[dead].Restart())
	f.handsOver(dead.String()+" returns", a)
	f.finishInOrder()
}

// splitNetwork leaves each of two members with a different cluster, first with resets and then in silence.
func splitNetwork(f *fleet) {
	f.writeBoth()
	f.join("only.a", "-b", f.links[b].Addr())
	f.join("only.b", "-a", f.links[a].Addr())
	f.settleBoth()
	for _, split := range []func(*proxy.Proxy){(*proxy.Proxy).Cut, (*proxy.Proxy).Stall} {
		heal := func() {
			f.links[a].Heal()
			f.links[b].Heal()
		}
		f.t.Cleanup(heal)
		split(f.links[a])
		split(f.links[b])
		for _, c := range []cluster.Name{a, b} {
			f.awaitSoleOwner(c, "only."+c.String())
		}
		f.AwaitFlowing()

		heal()
		f.settleBoth()
		f.awaitSameClaims()
		f.t.Logf("%d records were repeated", len(f.takeRepeats()))
		f.awaitCommit(b)
		f.handsOver("after the healing", a)
	}
	f.finish()
	f.noRepeats("at the end")
}

// awaitSoleOwner waits until a cluster's checkpoints give every partition to one member.
func (f *fleet) awaitSoleOwner(c cluster.Name, name string) {
	f.t.Helper()
	harness.Poll(f.t, func() error {
		holders, err := f.Shares(c, 1)
		if err != nil {
			return err
		}
		checkpoints, err := f.checkpoints(c)
		for i, cp := range checkpoints {
			if m := holders[f.Partitions[i]]; cp.Owner != ownership.NameOf(m) || !strings.HasPrefix(m.ClientID, name) {
				return fmt.Errorf("cluster %s: %v is assigned to %s, and owned by %s", c, f.Partitions[i], m.ClientID, cp.Owner)
			}
		}
		return err
	})
}

// awaitSameClaims waits until cluster b names the owners that a does.
func (f *fleet) awaitSameClaims() {
	f.t.Helper()
	harness.Poll(f.t, func() error {
		f.settle(a)
		checkpoints, err := f.checkpoints(b)
		for i, cp := range checkpoints {
			if cp.Claim != f.settled[i].claim {
				return fmt.Errorf("%v has the claim %+v on a, and %+v on b", f.Partitions[i], f.settled[i].claim, cp.Claim)
			}
		}
		return err
	})
}

// awaitCommit waits until the cluster's checkpoints cover all that the one writer has sent so far.
func (f *fleet) awaitCommit(c cluster.Name) {
	f.t.Helper()
	sent := uint64(f.Counts(0).Sent)
	harness.Poll(f.t, func() error {
		checkpoints, err := f.checkpoints(c)
		for i, cp := range checkpoints {
			if len(cp.Streams) == 0 || cp.Streams[0].Mark < sent {
				return fmt.Errorf("cluster %s: %v is committed at %+v, want %d", c, f.Partitions[i], cp.Streams, sent)
			}
		}
		return err
	})
}
