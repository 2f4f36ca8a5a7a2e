package chaos

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"
)

// A harm is what a fault does.
type harm string

const (
	killed      harm = "killed"
	killedTwice harm = "killed, and again as it starts"
	stopped     harm = "stopped cleanly"
	frozen      harm = "frozen"
	linkCut     harm = "link cut"
	linkStalled harm = "link stalled"
)

// broker stands in for a role in a fault that strikes a cluster.
const broker = -1

// A fault is timed from the start of its act. Its cluster counts only if it strikes a broker or a link.
type fault struct {
	Harm          harm
	Role, Cluster int
	After, Lasts  time.Duration
}

func (f fault) onLink() bool { return f.Harm == linkCut || f.Harm == linkStalled }

func (f fault) kind() string {
	switch {
	case f.Role == broker:
		return "broker " + string(f.Harm)
	case cast[f.Role].member:
		return "member " + string(f.Harm)
	default:
		return "writer " + string(f.Harm)
	}
}

// target names what the fault strikes. No two faults of an act have the same.
func (f fault) target() string {
	switch {
	case f.Role == broker:
		return fmt.Sprintf("cluster %c", 'a'+f.Cluster)
	case f.onLink():
		return fmt.Sprintf("%s to %c", cast[f.Role].name, 'a'+f.Cluster)
	default:
		return cast[f.Role].name
	}
}

func (f fault) String() string {
	return fmt.Sprintf("%s: %s at %v for %v", f.target(), f.Harm, f.After, f.Lasts)
}

// An act is a few faults that overlap. All must be calm again before the next.
type act []fault

// sceneLength acts share the cluster that fails. Only one of them, the harsh one, has faults that excuse repeats.
const sceneLength, harshAct = 4, 2

// actOf returns an act of the schedule, which has no end.
func actOf(seed uint64, number int) act {
	weak := rand.New(rand.NewPCG(seed, ^uint64(number/sceneLength))).IntN(2)
	d := &draft{Rand: rand.New(rand.NewPCG(seed, uint64(number)))}
	if number%sceneLength == harshAct {
		d.harsh(weak)
	}
	if d.IntN(4) > 0 {
		d.add([]int{broker}, weak, killed, frozen)
	}
	for range 2 + d.IntN(3) {
		switch d.IntN(6) {
		case 0, 1:
			d.add(mortalWriters, 0, killed, killedTwice, stopped)
		case 2:
			d.add(writers, 0, frozen)
		case 3:
			d.add(writers, d.IntN(2), linkCut, linkStalled)
		default:
			d.add(mortalMembers, 0, killed, stopped)
		}
	}
	return d.act
}

type draft struct {
	*rand.Rand
	act act
}

func (d *draft) harsh(weak int) {
	switch d.IntN(4) {
	case 0:
		d.add([]int{broker}, weak, killed, frozen)
		d.add([]int{broker}, 1-weak, killed, frozen)
	case 1:
		d.add(members, 0, frozen)
	case 2:
		d.add(members, d.IntN(2), linkCut, linkStalled)
	default: // a split view
		first := d.IntN(len(members))
		d.add(members[first:first+1], 0, linkCut, linkStalled)
		d.add(slices.Delete(slices.Clone(members), first, first+1), 1, linkCut, linkStalled)
	}
}

// add draws a fault that may be well under a session or well over it.
func (d *draft) add(among []int, cluster int, harms ...harm) {
	tenths := func(from, to int) time.Duration { return time.Duration(from+d.IntN(to-from)) * time.Second / 10 }
	f := fault{harms[d.IntN(len(harms))], among[d.IntN(len(among))], cluster, tenths(0, 40), tenths(5, 110)}
	if !slices.ContainsFunc(d.act, func(other fault) bool { return other.target() == f.target() }) {
		d.act = append(d.act, f)
	}
}

// The short run is the first acts of one seed.
const shortSeed, shortActs = 53641, 3

func kindsOf(seed uint64, acts int) map[string]bool {
	kinds := map[string]bool{}
	for number := range acts {
		for _, f := range actOf(seed, number) {
			kinds[f.kind()] = true
		}
	}
	return kinds
}

func TestTheSeedAloneDecidesTheSchedule(t *testing.T) {
	for number := range 50 {
		if a := actOf(7, number); !reflect.DeepEqual(a, actOf(7, number)) || reflect.DeepEqual(a, actOf(8, number)) {
			t.Errorf("act %d: %v", number, a)
		}
	}
}

func TestImmortalsAreNeverEnded(t *testing.T) {
	for number := range 1000 {
		for _, f := range actOf(1, number) {
			if f.Role != broker && cast[f.Role].immortal && f.Harm != frozen && !f.onLink() {
				t.Errorf("act %d: %v", number, f)
			}
		}
	}
}

func TestTheShortRunHasTheMainFaults(t *testing.T) {
	kinds := kindsOf(shortSeed, shortActs)
	for _, kind := range []string{
		"broker killed", "broker frozen", "writer killed", "writer stopped cleanly", "member killed", "member stopped cleanly",
		"member link cut", "member link stalled",
	} {
		if !kinds[kind] {
			t.Errorf("it has no %s", kind)
		}
	}
}
