package merge

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// A Failure is a handler's error, with the record that it is about. Options.OnFailure is asked about one, and Run returns
// one.
type Failure struct {
	// Record is the first that was not finished, or the batch's last if all were. For OnFailure it is the very record that
	// failed, since the handler was given no other.
	Record Record
	// Err is what the handler returned.
	Err error
	// Attempts counts the times that the record has failed, whatever the errors, from 1. It starts again when the partition
	// is resumed from a checkpoint, as by its next owner.
	Attempts int
	// DeadLetterErr says why the record's dead letter could not be written after the attempt before, if it could not.
	DeadLetterErr error

	unfinished int // of its batch
}

// Error names the record, and gives the handler's error.
func (f *Failure) Error() string {
	r := &f.Record
	which := fmt.Sprintf("offset %d of cluster %s", r.Offset, r.Cluster)
	if !r.Stamp.IsZero() {
		which = fmt.Sprintf("stamp %s (%s)", r.Stamp, which)
	}
	switch {
	case f.unfinished == 0:
		which = "after " + which
	case f.unfinished > 1:
		which = fmt.Sprintf("one of %d records from %s on", f.unfinished, which)
	}
	return fmt.Sprintf("topic %q, partition %d, %s: %v", r.Topic, r.Partition, which, f.Err)
}

// Unwrap returns the handler's error.
func (f *Failure) Unwrap() error { return f.Err }

// An Action is what becomes of a record that has failed. The zero Action is Stop.
type Action struct {
	kind        actionKind
	first, most time.Duration
	topic       string
	produce     func(context.Context, *kafka.Message) error
}

type actionKind int

const (
	stopAction actionKind = iota
	retryAction
	skipAction
	deadLetterAction
)

// Stop ends Run with the Failure. The next consumer is given the record again.
func Stop() Action { return Action{} }

// Retry gives the handler the record again after a pause: first after its first attempt, and twice as long after each
// further one, up to most. Up to a fifth is taken off at random, so that partitions do not retry in step.
//
// Meanwhile its partition delivers nothing else, and the others go on. The wait does not count towards
// max.poll.interval.ms, and a rebalance or a stop ends it at once.
func Retry(first, most time.Duration) Action {
	first = max(first, time.Millisecond)
	return Action{kind: retryAction, first: first, most: max(first, most)}
}

// Skip counts the record as finished. Its id is forgotten, so it may be sent anew.
func Skip() Action { return Action{kind: skipAction} }

// DeadLetter writes a copy of the record to a topic, with headers that say where it came from and why, and skips the
// record once the copy has its receipt. The writer is a *dualwrite.Writer; close it after Run has returned.
//
// The partition waits for the receipt as it does for a Retry. If the copy cannot be written, the record is retried after 1
// to 30 s, and its next Failure has a DeadLetterErr. A record of that very topic would go round for ever, so it ends Run.
func DeadLetter[Receipt any](writer interface {
	ProduceSync(context.Context, *kafka.Message) (Receipt, error)
}, topic string) Action {
	produce := func(ctx context.Context, msg *kafka.Message) error {
		_, err := writer.ProduceSync(ctx, msg)
		return err
	}
	return Action{kind: deadLetterAction, first: time.Second, most: 30 * time.Second, topic: topic, produce: produce}
}

// pause returns the back-off after so many attempts.
func (a Action) pause(attempts int) time.Duration {
	const longest = 365 * 24 * time.Hour // so that it can be added to a time
	d := min(a.most, longest)
	if doublings := attempts - 1; a.first <= d>>doublings {
		d = a.first << doublings
	}
	return d - rand.N(d/5)
}
