package repair

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/audit"
	"github.com/dualkafka/dualkafka/internal/client"
)

// A round is sent when it has this many records or bytes, and is confirmed before the next is read.
const (
	roundRecords  = 10_000
	maxRoundBytes = 8 << 20
)

// A sender appends copies to one cluster, in rounds.
//
// A round goes through a gapless producer, which keeps its order. A broker refuses a whole batch for one record, and
// that ends such a producer, so what is left of the round then goes through one that gives each record its own batch.
type sender struct {
	name     cluster.Name
	target   client.Target
	timeout  time.Duration
	result   *Result
	throttle throttle

	round []*audit.Copy
	bytes int

	gapless, lone *pipe // nil until needed
}

// A pipe is a producer and its reports, which always have room.
type pipe struct {
	*client.Producer[audit.Copy]
	reports chan client.Report[audit.Copy]
}

func (s *sender) add(ctx context.Context, c *audit.Copy) error {
	s.round = append(s.round, c)
	s.bytes += len(c.Key) + len(c.Value)
	for _, h := range c.Headers {
		s.bytes += len(h.Key) + len(h.Value)
	}
	if len(s.round) < roundRecords && s.bytes < s.throttle.roundBytes() {
		return nil
	}
	return s.flush(ctx)
}

func (s *sender) flush(ctx context.Context) error {
	if len(s.round) == 0 {
		return nil
	}
	if err := s.throttle.admit(ctx, s.bytes); err != nil {
		return err
	}
	round := s.round
	s.round, s.bytes = nil, 0
	if err := s.deliver(ctx, round); err != nil {
		return fmt.Errorf("cluster %s: %w", s.name, err)
	}
	return nil
}

func (s *sender) deliver(ctx context.Context, round []*audit.Copy) (err error) {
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
	if s.gapless = nil; s.lone == nil {
		if s.lone, err = s.open(1); err != nil {
			return err
		}
	}
	round = slices.DeleteFunc(round, func(c *audit.Copy) bool { return failed[c] == nil })
	if failed, err = s.send(ctx, s.lone, round); err != nil {
		return err
	}
	for _, c := range round {
		if reason := failed[c]; isVerdict(reason) {
			s.refuse(c, reason)
		} else if reason != nil && err == nil {
			err = writeError(*c.TopicPartition.Topic, reason)
		}
	}
	return err
}

func (s *sender) open(batch int) (*pipe, error) {
	p := &pipe{reports: make(chan client.Report[audit.Copy], roundRecords)}
	var err error
	p.Producer, err = client.NewProducer(s.target, client.ProducerOptions[audit.Copy]{
		Batch: batch,
		OnReports: func(reports []client.Report[audit.Copy]) {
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

// send counts the copies that arrive, and returns the errors of the others. If it fails itself, so has the pipe.
func (s *sender) send(ctx context.Context, p *pipe, round []*audit.Copy) (failed map[*audit.Copy]error, err error) {
	failed = map[*audit.Copy]error{}
	pending := 0
	for _, c := range round {
		_, err := p.Send(1, func(_ int, m *kafka.Message) error {
			*m = *c.Message
			m.Opaque = c
			return nil
		})
		if err != nil {
			failed[c] = err
		} else {
			pending++
		}
	}
	silence := time.NewTimer(s.timeout)
	defer silence.Stop()
	for ; pending > 0; pending-- {
		select {
		case r := <-p.reports:
			silence.Reset(s.timeout)
			if r.Err != nil {
				failed[r.Ticket] = r.Err
			} else {
				s.result.copied(s.name)
			}
			if r.Err != nil && p == s.gapless && len(failed) == 1 {
				p.Retire() // so that what it still holds is reported at once
			}
		case <-silence.C:
			return nil, fmt.Errorf("no copy was confirmed for %s; see dualctl check, and run this again", s.timeout)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return failed, nil
}

// isVerdict reports whether an error is about the record, and not about the topic or the cluster.
func isVerdict(err error) bool {
	switch client.Code(err) {
	case kafka.ErrMsgSizeTooLarge, kafka.ErrRecordListTooLarge, kafka.ErrInvalidRecord, kafka.ErrInvalidTimestamp:
		return true
	default:
		return false
	}
}

func writeError(topic string, reason error) error {
	advice := "see dualctl check, and run this again"
	if client.Code(reason) == kafka.ErrTopicAuthorizationFailed {
		advice = "repair needs the right to Write to it"
	}
	return fmt.Errorf("writing to topic %q: %w; %s", topic, reason, advice)
}

func (s *sender) refuse(c *audit.Copy, reason error) {
	if s.result.Refused++; len(s.result.Refusals) < maxRefusals {
		at := c.TopicPartition
		s.result.Refusals = append(s.result.Refusals, Refusal{s.name, *at.Topic, at.Partition, c.Stamp, int64(at.Offset), reason.Error()})
	}
}

func (s *sender) close() {
	for _, p := range []*pipe{s.gapless, s.lone} {
		if p != nil {
			client.CloseBriefly(p)
		}
	}
}
