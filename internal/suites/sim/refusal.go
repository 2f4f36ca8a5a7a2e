package sim

import (
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// Kafka's error codes.
const (
	codeTooLarge = 10
	codeTooOld   = 32
	codeInvalid  = 87
)

const (
	usualRecord   = 200
	largestRecord = 2000
	// batchLimit is on the bytes of a batch's records, in a cluster that has one.
	batchLimit  = 1000
	batchHeader = 61
)

// The rules say what the clusters of one run refuse.
type rules struct {
	// One record in share is bad for the whole of the run. It is 0 for none.
	share int
	// limited says which clusters have batchLimit, and dated which refuse old timestamps.
	limited, dated [2]bool
	showsLimit     bool
	// names says that a refusal names the invalid records of a batch, as Apache Kafka's does.
	names bool
	// until is the end of a spell of invalid records.
	until time.Duration
}

// A record is what the clusters make of one.
type record struct {
	size int
	// The brokers judge the timestamp. A lane that is placed by time goes by accepted, as for records that set none.
	accepted, timestamp time.Duration
	code                int
	refusedBy           [2]bool
	// written is its writer's time, or 0. If it has an id, that is the one of the record named.
	written time.Duration
	named   int
	hasID   bool
}

func (w *world) someClusters() [2]bool {
	return pick(&w.schedule, [2]bool{true, false}, [2]bool{false, true}, [2]bool{true, true})
}

func (w *world) drawRules() {
	w.rules.names = w.oneIn(2)
	if w.oneIn(6) {
		w.reach(faultSteady)
		w.rules.share, w.rules.showsLimit = pick(&w.schedule, 3, 20, 100), w.oneIn(2)
		w.rules.limited, w.rules.dated = w.someClusters(), w.someClusters()
	}
}

func (w *world) drawRecord() record {
	r := record{size: 5 + w.random.IntN(usualRecord-5), accepted: w.now, timestamp: w.now}
	switch {
	case w.now < w.rules.until && w.oneIn(8):
		r.code = codeInvalid
	case w.rules.share > 0 && w.oneIn(w.rules.share):
		r.code = pick(&w.schedule, codeTooLarge, codeTooOld, codeInvalid)
	}
	switch r.code {
	case codeTooLarge:
		r.size, r.refusedBy = batchLimit+1+w.random.IntN(largestRecord-batchLimit), w.rules.limited
	case codeTooOld:
		r.timestamp, r.refusedBy = w.now-w.between(time.Hour, 2*time.Hour), w.rules.dated
	case codeInvalid:
		r.refusedBy = w.someClusters()
	}
	return r
}

// A refusal is librdkafka's report of a batch: a code for each record, which is 0 for one that was not to blame.
type refusal []int

// refuse returns nil if the cluster takes the batch.
func (c *cluster) refuse(entries []outbox.Entry) refusal {
	codes, bytes, guilty := make(refusal, len(entries)), 0, 0
	for i, e := range entries {
		if r := c.records[numberOf(e)]; r.refusedBy[c.index] {
			codes[i] = r.code
			guilty++
		}
		bytes += len(e.Data)
	}
	switch {
	case c.rules.limited[c.index] && bytes > batchLimit:
		return slices.Repeat(refusal{codeTooLarge}, len(entries))
	case guilty == 0:
		return nil
	case !c.rules.names:
		return slices.Repeat(refusal{slices.Max(codes)}, len(entries))
	}
	for i := range codes {
		if codes[i] != 0 && guilty > 1 {
			codes[i] = codeInvalid
		}
	}
	return codes
}
