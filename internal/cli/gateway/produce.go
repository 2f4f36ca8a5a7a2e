package gateway

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/base/private"
	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/cli/gateway/batch"
	"github.com/dualkafka/dualkafka/internal/cli/gateway/sequence"
	"github.com/dualkafka/dualkafka/internal/codec/record"
)

// leastProduce is the first version whose batches are of today's format.
const leastProduce = 3

// roomPatience is the least that a request waits for the writer to have room for its first record. By then its client has sent
// it again on another connection. Each try would keep its connection, and unless the client is idempotent each would be written.
const roomPatience = 30 * time.Second

var (
	errTransactions = errors.New("transactions are not offered; unset transactional.id")
	errNoRoom       = errors.New("the writer has had no room for a request, so its client is to send it again")
)

type producers struct {
	mu    sync.Mutex
	table sequence.Table[*outcome]
}

// An outcome is what becomes of a batch that was accepted.
type outcome struct {
	// admitted is closed when the writer has all the records or the batch is withdrawn, and settled when they have their receipts.
	admitted, settled chan struct{}
	left              atomic.Int32
	err               atomic.Pointer[error] // the first
	idempotent        bool
}

// A sent is one partition's share of a request. It has either an outcome or a refusal.
type sent struct {
	model.Partition
	outcome *outcome
	refusal *kerr.Error
}

// produce gives a request's records to the writer, and waits while that has no room. kmsg would take memory for as many
// partitions as the request claims to have, so it is read here.
func (c *conn) produce(r *kbin.Reader) (answer, error) {
	transactional, acks := r.NullableString() != nil, r.Int16()
	patience := max(time.Duration(r.Int32())*time.Millisecond, roomPatience)
	var all []sent
	var batches [][]byte
	for topics := r.ArrayLen(); topics > 0 && r.Ok(); topics-- {
		topic := r.String()
		for partitions := r.ArrayLen(); partitions > 0 && r.Ok(); partitions-- {
			if len(all) == maxPartitions {
				return nil, fmt.Errorf("a Produce names more than %d partitions", maxPartitions)
			}
			all, batches = append(all, sent{Partition: model.Partition{Topic: topic, Number: r.Int32()}}), append(batches, r.NullableBytes())
		}
	}
	if !r.Ok() || len(r.Src) > 0 {
		return nil, fmt.Errorf("%s: %w", kmsg.Produce.Name(), errMalformed)
	}
	first, cancel := context.WithTimeout(c.life, patience)
	defer cancel()
	for i := range all {
		var err error
		s := &all[i]
		s.outcome, s.refusal, err = c.take(first, s.Partition, batches[i], transactional)
		if s.outcome != nil && !s.outcome.idempotent {
			first = c.life // a retry of the request would write this batch again
		}
		if errors.Is(err, errNoRoom) {
			return nil, err
		} else if err != nil {
			c.refuse("refused a batch", "client", c.socket.RemoteAddr(), "topic", s.Topic, "partition", s.Number, "error", err)
		}
	}
	return func() (kmsg.Response, error) { return c.produced(all, acks) }, nil
}

// take accepts all of a batch or none of it. A refusal comes with its reason, unless it is only the wake of another. The context
// bounds the wait for room for the first record.
func (c *conn) take(first context.Context, p model.Partition, data []byte, transactional bool) (_ *outcome, refusal *kerr.Error, reason error) {
	b, err := batch.Parse(data)
	switch {
	case transactional || b.Transactional:
		return nil, kerr.TransactionalIDAuthorizationFailed, errTransactions
	case errors.Is(err, batch.ErrChecksum):
		return nil, kerr.CorruptMessage, err
	case errors.Is(err, batch.ErrTooLarge):
		return nil, kerr.MessageTooLarge, err
	case err != nil:
		return nil, kerr.InvalidRecord, err
	}
	refusal, reason = c.check(p, &b)
	o := &outcome{admitted: make(chan struct{}), settled: make(chan struct{}), idempotent: b.Producer >= 0}
	key := sequence.Key{Producer: b.Producer, Topic: p.Topic, Partition: p.Number}
	if o.idempotent && refusal != kerr.InvalidTopicException {
		switch verdict, earlier, err := c.producers.judge(first, key, spanOf(&b), o, refusal == nil); {
		case err != nil:
			return nil, nil, err
		case verdict == sequence.Retry:
			c.counts.retries.Add(1)
			return earlier, nil, nil
		case verdict == sequence.OutOfOrder:
			return nil, kerr.OutOfOrderSequenceNumber, nil
		case verdict == sequence.Fenced:
			return nil, kerr.InvalidProducerEpoch, nil
		}
	}
	if refusal != nil {
		return nil, refusal, reason
	}
	return o, nil, c.admit(first, key, &b, o)
}

func spanOf(b *batch.Batch) sequence.Span {
	return sequence.Span{Epoch: b.Epoch, First: b.Sequence, Count: b.Count}
}

// judge first waits for a batch of the producer's that came on another connection, and is still waiting for room.
func (p *producers) judge(ctx context.Context, key sequence.Key, span sequence.Span, o *outcome, acceptable bool) (sequence.Verdict, *outcome, error) {
	for ctx.Err() == nil {
		p.mu.Lock()
		verdict, earlier := p.table.Judge(key, span)
		decided := earlier == nil || wake.Closed(earlier.admitted)
		if decided && verdict == sequence.New && acceptable {
			p.table.Accept(key, span, o)
		}
		p.mu.Unlock()
		if decided {
			return verdict, earlier, nil
		}
		select {
		case <-earlier.admitted:
		case <-ctx.Done():
		}
	}
	return 0, nil, errNoRoom
}

func (p *producers) withdraw(key sequence.Key, span sequence.Span, o *outcome) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.table.Withdraw(key, span, o)
}

func (p *producers) forget(key sequence.Key) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.table.Forget(key)
}

func (g *Gateway) check(p model.Partition, b *batch.Batch) (*kerr.Error, error) {
	if refusal, err := g.lacks(p); err != nil {
		return refusal, err
	}
	switch err := private.Of(g.writer).Check(p.Topic, p.Number, b.All()); {
	case errors.Is(err, dualwrite.ErrTooLarge):
		return kerr.MessageTooLarge, err
	case err != nil:
		return kerr.InvalidRecord, err
	default:
		return nil, nil
	}
}

// lacks says why there is no such partition, as far as is known.
func (g *Gateway) lacks(p model.Partition) (*kerr.Error, error) {
	if err := client.CheckTopic(p.Topic); err != nil {
		return kerr.InvalidTopicException, err
	}
	layout := private.Of(g.writer).Layout(p.Topic)
	if layout.Missing || p.Number < 0 || layout.Span > 0 && p.Number >= layout.Span {
		return kerr.UnknownTopicOrPartition, errors.New("no cluster has the partition")
	}
	return nil, nil
}

// admit does not end with the connection: half a batch would be written again by its retry.
func (g *Gateway) admit(ctx context.Context, key sequence.Key, b *batch.Batch, o *outcome) error {
	defer close(o.admitted)
	o.left.Store(b.Count)
	done := func(_ dualwrite.Receipt, err error) {
		if err != nil && o.err.CompareAndSwap(nil, new(err)) {
			g.producers.forget(key)
		}
		if o.left.Add(-1) == 0 {
			close(o.settled)
		}
	}
	var err error
	for r := range b.All() {
		partition := key.Partition
		if r.Key == nil {
			if _, given := record.GivenID(r); given {
				partition = kafka.PartitionAny // a client's choice is arbitrary, and a repeat must meet the first
			}
		}
		r.Headers = withoutLate(r.Headers)
		if err == nil {
			err = private.Of(g.writer).Produce(ctx, key.Topic, partition, r, done)
		}
		if errors.Is(err, context.DeadlineExceeded) {
			g.producers.withdraw(key, spanOf(b), o)
			return errNoRoom
		} else if err != nil {
			done(dualwrite.Receipt{}, err)
		}
		ctx = g.life
	}
	return nil
}

func (c *conn) produced(all []sent, acks int16) (kmsg.Response, error) {
	response := kmsg.NewPtrProduceResponse()
	for i, s := range all {
		if s.outcome != nil {
			select {
			case <-s.outcome.settled:
			case <-c.ctx.Done():
				return nil, c.ctx.Err()
			}
			if err := s.outcome.err.Load(); err != nil && c.life.Err() == nil {
				// Some of its records may be written, so the code is one that no client tries again.
				s.refusal = kerr.InvalidRecord
				c.refuse("a batch has failed, in part or whole", "topic", s.Topic, "partition", s.Number, "error", *err)
			}
		}
		if acks == 0 && s.refusal != nil {
			return nil, fmt.Errorf("with acks=0, that is the only way to tell of %w", s.refusal)
		}
		if i == 0 || s.Topic != all[i-1].Topic {
			response.Topics = append(response.Topics, kmsg.ProduceResponseTopic{Topic: s.Topic})
		}
		topic := &response.Topics[len(response.Topics)-1]
		topic.Partitions = append(topic.Partitions, kmsg.ProduceResponseTopicPartition{
			Partition: s.Number, ErrorCode: codeOf(s.refusal), BaseOffset: -1, LogAppendTime: -1, LogStartOffset: -1,
		})
	}
	if acks == 0 {
		return nil, nil
	}
	return response, c.life.Err()
}

func (c *conn) initProducer(request *kmsg.InitProducerIDRequest) kmsg.Response {
	response := kmsg.NewPtrInitProducerIDResponse()
	if request.TransactionalID != nil {
		c.refuse("refused a producer", "client", c.socket.RemoteAddr(), "error", errTransactions)
		response.ErrorCode = kerr.TransactionalIDAuthorizationFailed.Code
	} else {
		response.ProducerID = rand.Int64N(1 << 53) // a client keeps it across restarts, and from gateway to gateway
	}
	return response
}
