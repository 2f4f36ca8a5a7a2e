package merge

import (
	"context"
	"fmt"
	"log/slog"
	"math/bits"

	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

// A verdict is the Action that OnFailure chose for a record.
type verdict struct {
	Action
	*Failure
}

// judge takes a handler's error, during its turn. It returns nil unless there is an Action to carry out.
func (r *run) judge(ctx context.Context, p *partition, err error) *verdict {
	f := p.failure(err)
	switch {
	case r.opts.OnFailure == nil || f.unfinished == 0:
		r.failed(ctx, f)
		return nil
	case ctx.Err() != nil: // whatever the error says, the record is not to blame
		return nil
	}
	r.failures.Add(1)
	if !p.blame(f) {
		p.log().Debug("the handler has failed on a batch; trying its records one at a time", "error", err)
		return nil
	}
	action := r.opts.OnFailure(f)
	switch {
	case action.kind == stopAction:
		r.failed(ctx, f)
	case action.kind == deadLetterAction && action.topic == p.id.Topic:
		r.failed(ctx, fmt.Errorf("a record cannot be a dead letter in its own topic: %w", f))
	default:
		return &verdict{action, f}
	}
	return nil
}

// failure returns what the handler's error on the last batch is about. The handler may have changed its own Records.
func (p *partition) failure(err error) *Failure {
	p.mu.Lock()
	defer p.mu.Unlock()
	first, unfinished := p.core.Unfinished()
	return &Failure{Record: newBatch(p, first, nil).Records[0], Err: err, Attempts: 1, unfinished: unfinished}
}

// blame reports whether a record has failed alone, and if so completes its Failure.
func (p *partition) blame(f *Failure) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	f.Attempts, p.batch = p.core.Failed(), nil
	if f.Attempts > 1 {
		f.DeadLetterErr = p.deadLetterErr
	}
	return f.Attempts > 0
}

// carryOut does what a verdict says. It has no turn, so however long it takes, it holds up no other partition.
func (r *run) carryOut(ctx context.Context, p *partition, v *verdict) {
	var unwritten error
	if v.kind == deadLetterAction {
		unwritten = r.writeDeadLetter(ctx, p, v)
	}
	log := v.logger(p)
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.core.Undecided() {
		return
	}
	p.deadLetterErr = nil
	switch {
	case v.kind == skipAction:
		p.core.Skip()
		r.skipped.Add(1)
		log.Warn("skipped a record that the handler has failed on")
	case v.kind == retryAction:
		p.core.Retry(r.clock.Now() + v.pause(v.Attempts))
		if bits.OnesCount(uint(v.Attempts)) == 1 { // ever more rarely
			log.Warn("the handler has failed on a record; its partition waits to retry it")
		}
	case unwritten == nil:
		p.core.Skip()
		r.deadLettered.Add(1)
		log.Warn("dead-lettered a record that the handler has failed on", "to", v.topic)
	default:
		p.core.Retry(r.clock.Now() + v.pause(v.Attempts))
		if state, _ := p.core.State(); state != ownership.Revoking && ctx.Err() == nil {
			p.deadLetterErr = unwritten
			log.Error("cannot write a dead letter; its partition waits to retry the record", "to", v.topic, "write_error", unwritten)
		}
	}
}

// writeDeadLetter waits for the receipt while it keeps the partition's state machine going. It gives up if the partition is
// to be handed over; the next owner's dead letter then has the same id.
func (r *run) writeDeadLetter(ctx context.Context, p *partition, v *verdict) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	written := make(chan error, 1)
	go func() { written <- v.produce(ctx, deadLetter(v.Failure, r.opts.Group, v.topic)) }()
	for p.step() != ownership.Revoking && locked(&p.mu, p.core.Undecided) {
		select {
		case err := <-written:
			return err
		case <-p.stepDue:
		}
	}
	cancel()
	return <-written
}

func (v *verdict) logger(p *partition) *slog.Logger {
	r := &v.Record
	log := p.log().With("cluster", r.Cluster, "offset", r.Offset)
	if !r.Stamp.IsZero() {
		log = log.With("stamp", r.Stamp.String())
	}
	return log.With("attempts", v.Attempts, "error", v.Err)
}
