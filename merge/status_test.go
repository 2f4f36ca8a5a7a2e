package merge_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/merge"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

func TestAConsumerIsReadyWhileItReachesACluster(t *testing.T) {
	s := newStage(t, 1)
	c := s.start()
	c.awaitStart()
	s.SetDown(0, true)
	c.awaitStatus("only b", func(s merge.Status) bool { return !s.Clusters[0].Reachable && s.Clusters[1].Reachable })
	rig.Must(t, c.Ready())
	s.SetDown(1, true)
	c.awaitStatus("neither", func(s merge.Status) bool { return !s.Clusters[1].Reachable })
	if c.Ready() == nil {
		t.Error("it is ready with both clusters down")
	}
	status := c.Status()
	text, err := json.Marshal(status)
	rig.Must(t, err)
	reason, err := json.Marshal(status.Clusters[0].Err.Error())
	rig.Must(t, err)
	if !strings.Contains(string(text), `"Err":`+string(reason)) || !strings.Contains(string(text), `"Reachable":false`) {
		t.Errorf("the status is %s", text)
	}
	s.SetDown(0, false)
	rig.Await(t, c.Ready)
	c.stop()
	if err := c.Ready(); !errors.Is(err, merge.ErrClosed) {
		t.Errorf("after Run: %v", err)
	}
}

// writeAged appends one writer's records to a cluster, each produced so long before now.
func (s *stage) writeAged(c int, now time.Time, ages ...time.Duration) {
	var messages []*kafka.Message
	for i, age := range ages {
		value := stamp.Stamp{Producer: 1, Epoch: 1, Run: 1, Seq: uint64(i + 1)}.Append(nil)
		value = header.AppendFields(value, time.Duration(now.Add(-age).UnixNano()), nil)
		messages = append(messages, &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &s.topic}, Headers: []kafka.Header{{Key: stamp.Header, Value: value}}})
	}
	rig.Write(s.t, s.addrs[c], nil, messages...)
}

func TestLagAndDeliveryAreTimedByTheWritersClock(t *testing.T) {
	s := newStage(t, 1)
	now, ages := time.Now(), []time.Duration{5 * time.Hour, 2 * time.Hour, time.Hour}
	s.writeAged(0, now, ages...)
	proceed := make(chan struct{})
	c := s.run(func(ctx context.Context, _ *merge.Batch) error {
		select {
		case <-proceed:
		case <-ctx.Done():
		}
		return nil
	}, func(o *merge.Options) { o.MaxBatch = 1 })
	for i, age := range append(ages, 0) {
		c.awaitStatus(fmt.Sprint("a lag of ", age), func(s merge.Status) bool {
			return len(s.Partitions) == 1 && s.Partitions[0].LagTime.Truncate(time.Hour) == age && (age > 0 || s.Partitions[0].LagTime == 0)
		})
		if i == 1 {
			s.writeAged(1, now, ages[0]) // the copy of a finished record is no lag
		}
		if age > 0 {
			proceed <- struct{}{}
		}
	}
	h := c.Status().TimeToDelivery
	if last := len(h.Bounds); h.Bounds[last-1] != 3*time.Hour || !slices.Equal(h.Counts[last-2:], []uint64{0, 2, 1}) || int(h.Seconds/3600) != 8 {
		t.Errorf("the histogram is %+v", h)
	}
}
