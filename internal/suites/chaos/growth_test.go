package chaos

import (
	"fmt"
	"os"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"
)

// A usage has a reading for each of the gauges.
type usage [len(gauges)]int

// onlyShown is the slack of what malloc keeps after it is freed. That is no leak, and resident memory bounds it.
const onlyShown = 0

const cHeap = "C heap KiB"

// memtables is what a writer's may grow by besides. Pebble keeps them there, and doubles each new one up to its size.
const memtables = 8 << 10

var gauges = [...]struct {
	name string
	// slack is the growth that is no leak.
	slack int
	// warms says that it rises for minutes, as caches and pools fill, so that only a long run can judge it.
	warms bool
}{
	{"resident KiB", 24 << 10, true},
	{"Go heap KiB", 2 << 10, true},
	{cHeap, 512, true},
	{"C free KiB", onlyShown, true},
	{"goroutines", 4, false},
	{"threads", 8, true},
	{"descriptors", 4, false},
}

// measure returns this process's usage. Outside Linux, resident memory and threads read 0.
func measure() usage {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(heap)
	descriptors, _ := os.ReadDir("/dev/fd")
	status, _ := os.ReadFile("/proc/self/status")
	field := func(name string) (n int) {
		_, rest, _ := strings.Cut(string(status), "\n"+name+":")
		_, _ = fmt.Sscan(rest, &n)
		return n
	}
	used, free := CHeap()
	return usage{field("VmRSS"), int(heap[0].Value.Uint64() >> 10), used >> 10, free >> 10, runtime.NumGoroutine(), field("Threads"), len(descriptors)}
}

// A growth is one process's usage at each rest: before the first act, and after every one.
type growth []usage

// longGrowth is the rests that a run needs for its first quarter to be a warm-up.
const longGrowth = 16

// judge returns a row of a table for each gauge, and the gauges that have grown. It compares the least of the second
// quarter with the least of the last, since a leak raises the floor, and a client that is still closing does not.
func (g growth) judge(name string, writes bool) (table string, grown []string) {
	long := len(g) >= longGrowth
	early, late := g[:(len(g)+3)/4], g[len(g)/2:]
	if long {
		early, late = g[len(g)/4:len(g)/2], g[len(g)*3/4:]
	}
	for i, gauge := range gauges {
		byGauge := func(a, b usage) int { return a[i] - b[i] }
		was, is := slices.MinFunc(early, byGauge)[i], slices.MinFunc(late, byGauge)[i]
		if writes && gauge.name == cHeap {
			gauge.slack += memtables
		}
		if !long {
			gauge.slack *= 2 // so few readings may all be high, or all low
		}
		allowed := fmt.Sprint(was + gauge.slack)
		if gauge.warms && !long || gauge.slack == onlyShown {
			allowed = "-"
		} else if is > was+gauge.slack {
			grown = append(grown, gauge.name)
		}
		table += fmt.Sprintf(growthRow, name, gauge.name, g[0][i], was, is, allowed, slices.MaxFunc(g, byGauge)[i])
	}
	return table, grown
}

const growthRow = "%-14v %-14v %8v %8v %8v %8v %8v\n"

var growthHeading = fmt.Sprintf(growthRow, "at rest", "", "first", "early", "late", "allowed", "highest")

func TestALeakIsGrowthAndAWarmUpOrASpikeIsNot(t *testing.T) {
	const rests = 40
	var g growth
	for i := range rests {
		g = append(g, usage{min(i, rests/4) << 20, 1000, 1000, i << 10, 30 + i/2, 20, 40 + 100*(i%2)})
	}
	if table, grown := g.judge("process", false); !slices.Equal(grown, []string{"goroutines"}) {
		t.Errorf("%v have grown:\n%s", grown, table)
	}
}
