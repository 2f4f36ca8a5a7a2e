package repair

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/dualkafka/dualkafka/internal/admin/audit"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/model"
)

// A round is sent when it has this many records or bytes, and is confirmed before the next is read.
const (
	roundRecords  = 10_000
	maxRoundBytes = 8 << 20
)

// SenderOptions say where copies go, and who hears what became of them.
type SenderOptions struct {
	Target client.Target
	// Topics are those of the copies, as that cluster has them.
	Topics []client.TopicDescription
	// Timeout is how long the cluster may go without confirming a copy.
	Timeout time.Duration
	// MaxRate limits the bytes of keys, values and headers in a second. Zero is no limit.
	MaxRate int64

	// These are called within Add and Flush.
	Copied  func(*audit.Copy)
	Refused func(c *audit.Copy, reason error)
}

// A Sender appends copies to one cluster, in rounds. It must be closed, and is of no more use after an error.
//
// A round goes through a gapless producer, which keeps its order. A broker refuses a whole batch for one record, and
// that ends such a producer, so what is left of the round then goes through one that gives each record its own batch.
type Sender struct {
	opts     SenderOptions
	throttle throttle

	round []*audit.Copy
	bytes int

	gapless, single *producer // nil until needed
}

// A producer is a client's, with its reports, which always have room.
type producer struct {
	*client.Producer[*audit.Copy]
	reports chan client.Report[*audit.Copy]
}

// NewSender returns a Sender whose producers leave it to the broker to say what is too large, and whose batches never are.
func NewSender(opts SenderOptions) *Sender {
	const largestFetch, defaultBatch = 100_000_000, 1_000_000
	config := &opts.Target.Config
	batch := client.IntProperty(*config, "batch.size", defaultBatch)
	for _, topic := range opts.Topics {
		if limit, err := strconv.Atoi(topic.Effective["max.message.bytes"]); err == nil {
			batch = min(batch, max(limit, 1))
		}
	}
	config.Properties = maps.Clone(config.Properties)
	config.Properties["batch.size"] = batch
	config.Properties["message.max.bytes"] = largestFetch
	return &Sender{opts: opts, throttle: throttle{rate: opts.MaxRate}}
}

// Add puts a copy in the round, and sends that if it is full.
func (s *Sender) Add(ctx context.Context, c *audit.Copy) error {
	s.round = append(s.round, c)
	s.bytes += len(c.Key) + len(c.Value)
	for _, h := range c.Headers {
		s.bytes += len(h.Key) + len(h.Value)
	}
	if len(s.round) < roundRecords && s.bytes < s.throttle.roundBytes() {
		return nil
	}
	return s.Flush(ctx)
}

// Flush sends the round, and waits until each of its copies is confirmed or refused.
func (s *Sender) Flush(ctx context.Context) error {
	if len(s.round) == 0 {
		return nil
	}
	if err := s.throttle.admit(ctx, s.bytes); err != nil {
		return err
	}
	round := s.round
	s.round, s.bytes = nil, 0
	return s.deliver(ctx, round)
}

func (s *Sender) deliver(ctx context.Context, round []*audit.Copy) (err error) {
	if s.gapless == nil {
		if s.gapless, err = s.open(0); err != nil {
			return err
		}
	}
	failed, err := s.send(ctx, s.gapless, round)
	if err != nil || len(failed) == 0 {
		return err
	}
	client.CloseBriefly(s.gapless)
	s.gapless = nil
	if s.single == nil {
		if s.single, err = s.open(1); err != nil {
			return err
		}
	}
	round = slices.DeleteFunc(round, func(c *audit.Copy) bool { return failed[c] == nil })
	if failed, err = s.send(ctx, s.single, round); err != nil {
		return err
	}
	for _, c := range round {
		if reason := failed[c]; client.RefusesRecords(client.Code(reason)) {
			s.opts.Refused(c, reason)
		} else if reason != nil && err == nil {
			err = writeError(c.Topic, reason)
		}
	}
	return err
}

func (s *Sender) open(batch int) (*producer, error) {
	p := &producer{reports: make(chan client.Report[*audit.Copy], roundRecords)}
	var err error
	p.Producer, err = client.NewProducer(s.opts.Target, client.ProducerOptions[*audit.Copy]{
		Batch:    batch,
		NoCreate: true,
		OnReports: func(reports []client.Report[*audit.Copy]) {
			for _, r := range reports {
				p.reports <- r
			}
		},
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

// send counts the copies that arrive, and returns the errors of the others. If it fails itself, so has the producer.
func (s *Sender) send(ctx context.Context, p *producer, round []*audit.Copy) (failed map[*audit.Copy]error, err error) {
	failed = map[*audit.Copy]error{}
	pending := 0
	for _, c := range round {
		_, err := p.Send(client.Run[*audit.Copy]{Partition: c.Partition, Tag: c, Len: 1, Fill: func(_ int, r *model.Record) error {
			*r = c.Record
			return nil
		}})
		if err != nil {
			failed[c] = err
		} else {
			pending++
		}
	}
	silence := time.NewTimer(s.opts.Timeout)
	defer silence.Stop()
	for ; pending > 0; pending-- {
		select {
		case r := <-p.reports:
			silence.Reset(s.opts.Timeout)
			if r.Err != nil {
				failed[r.Tag] = r.Err
			} else {
				s.opts.Copied(r.Tag)
			}
			if r.Err != nil && p == s.gapless && len(failed) == 1 {
				p.Retire() // so that what it still holds is reported at once
			}
		case <-silence.C:
			return nil, fmt.Errorf("no copy was confirmed for %s; see dualctl check, and run this again", s.opts.Timeout)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return failed, nil
}

func writeError(topic string, reason error) error {
	advice := "see dualctl check, and run this again"
	if client.Code(reason) == client.TopicDenied {
		advice = "repair needs the right to Write to it"
	}
	return fmt.Errorf("writing to topic %q: %w; %s", topic, reason, advice)
}

// Close destroys the producers. A copy that was in flight may yet reach the log.
func (s *Sender) Close() {
	for _, p := range []*producer{s.gapless, s.single} {
		if p != nil {
			client.CloseBriefly(p)
		}
	}
}
