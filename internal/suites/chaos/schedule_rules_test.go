package chaos

import (
	"reflect"
	"slices"
	"testing"
)

func TestTheSeedAloneDecidesTheSchedule(t *testing.T) {
	for number := range 50 {
		if a := actOf(7, number); !reflect.DeepEqual(a, actOf(7, number)) || reflect.DeepEqual(a, actOf(8, number)) {
			t.Errorf("act %d: %v", number, a)
		}
	}
}

func actsOf(seed uint64, scenes int) (acts []act) {
	for number := range scenes * sceneLength {
		acts = append(acts, actOf(seed, number))
	}
	return acts
}

func TestImmortalsAreNeverEnded(t *testing.T) {
	for _, a := range append(actsOf(1, 50), shortRun...) {
		for _, f := range a.faults {
			if f.Role != broker && cast[f.Role].immortal && f.Harm != frozen && !f.onLink() {
				t.Errorf("%v", f)
			}
		}
	}
}

func TestNothingExcusesARepeatInACalmAct(t *testing.T) {
	for _, acts := range [][]act{actsOf(1, 50), shortRun} {
		// These are what has happened since the last act that settled.
		var failed [2]bool
		var harsh bool
		for number, a := range acts {
			harsh = harsh || a.harsh
			for _, f := range a.faults {
				if f.Role == broker {
					failed[f.Cluster] = true
				} else if cast[f.Role].member && f.Harm != stopped {
					harsh = true
				}
			}
			if !a.harsh && (harsh || failed[0] && failed[1]) {
				t.Fatalf("act %d is not calm: %v", number, a.faults)
			}
			if a.settles {
				failed, harsh = [2]bool{}, false
			}
		}
	}
}

func TestACueHasAnOutageToWaitFor(t *testing.T) {
	for _, a := range append(actsOf(1, 50), shortRun...) {
		cued := slices.ContainsFunc(a.faults, func(f fault) bool { return f.Cue != "" })
		if first := a.faults[0]; cued && (first.Role != broker || first.Cue != "") {
			t.Errorf("%v", a.faults)
		}
	}
}

func TestFourScenesHaveEachClusterAndCueAndHarshFault(t *testing.T) {
	seen := map[string]bool{}
	for _, a := range actsOf(1, harshKinds) {
		outages := map[int]bool{}
		for _, f := range a.faults {
			seen[f.kind()], seen[string(f.Cue)] = true, true
			if f.Role == broker {
				outages[f.Cluster] = true
				seen[f.target()] = seen[f.target()] || !a.harsh
			}
		}
		seen["both"] = seen["both"] || len(outages) == 2
	}
	for _, want := range []string{
		"cluster a", "cluster b", "both", "member killed", "member frozen", "member link cut", "member link stalled",
		string(beginsAsItFails), string(endsAsItFails), string(beginsAsItReturns), string(endsAsItReturns),
	} {
		if !seen[want] {
			t.Errorf("they lack %q", want)
		}
	}
}
