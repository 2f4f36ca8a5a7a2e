package demo

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/cli/gateway"
)

const (
	statusInterval = 50 * time.Millisecond
	closeTimeout   = 5 * time.Second
)

// A bulletin is one line from the child to its parent. One of its fields is set.
type bulletin struct {
	Acknowledged *int          `json:",omitempty"`
	Status       *writerStatus `json:",omitempty"`
}

// A writerStatus is what the demo shows of a dualwrite.Status.
type writerStatus struct {
	Epoch      uint64
	States     [2]dualwrite.State
	Backlog    [2]uint64
	OnlyOnDisk uint64
}

// Child is the demo's writer. It produces a record for each number that it reads, and prints receipts and its status.
// It ends with its input, and so cannot outlive its parent.
func Child(ctx context.Context, dir string, a, b cluster.Config, byGateway bool, numbers io.Reader, out io.Writer) error {
	opts := dualwrite.Options{Dir: dir, A: a, B: b, Logger: quiet}
	if byGateway {
		opts = gateway.Tune(opts)
	}
	w, err := dualwrite.Open(opts)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	encoder := json.NewEncoder(out)
	post := func(news bulletin) {
		mu.Lock()
		defer mu.Unlock()
		_ = encoder.Encode(news) // If the parent is gone, the input ends too.
	}
	posting, stop := context.WithCancel(ctx)
	var poster sync.WaitGroup
	poster.Go(func() { every(posting, statusInterval, func() { post(bulletin{Status: statusOf(w)}) }) })

	if byGateway {
		err = produceByGateway(ctx, w, opts, numbers, post)
	} else {
		err = produceNumbers(ctx, w, numbers, post)
	}
	stop()
	poster.Wait()
	closing, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	err = errors.Join(err, w.Close(closing))
	post(bulletin{Status: statusOf(w)})
	return err
}

func produceNumbers(ctx context.Context, w *dualwrite.Writer, numbers io.Reader, post func(bulletin)) error {
	name := topic
	lines := bufio.NewScanner(numbers)
	for lines.Scan() {
		n, err := strconv.Atoi(lines.Text())
		if err != nil {
			return err
		}
		msg := &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &name, Partition: int32(n % partitions)}, Value: lines.Bytes()}
		err = w.Produce(ctx, msg, func(_ dualwrite.Receipt, err error) {
			if err == nil {
				post(bulletin{Acknowledged: &n})
			}
		})
		if err != nil {
			return err
		}
	}
	return lines.Err()
}

func statusOf(w *dualwrite.Writer) *writerStatus {
	full := w.Status()
	s := &writerStatus{Epoch: full.Epoch, OnlyOnDisk: full.OnlyOnDisk}
	for _, c := range full.Clusters {
		s.States[c.Name], s.Backlog[c.Name] = c.State, c.Backlog
	}
	return s
}
