package groups

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/merge"
)

// nextOrderWait is long, so that the order is that of the writers' clocks and not of the clusters' answers. The ends of
// the logs cut it short.
const nextOrderWait = 2 * time.Second

var errEnough = errors.New("enough was read")

// readNext returns a partition's next records, and the checkpoint that follows them. It runs a consumer outside the group
// from the group's checkpoint, so no rule of the merge is written twice.
func (v *survey) readNext(ctx context.Context, p *partition, req SkipRequest) (records []merge.Record, _ checkpoint.Checkpoint, _ error) {
	before, _ := p.resume.Encode(math.MaxInt32)
	consumer, err := merge.Open(merge.Options{
		A: v.opts.A, B: v.opts.B, Logger: v.opts.Logger, Topics: []string{p.id.Topic}, Partitions: []int32{p.id.Number},
		UntilEnd: true, OrderWait: nextOrderWait, Unstamped: req.Unstamped, MaxBatch: 1,
		Load: func(context.Context, string, int32) ([]byte, error) { return []byte(before), nil },
	})
	if err != nil {
		return nil, checkpoint.Checkpoint{}, err
	}
	var after []byte
	var repeats uint64
	var withID time.Time // the latest of the records that have one
	err = consumer.Run(ctx, func(_ context.Context, batch *merge.Batch) error {
		// The merge has dropped a record for its id. It may be the mended copy of one that is skipped, which must be delivered.
		dropped := consumer.Status().RepeatedIDs
		if dropped > repeats && !withID.IsZero() {
			v.warn("the skip stops before a record that repeats an id, which may have to be delivered")
			return errEnough
		}
		for _, gap := range batch.Gaps {
			v.warn("members will not be told of a gap before these records, which stays open: %s", gap)
		}
		r := batch.Records[0]
		records, after, repeats = append(records, r), batch.Checkpoint(), dropped
		if r.ID != "" && r.WriterTime.After(withID) {
			withID = r.WriterTime
		}
		if len(records) == req.Count {
			return errEnough
		}
		return nil
	})
	switch {
	case ctx.Err() != nil:
		return nil, checkpoint.Checkpoint{}, context.Cause(ctx)
	case err != nil && !errors.Is(err, errEnough):
		return nil, checkpoint.Checkpoint{}, err
	case len(records) == 0:
		return nil, checkpoint.Checkpoint{}, fmt.Errorf("%w: the group has finished all that can be read", ErrNothingToSkip)
	}
	cp, err := checkpoint.Decode(string(after))
	cp.IDs.Recall = p.resume.IDs.Recall // it is sized for a member's share of memory
	if !withID.IsZero() {
		// A skipped record was never delivered, so it may be sent anew under its id.
		cp.IDs.From = max(cp.IDs.From, time.Duration(withID.UnixNano())+time.Microsecond)
	}
	return records, cp, err
}
