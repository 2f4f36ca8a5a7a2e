//go:build kafka

package grouptest

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/client"
	"github.com/dualkafka/dualkafka/internal/clitest"
	"github.com/dualkafka/dualkafka/internal/rig"
	"github.com/dualkafka/dualkafka/internal/verdict"
)

// beat is how often each partition gets a record, and so the precision of the pauses.
const beat = 50 * time.Millisecond

// A ledger is what went into a group's partitions, and what came out. An ID's Partition is an index of partitions.
type ledger struct {
	t          testing.TB
	partitions []client.Partition
	all        verdict.Checker
	each       []verdict.Checker // for the pauses
	out        *os.File          // where every member prints
	flushed    chan struct{}

	mu      sync.Mutex
	seen    map[verdict.ID]bool
	repeats []verdict.ID
	writers int
}

// A line is what the ledger reads of `dualctl consume --format json`.
type line struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Value     string `json:"value"`
	Late      bool   `json:"late"`
}

func newLedger(t testing.TB, partitions []client.Partition) *ledger {
	in, out := clitest.Pipe(t)
	l := &ledger{
		t: t, partitions: partitions, each: make([]verdict.Checker, len(partitions)),
		out: out, flushed: make(chan struct{}, 1), seen: map[verdict.ID]bool{},
	}
	var reading sync.WaitGroup
	reading.Go(func() {
		for lines := bufio.NewScanner(in); lines.Scan(); {
			if len(lines.Bytes()) == 0 {
				l.flushed <- struct{}{}
			} else if err := l.delivered(lines.Bytes()); err != nil {
				t.Errorf("%s: %v", lines.Bytes(), err)
			}
		}
	})
	t.Cleanup(func() {
		_ = out.Close() // The members have been killed by now, so this is the last writer.
		reading.Wait()
	})
	return l
}

func (l *ledger) delivered(text []byte) error {
	var record line
	if err := json.Unmarshal(text, &record); err != nil {
		return err
	}
	id, err := verdict.ParseID([]byte(record.Value))
	if err != nil {
		return err
	}
	if slices.Index(l.partitions, client.Partition{Topic: record.Topic, Number: record.Partition}) != int(id.Partition) {
		return fmt.Errorf("%s was sent to another partition", id)
	}
	now := time.Now()
	l.all.Delivered(id, now, record.Late)
	l.each[id.Partition].Delivered(id, now, record.Late)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.seen[id] {
		l.repeats = append(l.repeats, id)
	}
	l.seen[id] = true
	return nil
}

// flush waits until all that has been printed is counted.
func (l *ledger) flush() {
	_, err := l.out.WriteString("\n")
	rig.Must(l.t, err)
	select {
	case <-l.flushed:
	case <-time.After(rig.Patience):
		l.t.Fatal("the members' output is not being read")
	}
}

// takeRepeats returns the repeats since it was last called.
func (l *ledger) takeRepeats() (repeats []verdict.ID) {
	l.flush()
	l.mu.Lock()
	defer l.mu.Unlock()
	repeats, l.repeats = l.repeats, nil
	return repeats
}

// caughtUp returns a check that each partition has delivered a record that is yet to be sent.
func (l *ledger) caughtUp() func() error {
	sent := make([]int, len(l.each))
	for i := range l.each {
		sent[i] = l.each[i].Counts().Sent
	}
	return func() error {
		for i := range l.each {
			if counts := l.each[i].Counts(); counts.Delivered <= sent[i] {
				return fmt.Errorf("%v stands at %+v", l.partitions[i], counts)
			}
		}
		return nil
	}
}

// A producer sends a message, and calls acknowledged once it is safe.
type producer func(m *kafka.Message, acknowledged func(error)) error

// write sends a record to each partition at every beat, as a new writer, until stop is called. Ordinals count from 1,
// as the stamps' seqs do.
func (l *ledger) write(produce producer, finish func()) (stop func()) {
	l.writers++
	writer, done := l.writers, make(chan struct{})
	var writing sync.WaitGroup
	writing.Go(func() {
		for ordinal, beats := uint64(1), time.Tick(beat); ; ordinal++ {
			for i := range l.partitions {
				l.send(produce, verdict.ID{Writer: writer, Partition: int32(i), Ordinal: ordinal})
			}
			select {
			case <-beats:
			case <-done:
				return
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(done)
		writing.Wait()
		finish()
	})
	l.t.Cleanup(stop)
	return stop
}

func (l *ledger) send(produce producer, id verdict.ID) {
	p := l.partitions[id.Partition]
	l.all.Sent(id)
	l.each[id.Partition].Sent(id)
	m := &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &p.Topic, Partition: p.Number}, Value: []byte(id.String())}
	acknowledged := func(err error) {
		if err != nil {
			l.t.Errorf("%s: %v", id, err)
		} else {
			l.all.Acknowledged(id, time.Now())
		}
	}
	if err := produce(m, acknowledged); err != nil {
		acknowledged(err)
	}
}

// writeBoth starts a dual writer. Once it has stopped, both clusters have all its records, unless the test has ended.
func (f *fleet) writeBoth() {
	w, err := dualwrite.Open(dualwrite.Options{Dir: f.t.TempDir(), A: f.config(a), B: f.config(b), Logger: slog.New(slog.DiscardHandler)})
	rig.Must(f.t, err)
	f.stopWriter = f.write(func(m *kafka.Message, acknowledged func(error)) error {
		return w.Produce(context.Background(), m, func(_ dualwrite.Receipt, err error) { acknowledged(err) })
	}, func() {
		ctx, cancel := context.WithTimeout(f.t.Context(), rig.Patience)
		defer cancel()
		for ctx.Err() == nil && slices.ContainsFunc(w.Status().Clusters, func(c dualwrite.ClusterStatus) bool { return c.Backlog > 0 }) {
			time.Sleep(beat)
		}
		if err := errors.Join(ctx.Err(), w.Close(ctx)); err != nil && !f.t.Failed() {
			f.t.Errorf("the writer has not refilled both clusters: %v: %+v", err, w.Status())
		}
	})
}
