package bench

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// A meter times the measured part of a trial.
type meter struct {
	Sample
	started func()
	began   time.Time
}

func (m *meter) start() {
	m.started()
	m.CPU, m.Allocs, m.began = cpuTime(), allocations(), time.Now()
}

func (m *meter) stop(records int, latencies []time.Duration) {
	m.Took, m.CPU, m.Allocs = time.Since(m.began), cpuTime()-m.CPU, allocations()-m.Allocs
	m.Records, m.PeakBytes = records, peakMemory(os.Getpid())
	if slices.Sort(latencies); len(latencies) > 0 {
		m.P50, m.P99 = latencies[len(latencies)/2], latencies[len(latencies)*99/100]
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
func peakMemory(pid int) (size int64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := bytes.Cut(status, []byte("VmHWM:"))
	_, _ = fmt.Sscan(string(rest), &size)
	return size << 10
}
