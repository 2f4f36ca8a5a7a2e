package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// A meter times the measured part of a trial.
type meter struct {
	Sample
	started func()
	began   time.Time
	// progress counts the records so far, for a trial that is given up.
	progress atomic.Int64
}

func (m *meter) start() {
	m.started()
	m.CPU, m.Allocs, m.began = cpuTime(), allocations(), time.Now()
}

func (m *meter) stop(records int, latencies []time.Duration) {
	m.Took, m.CPU, m.Allocs = time.Since(m.began), cpuTime()-m.CPU, allocations()-m.Allocs
	m.Records, m.PeakBytes = records, peakMemory(os.Getpid())
	slices.Sort(latencies)
	if len(latencies) > 0 {
		m.P50, m.P99 = latencies[len(latencies)/2], latencies[len(latencies)*99/100]
	}
}

// idle notes what the process uses while it has nothing to do.
func (m *meter) idle(watch time.Duration) {
	before, began := cpuTime(), time.Now()
	time.Sleep(watch)
	m.IdleCores = float64(cpuTime()-before) / float64(time.Since(began))
	m.Threads = int(statusField(os.Getpid(), "Threads:"))
	files, _ := filepath.Glob("/proc/self/fd/*")
	for _, file := range files {
		if target, _ := os.Readlink(file); strings.HasPrefix(target, "socket:") {
			m.Connections++
		}
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// allocations counts Go's alone. librdkafka's show in the CPU time.
func allocations() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Mallocs
}

// peakMemory is 0 where there is no /proc. Getrusage would not do: a child's figure starts at its parent's.
func peakMemory(pid int) int64 { return statusField(pid, "VmHWM:") << 10 }

func statusField(pid int, name string) (n int64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), name)
	_, _ = fmt.Sscan(rest, &n)
	return n
}
