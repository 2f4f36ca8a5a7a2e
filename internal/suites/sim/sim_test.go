package sim_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/dualkafka/dualkafka/internal/suites/sim"
)

const (
	quickSeeds = 60
	// fullSeeds is how many it takes to expect everything to be reached.
	fullSeeds = 10_000
)

var (
	first    = flag.Uint64("seed", 1, "the first seed")
	seeds    = flag.Uint64("seeds", quickSeeds, "how many seeds to run; a single one tells all that happens")
	promise  = flag.String("promise", "", "count only the failures of this promise, such as P1")
	failures = flag.Int("failures", 1, "how many failures to stop after")
)

func TestSeeds(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1600)) // the heap is tiny, and all garbage
	var story io.Writer
	if *seeds == 1 {
		story = os.Stdout
	}
	var (
		taken   atomic.Uint64
		workers sync.WaitGroup
		mu      sync.Mutex
		total   = sim.Tally{}
		failed  = map[uint64]error{}
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := taken.Add(1); n <= *seeds; n = taken.Add(1) {
				seed := *first + n - 1
				tally, err := sim.Run(seed, story)
				mu.Lock()
				total.Add(tally)
				if err != nil && strings.HasPrefix(err.Error(), *promise) {
					failed[seed] = err
				}
				if len(failed) >= *failures {
					taken.Store(*seeds)
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	for _, seed := range slices.Sorted(maps.Keys(failed)) {
		t.Errorf("seed %d: %v\nreplay: go test ./internal/suites/sim -run TestSeeds -seed %[1]d -seeds 1", seed, failed[seed])
	}
	if *seeds > quickSeeds {
		fmt.Printf("%10d  seeds, from %d\n%v", *seeds, *first, total)
	}
	if missed := total.Missed(); *seeds >= fullSeeds && len(failed) == 0 && len(missed) > 0 {
		t.Errorf("never reached: %q", missed)
	}
}

// Maps are walked in another order each time, so a run that went by one would differ.
func TestASeedReplaysExactly(t *testing.T) {
	var last []byte
	for seed := range uint64(10) {
		var once, again bytes.Buffer
		told, _ := sim.Run(seed, &once)
		untold, _ := sim.Run(seed, nil)
		_, _ = sim.Run(seed, &again)
		if !bytes.Equal(once.Bytes(), again.Bytes()) || !maps.Equal(told, untold) {
			t.Errorf("seed %d runs in two ways", seed)
		}
		if bytes.Equal(once.Bytes(), last) {
			t.Errorf("seed %d runs like the one before", seed)
		}
		last = once.Bytes()
	}
}
