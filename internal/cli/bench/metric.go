package bench

import "time"

// A Metric is the figure of a sample that a row compares.
type Metric string

// The metrics. Rate and Unspilled are to be at least their target, and the others at most.
const (
	Rate Metric = "rate"
	P50  Metric = "p50"
	P99  Metric = "p99"
	// Added is what ours adds to the baseline's p50, as a share of OrderWait.
	Added Metric = "added"
	// Time and CPU are those of the whole timed part, and Memory is the process's peak.
	Time   Metric = "time"
	CPU    Metric = "cpu"
	Memory Metric = "memory"
	// Idle, Threads and Connections are what a consumer uses while no record comes.
	Idle        Metric = "idle"
	Threads     Metric = "threads"
	Connections Metric = "connections"
	// Unspilled is the share of the records that never touched the disk.
	Unspilled Metric = "unspilled"
)

// of returns the figure, in the metric's unit.
func (m Metric) of(s Sample) float64 {
	switch m {
	case P50, Added:
		return float64(s.P50) / float64(time.Millisecond)
	case P99:
		return float64(s.P99) / float64(time.Millisecond)
	case Time:
		return s.Took.Seconds()
	case CPU:
		return s.CPU.Seconds()
	case Memory:
		return float64(s.PeakBytes) / (1 << 20)
	case Idle:
		return s.IdleCores
	case Threads:
		return float64(s.Threads)
	case Connections:
		return float64(s.Connections)
	case Unspilled:
		return quotient(float64(s.Records-s.Spilled), float64(s.Records))
	default:
		return quotient(float64(s.Records), s.Took.Seconds())
	}
}

// units has those of the metrics that some row has an Allowance in.
var units = map[Metric]string{P50: "ms", P99: "ms", Time: "s", Memory: "MiB", Idle: "core"}

func (m Metric) moreIsBetter() bool { return m == Rate || m == Unspilled }

// quotient is 0 where an unfinished trial has left nothing to divide by.
func quotient(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}
