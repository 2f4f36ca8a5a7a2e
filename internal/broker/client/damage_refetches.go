package client

import (
	"context"
	"log/slog"
	"regexp"
	"strconv"
	"sync"
	"time"
)

const (
	stuckRepeats = 3
	// promptAnswer is below the time after which a broker gives up on remote storage, and answers with nothing.
	promptAnswer = 400 * time.Millisecond
)

var (
	fetchRequest = regexp.MustCompile(`Fetch topic (\S+) \[(\d+)\] at offset (\d+)`)
	fetchAnswer  = regexp.MustCompile(`Topic (\S+) \[(\d+)\] MessageSet size (\d+), error "Success", MaxOffset -?\d+, LSO (\d+)`)
)

// A refetchWatch reads an examiner's debug log, for an offset that is asked for again and again though the broker answers
// and has more. Nothing else tells a batch with a false length from a cluster that is slow, and records must not be
// given up for slowness.
type refetchWatch struct {
	mu        sync.Mutex
	partition Partition
	offset    int64
	asked     time.Time
	answered  bool
	repeats   int // of the request, each after an answer
}

// in returns the offset at which a partition is stuck.
func (w *refetchWatch) in(p Partition) (offset int64, stuck bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.offset, w.partition == p && w.repeats >= stuckRepeats
}

func (w *refetchWatch) reset() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.partition = Partition{}
}

func (w *refetchWatch) Handle(_ context.Context, line slog.Record) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	number := func(digits string) int64 { n, _ := strconv.ParseInt(digits, 10, 64); return n }
	partition := func(match []string) Partition { return Partition{Topic: match[1], Number: int32(number(match[2]))} }
	if m := fetchRequest.FindStringSubmatch(line.Message); m != nil {
		if p, offset := partition(m), number(m[3]); p != w.partition || offset != w.offset {
			w.partition, w.offset, w.repeats = p, offset, 0
		} else if w.answered {
			w.repeats++
		}
		w.asked, w.answered = line.Time, false
	} else if m := fetchAnswer.FindStringSubmatch(line.Message); m != nil && partition(m) == w.partition {
		w.answered = number(m[4]) > w.offset && (number(m[3]) > 0 || line.Time.Sub(w.asked) < promptAnswer)
	}
	return nil
}

func (w *refetchWatch) Enabled(context.Context, slog.Level) bool { return true }
func (w *refetchWatch) WithAttrs([]slog.Attr) slog.Handler       { return w }
func (w *refetchWatch) WithGroup(string) slog.Handler            { return w }
