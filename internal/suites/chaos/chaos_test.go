//go:build kafka

package chaos

import (
	"cmp"
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

var (
	lasting = flag.Duration("time", 0, "for how long new acts begin; without it there is only the short run, which has no seed")
	seed    = flag.Uint64("seed", 0, "the schedule's seed; 0 draws one")
	from    = flag.Int("from", 0, "the number of the first act")
	keep    = flag.Bool("keep", false, "keep the journals and logs of a run that passes too")
	rejudge = flag.String("rejudge", "", "judge the journals that a run has left in this directory, and run nothing")
)

// A run of fullLength or more is too lenient if so many percent of its deliveries are excusable.
const fullLength, tooLenient = 20 * time.Minute, 20

func TestChaos(t *testing.T) {
	if *rejudge != "" {
		judgeDir(t, *rejudge)
		return
	}
	dir, err := os.MkdirTemp("", "chaos") //nolint:usetesting // It outlives a failure.
	rig.Must(t, err)
	t.Logf("in %s", dir)
	acts := slices.All(shortRun)
	if *lasting > 0 {
		*seed = cmp.Or(*seed, uint64(time.Now().Unix()))
		t.Logf("this schedule again: make chaos CHAOS_SEED=%d", *seed)
		acts = seededActs
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("FAILED; the journals and logs are kept in %s", dir)
		} else if !*keep {
			rig.Must(t, os.RemoveAll(dir))
		}
	})

	w := newWorld(t, dir)
	stopProbes := w.startProbes()
	w.awaitRest()
	for number, a := range acts {
		t.Logf("%s act %d: %v", time.Now().Format(time.TimeOnly), number, a.faults)
		w.perform(a)
	}
	w.finish()
	w.endHarsh()
	stopProbes()
	for c := range w.clusters {
		w.readBack(c)
	}
	judgeDir(t, dir)

	table := growthHeading
	for _, i := range immortals {
		a := w.actors[i]
		rows, grown := a.growth.judge(a.name, !cast[i].member)
		table += rows
		if grown != nil {
			t.Errorf("P7: %s has grown in %q; at each rest it had %v", a.name, grown, a.growth)
		}
	}
	t.Log("\n" + table)
}

func seededActs(yield func(int, act) bool) {
	for number, began := *from, time.Now(); time.Since(began) < *lasting && yield(number, actOf(*seed, number)); {
		number++
	}
}

func judgeDir(t *testing.T, dir string) {
	history, err := readHistory(dir)
	rig.Must(t, err)
	if len(history) == 0 {
		t.Fatalf("%s has no journals", dir)
	}
	s, breach := judgeHistory(history)
	t.Logf("%v of history\n%v", s.lasted.Round(time.Second), s)
	switch {
	case breach != nil:
		t.Errorf("%v\nThe time counts from %s. A stamp is {run partition seq}, and a member is the number of its journal.",
			breach, clockTime(s.began))
	case s.counts[countAcknowledged] == 0 || s.counts[countCommits] == 0 || len(s.held(forReceipt)) == 0 || len(s.held(forDelivery)) == 0:
		t.Error("there was nothing to judge")
	case s.lasted >= fullLength && s.excusablePercent() >= tooLenient:
		t.Errorf("%.1f%% of the deliveries were excusable, so the run says too little of P2", s.excusablePercent())
	}
}
