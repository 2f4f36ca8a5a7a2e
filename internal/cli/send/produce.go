package send

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/cli/console"
	"github.com/dualkafka/dualkafka/internal/cli/recordio"
)

const (
	// admissionGrace is how long the lines already read may wait for room after a stop. They cannot be put back
	// into a pipe.
	admissionGrace = time.Second
	// longWait is the wait for room that deserves a word.
	longWait = 2 * time.Second
)

var (
	errNoTopic = errors.New(`the record has no "topic", and there is no --topic`)
	errStopped = errors.New("stopped before the writer had room for the record")
)

// ProduceOptions configure Produce. Only Text, Topic and Receipts are optional, and Writer needs Events.DeadLetter.
type ProduceOptions struct {
	Writer dualwrite.Options
	Input  *os.File
	Format recordio.Format
	Text   recordio.TextOptions
	// Topic overrides the records' own.
	Topic string
	// DrainTimeout bounds the wait for receipts and for the backlog, once the input has ended.
	DrainTimeout time.Duration

	// Receipts gets a line of JSON for each record, as soon as it is settled.
	Receipts io.Writer
	// Describe words an error for a receipt.
	Describe func(error) string
	// Failed is told of each line that is not safe, from several goroutines.
	Failed func(line int64, err error)
	// Progress is called about ten times a second.
	Progress func(dualwrite.Status)
	// Opened is given the writer, to watch.
	Opened func(*dualwrite.Writer)
}

// A ProduceReport says what became of the input.
type ProduceReport struct {
	// Lines is the number of the last line read. Stopped says that it was not the last of the input.
	Lines   int64 `json:"lines"`
	Stopped bool  `json:"stopped"`
	// Safe and Refused count records by their receipts. Malformed counts the lines that were not records.
	Safe      uint64 `json:"safe"`
	Refused   uint64 `json:"refused"`
	Malformed uint64 `json:"malformed"`
	Totals
}

type producer struct {
	ProduceOptions
	*run
	receipts *receiptPrinter // nil if they are not printed

	safe, refused, malformed atomic.Uint64
	// offered is the line that the writer is being offered, or 0.
	offered atomic.Int64
}

// Produce writes records until the input or the context ends. The report is nil if the writer could not be opened.
func Produce(ctx context.Context, opts ProduceOptions) (*ProduceReport, error) {
	p := &producer{ProduceOptions: opts}
	var err error
	if p.run, err = begin(ctx, opts.Writer, opts.Opened, p.watch()); err != nil {
		return nil, err
	}
	if opts.Receipts != nil {
		p.receipts = printReceipts(opts.Receipts, p.abort)
	}
	reader := recordio.NewReader(console.Input(p.ctx, opts.Input), opts.Format)
	reader.Text = opts.Text
	reader.Warn = func(line int64, warning recordio.Warning) { p.Writer.Logger.Warn(string(warning), "line", line) }
	readErr := p.feed(reader)
	report := &ProduceReport{Lines: reader.Line(), Stopped: readErr != nil}
	if errors.Is(readErr, console.ErrStopped) {
		readErr = nil
	}

	draining, cancel := context.WithTimeout(p.ctx, opts.DrainTimeout)
	defer cancel()
	p.poll(draining, pollInterval, func(s dualwrite.Status) bool { return s.Pending == 0 && p.due(s) == 0 })
	report.Totals, err = p.end()
	if p.receipts != nil {
		err = errors.Join(err, p.receipts.close())
	}
	report.Safe, report.Refused, report.Malformed = p.safe.Load(), p.refused.Load(), p.malformed.Load()
	return report, errors.Join(readErr, err)
}

// watch returns what the run's watcher calls. Back-pressure is silent, and would look like a hang.
func (p *producer) watch() func(dualwrite.Status) {
	var line int64
	var since time.Time
	var told bool
	return func(s dualwrite.Status) {
		p.Progress(s)
		if now := p.offered.Load(); now != line {
			line, since, told = now, time.Now(), false
		} else if line != 0 && !told && time.Since(since) >= longWait {
			p.Writer.Logger.Warn("the writer is full, so the input waits for a cluster to take records", "line", line)
			told = true
		}
	}
}

func (p *producer) feed(reader *recordio.Reader) error {
	admission, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(p.ctx, func() { time.AfterFunc(admissionGrace, cancel) })()
	for {
		if p.receipts != nil {
			p.receipts.awaitRoom(p.ctx)
		}
		msg, err := reader.Read()
		if bad, ok := errors.AsType[*recordio.LineError](err); ok {
			p.fail(&p.malformed, bad.Line, bad.Err)
			continue
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("reading the input: %w", err)
		}
		p.offer(admission, reader.Line(), msg)
	}
}

func (p *producer) offer(ctx context.Context, line int64, msg *kafka.Message) {
	if p.Topic != "" {
		msg.TopicPartition.Topic = &p.Topic
	}
	if msg.TopicPartition.Topic == nil {
		p.fail(&p.malformed, line, errNoTopic)
		return
	}
	p.offered.Store(line)
	err := p.writer.Produce(ctx, msg, func(r dualwrite.Receipt, err error) { p.settle(line, r, err) })
	p.offered.Store(0)
	if errors.Is(err, context.Canceled) {
		err = errStopped
	}
	if err != nil {
		p.fail(&p.refused, line, err)
	}
}

func (p *producer) settle(line int64, r dualwrite.Receipt, err error) {
	if err != nil {
		p.fail(&p.refused, line, err)
		return
	}
	p.safe.Add(1)
	if p.receipts != nil {
		p.receipts.safe(line, r)
	}
}

func (p *producer) fail(count *atomic.Uint64, line int64, err error) {
	count.Add(1)
	p.Failed(line, err)
	if p.receipts != nil {
		p.receipts.failure(line, p.Describe(err))
	}
}
