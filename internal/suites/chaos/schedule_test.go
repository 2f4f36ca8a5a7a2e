package chaos

import (
	"math/rand/v2"
	"slices"
	"time"
)

// An act is a few faults that overlap. All must be well again before the next.
type act struct {
	faults []fault
	// harsh says that it has faults which excuse repeats. Any other act is calm.
	harsh bool
	// settles says that the next act must wait until this one's faults can excuse nothing.
	settles bool
}

// settling is how long a fault can excuse a repeat after its end.
const settling = session + 5*time.Second

// The acts of a scene share the cluster that fails, and the clusters take turns. All but two of them are calm.
const (
	sceneLength = 20
	crashAct    = 9
	harshAct    = 10
)

// actOf returns an act of the schedule, which has no end.
func actOf(seed uint64, number int) act {
	scene, place := number/sceneLength, number%sceneLength
	// The seed says where the round of clusters and of harsh faults begins.
	round := scene + rand.New(rand.NewPCG(seed, ^uint64(0))).IntN(harshKinds)
	d := &draft{Rand: rand.New(rand.NewPCG(seed, uint64(number))), weak: round % 2}
	switch place {
	case crashAct:
		d.add(mortalMembers, 0, killed)
		d.add(mortalMembers, 0, killed, stopped)
		d.add([]int{broker}, d.weak, killed, frozen)
	case harshAct:
		d.harsh(round % harshKinds)
		d.add(mortalMembers, 0, killed, stopped)
		d.add([]int{broker}, d.IntN(2), killed, frozen)
	default:
		d.calm()
	}
	for range 1 + d.IntN(3) {
		d.harmWriter()
	}
	return act{d.faults, place == crashAct || place == harshAct, place == harshAct || place == sceneLength-1}
}

type draft struct {
	*rand.Rand
	weak   int
	faults []fault
}

func (d *draft) calm() {
	outage := d.draw([]int{broker}, d.weak, killed, frozen)
	outage.After = d.tenths(20, 40)
	d.faults = append(d.faults, outage)
	if d.IntN(4) == 0 { // before the group has got over it
		again := d.draw([]int{broker}, d.weak, killed, frozen)
		again.Cue = beginsAsItReturns
		d.faults = append(d.faults, again)
	}

	leave := d.draw(mortalMembers, 0, stopped)
	switch d.IntN(6) {
	case 0:
		leave.Cue, leave.After = beginsAsItFails, outage.After-d.tenths(-2, 8)
	case 1:
		leave.Cue, leave.After, leave.Lasts = endsAsItFails, 0, outage.After-d.tenths(-2, 13)
	case 2:
		leave.Cue, leave.After = beginsAsItReturns, d.tenths(0, 10)
	case 3:
		leave.Cue, leave.Lasts = endsAsItReturns, d.tenths(0, 10)
	case 4:
		d.add(mortalMembers, 0, stopped)
	default:
		return // Every partition that moves does so for the outage.
	}
	d.keep(leave)
}

const harshKinds = 4

func (d *draft) harsh(kind int) {
	switch kind {
	case 0:
		d.add([]int{broker}, 0, killed, frozen)
		d.add([]int{broker}, 1, killed, frozen)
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

func (d *draft) harmWriter() {
	switch d.IntN(4) {
	case 0, 1:
		d.add(mortalWriters, 0, killed, killedTwice, stopped)
	case 2:
		d.add(writers, 0, frozen)
	default:
		d.add(writers, d.IntN(2), linkCut, linkStalled)
	}
}

func (d *draft) tenths(from, to int) time.Duration {
	return time.Duration(from+d.IntN(to-from)) * time.Second / 10
}

// draw returns a fault that may be well under a session or well over it.
func (d *draft) draw(among []int, cluster int, harms ...harm) fault {
	return fault{
		Harm: harms[d.IntN(len(harms))], Role: among[d.IntN(len(among))], Cluster: cluster,
		After: d.tenths(0, 40), Lasts: d.tenths(5, 110),
	}
}

// keep leaves out a fault whose target has one already.
func (d *draft) keep(f fault) {
	if !slices.ContainsFunc(d.faults, func(other fault) bool { return other.target() == f.target() }) {
		d.faults = append(d.faults, f)
	}
}

func (d *draft) add(among []int, cluster int, harms ...harm) {
	d.keep(d.draw(among, cluster, harms...))
}

// shortRun is what there is time for in every run of the tests. Its harsh act is the last, so nothing has to settle.
var shortRun = func() []act {
	const ms, a, b = time.Millisecond, 0, 1
	return []act{
		{faults: []fault{
			{Harm: frozen, Role: broker, Cluster: a, After: 1400 * ms, Lasts: 3000 * ms},
			{Harm: stopped, Role: roleOf("static-member"), After: 200 * ms, Lasts: 1000 * ms, Cue: endsAsItFails},
			{Harm: killedTwice, Role: roleOf("block-cluster"), After: 100 * ms, Lasts: 3000 * ms},
			{Harm: stopped, Role: roleOf("journal-all"), After: 500 * ms, Lasts: 2500 * ms},
		}},
		{faults: []fault{
			{Harm: killed, Role: broker, Cluster: a, After: 1000 * ms, Lasts: 3000 * ms},
			{Harm: stopped, Role: roleOf("dynamic-member"), After: 800 * ms, Lasts: 2600 * ms, Cue: beginsAsItFails},
			{Harm: killed, Role: roleOf("breaker-first"), After: 300 * ms, Lasts: 3300 * ms},
		}},
		{harsh: true, faults: []fault{
			{Harm: linkCut, Role: roleOf("steady-member"), Cluster: a, After: 1000 * ms, Lasts: 8000 * ms},
			{Harm: linkStalled, Role: roleOf("static-member"), Cluster: b, After: 1500 * ms, Lasts: 7000 * ms},
			{Harm: killed, Role: roleOf("dynamic-member"), After: 600 * ms, Lasts: 6200 * ms},
			{Harm: linkStalled, Role: roleOf("breaker-first"), Cluster: a, After: 800 * ms, Lasts: 6100 * ms},
		}},
	}
}()
