package client

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/broker/native"
)

const (
	// A record's id is the number of its run, and in these low bits its place in that.
	placeBits    = 16
	longestPoll  = time.Minute // Close does not wait for it
	purgeTimeout = time.Second
	// replicationWaitMillis bounds a leader's wait for its followers; the batch is then retried. A broker serves a
	// connection's requests one at a time, so a partition that has lost a follower holds up the broker's others
	// for that long, which by default is 30 s.
	replicationWaitMillis = 5000
	// requestsInFlight is for each connection. It lets 400 quiet partitions a second reach a broker that is 80 ms
	// away. In a broker that cannot keep up they only queue, where their records can no longer join a batch.
	requestsInFlight = 32
	// These are the most that librdkafka allows.
	longestLingerMillis = 900_000
	largestMessage      = 1_000_000_000
)

// AnyPartition leaves the choice to librdkafka's partitioner.
const AnyPartition = kafka.PartitionAny

// A Run is some records for one partition, in order.
type Run[T any] struct {
	Partition
	// Tag comes back in the run's reports.
	Tag T
	Len int // below 65,536
	// Fill gives the i-th record, in one that is reused. Its bytes are copied before the next call.
	Fill func(i int, r *model.Record) error
}

// A Report says how the delivery of some consecutive records of a run ended.
type Report[T any] struct {
	Tag T
	Delivery
}

// A Delivery is the outcome for Count records of a run, from its First on.
type Delivery struct {
	First, Count int
	Err          error
	// Partition and Offset say where the first of them is, if Err is nil.
	Partition int32
	Offset    int64
}

// ProducerOptions configure a Producer. The callbacks run one at a time, on the producer's own goroutine.
type ProducerOptions[T any] struct {
	// Batch, unless it is 0, is the exact number of records in each batch: a partition's wait until there are so many.
	// Such a producer is not idempotent, so it keeps their order only with one batch in flight, but it outlives a
	// refusal. It leaves the limit on a record's size to the broker.
	Batch int
	// NoCreate keeps it from having a broker create the topics that it asks about.
	NoCreate bool
	// OnReports gets the delivery reports in the order that librdkafka made them. It must not keep the slice.
	OnReports func([]Report[T])
	// OnFatal says that the producer is of no more use. Only idempotence raises such errors.
	OnFatal func(error)
}

// A Producer sends runs of records.
type Producer[T any] struct {
	handle
	opts     ProducerOptions[T]
	producer *native.Producer
	pending  pending[T]

	sending sync.Mutex
	record  model.Record // for Fill
	retired atomic.Bool
}

// NewProducer creates a producer. It connects in the background.
func NewProducer[T any](target Target, opts ProducerOptions[T]) (*Producer[T], error) {
	props := configure(target.Config, Producing, kafka.ConfigMap{"request.timeout.ms": replicationWaitMillis})
	if opts.Batch > 0 {
		props["enable.idempotence"], props["enable.gapless.guarantee"] = false, false
		props["batch.num.messages"], props["linger.ms"] = opts.Batch, longestLingerMillis
		props["batch.size"], props["message.max.bytes"] = largestMessage, largestMessage
	}
	if opts.NoCreate {
		props["allow.auto.create.topics"] = false
	}
	p := &Producer[T]{opts: opts, pending: pending[T]{runs: map[uintptr]pendingRun[T]{}, partitions: map[Partition]count{}}}
	p.init(target, props)
	var err error
	if p.producer, err = native.NewProducer(p.props, p.listener()); err != nil {
		return nil, err
	}
	if opts.Batch == 0 && p.props["max.in.flight"] == "" {
		p.producer.Pipeline(requestsInFlight)
	}
	p.start(p.producer)
	p.tasks.Go(p.pollUntilClosed)
	return p, nil
}

func (p *Producer[T]) pollUntilClosed() {
	var polled []native.Report
	var reports []Report[T]
	var raised *native.Error
	for p.call(func() error { polled, raised = p.producer.Poll(longestPoll, polled[:0]); return nil }) == nil {
		if len(polled) > 0 {
			reports = p.pending.tag(polled, reports[:0])
			p.opts.OnReports(reports)
			p.pending.reported(polled)
			clear(reports)
		}
		if raised == nil {
			continue
		}
		if raised.Cause.IsFatal() && !p.retired.Load() && p.opts.OnFatal != nil {
			p.opts.OnFatal(explainFatal(raised.Cause))
		}
		p.noteError(raised.Cause)
	}
}

// Send queues a run. It stops at the first record that fails, and returns how many were queued. Those get reports.
func (p *Producer[T]) Send(run Run[T]) (queued int, err error) {
	p.sending.Lock()
	defer p.sending.Unlock()
	if p.retired.Load() {
		return 0, ErrClosed
	}
	filled := 0
	for ; filled < run.Len; filled++ {
		if err = run.Fill(filled, &p.record); err != nil {
			break
		}
		p.producer.Add(&p.record)
	}
	id := p.pending.begin(run.Partition, run.Tag, filled)
	refusal := p.call(func() (err error) { queued, err = p.producer.Send(run.Partition, id); return err })
	if queued < filled {
		p.pending.reported([]native.Report{{FirstID: id, Count: filled - queued}})
		err = refusal
	}
	return queued, err
}

// Retire ends all sending, fails whatever is still queued or in flight, and waits briefly until all of it has been
// reported. Those reports are in no order: librdkafka fails a partition's newest records before those that a
// connection has taken over. A request that was already sent may yet reach the log.
func (p *Producer[T]) Retire() {
	p.sending.Lock()
	p.retired.Store(true)
	p.sending.Unlock()
	_ = p.call(func() error { p.producer.Purge(); return nil })
	for deadline := time.Now().Add(purgeTimeout); !p.pending.empty() && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}

// Close retires and destroys the producer. No callback runs after it returns.
func (p *Producer[T]) Close() {
	p.Retire()
	_ = p.call(func() error { p.cancel(); p.producer.Interrupt(); return nil })
	p.close(p.producer.Destroy)
}
