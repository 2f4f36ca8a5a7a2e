//go:build kafka

package chaos

import (
	"flag"
	"os"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/rig"
)

var (
	seed    = flag.Uint64("seed", shortSeed, "the schedule's seed; 0 draws one")
	lasting = flag.Duration("time", 0, "for how long new acts begin; without it there are only a few")
	keep    = flag.Bool("keep", false, "keep the journals and logs of a run that passes too")
	rejudge = flag.String("rejudge", "", "judge the journals that a run has left in this directory, and run nothing")
)

func TestChaos(t *testing.T) {
	if *rejudge != "" {
		judgeDir(t, *rejudge)
		return
	}
	if *seed == 0 {
		*seed = uint64(time.Now().Unix())
	}
	dir, err := os.MkdirTemp("", "chaos") //nolint:usetesting // It outlives a failure.
	rig.Must(t, err)
	t.Logf("seed %d, in %s", *seed, dir)
	acts := 0
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("FAILED with seed %d after %d acts; the journals and logs are kept in %s\nthe same schedule: make chaos CHAOS_SEED=%[1]d", *seed, acts, dir)
		} else if !*keep {
			rig.Must(t, os.RemoveAll(dir))
		}
	})

	w := newWorld(t, dir)
	w.awaitCalm()
	for began := time.Now(); acts < shortActs || time.Since(began) < *lasting; acts++ {
		a := actOf(*seed, acts)
		t.Logf("%s act %d: %v", time.Now().Format(time.TimeOnly), acts, a)
		w.perform(a)
		w.awaitCalm()
	}
	w.finish()
	for c := range w.clusters {
		w.readBack(c)
	}
	t.Logf("seed %d, %d acts", *seed, acts)
	judgeDir(t, dir)

	table := growthHeading
	for _, i := range immortals {
		a := w.actors[i]
		rows, grown := a.growth.judge(a.name)
		if table += rows; grown != nil {
			t.Errorf("P7: %s has grown in %q; at each calm it had %v", a.name, grown, a.growth)
		}
	}
	t.Log("\n" + table)
}

func judgeDir(t *testing.T, dir string) {
	history, err := readHistory(dir)
	rig.Must(t, err)
	if len(history) == 0 {
		t.Fatalf("%s has no journals", dir)
	}
	s, breach := judgeHistory(history)
	t.Logf("%v of history\n%v", s.lasted.Round(time.Second), s)
	if breach != nil {
		t.Errorf("%v\nThe time counts from %s. A stamp is {run partition seq}, and a member is the number of its journal.",
			breach, time.Unix(0, int64(s.began)).Format("15:04:05.000"))
	} else if s.counts[countAcknowledged] == 0 || s.counts[countCommits] == 0 {
		t.Error("there was nothing to judge")
	}
}
