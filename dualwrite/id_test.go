package dualwrite_test

import (
	"errors"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func named(id string) *kafka.Message {
	m := message(0, 10)
	m.Key = nil
	dualwrite.SetID(m, id)
	return m
}

func headerOf(m *kafka.Message) header.Header {
	return header.Read(rig.Fetched(m), header.PlaceOf(*m.TopicPartition.Topic, m.TopicPartition.Partition))
}

func TestAnIDThatIsEmptyOrTooLongIsRefusedByName(t *testing.T) {
	w := newPair(t, 1).open()
	for id, cause := range map[string]string{"": "is empty", strings.Repeat("x", dualwrite.MaxIDLen+1): "has 257 bytes"} {
		if err := w.Produce(t.Context(), named(id), nil); !errors.Is(err, dualwrite.ErrInvalidRecord) || !strings.Contains(err.Error(), "dualwrite-id, "+cause) {
			t.Errorf("got %v", err)
		}
	}
	_, err := w.ProduceSync(rig.Context(t), named(strings.Repeat("\xff", dualwrite.MaxIDLen)))
	rig.Must(t, err)
}

func TestSetIDLeavesSharedHeadersAlone(t *testing.T) {
	shared := append(make([]kafka.Header, 0, 4), kafka.Header{Key: dualwrite.IDHeader, Value: []byte("old")}, kafka.Header{Key: "h"})
	one, other := &kafka.Message{Headers: shared}, &kafka.Message{Headers: shared}
	dualwrite.SetID(one, "1")
	dualwrite.SetID(other, "2")
	if want := []kafka.Header{{Key: "h"}, {Key: dualwrite.IDHeader, Value: []byte("1")}}; !reflect.DeepEqual(one.Headers, want) || string(shared[0].Value) != "old" {
		t.Errorf("got %v from %v", one.Headers, shared)
	}
}

func TestARecordWithNoKeyIsRoutedByItsID(t *testing.T) {
	p := newPair(t, 16)
	for _, partitioner := range []string{"consistent_random", "random"} {
		w := p.open(func(o *dualwrite.Options) {
			o.A.Properties["partitioner"], o.B.Properties["partitioner"] = partitioner, partitioner
		})
		for id, want := range map[string]int32{"a": 3, "b": 9, "c": 15} { // by their CRC-32
			if r, err := w.ProduceSync(rig.Context(t), named(id)); err != nil || r.Partition != want {
				t.Errorf("%s, %s: got %+v and %v", partitioner, id, r, err)
			}
		}
		w.close()
	}
}

func TestTheWritersTimeFollowsTheSeqs(t *testing.T) {
	p := newPair(t, 1)
	w := p.open(patient)
	var callers sync.WaitGroup
	for caller := range 8 {
		callers.Go(func() { w.send(500*caller, 500*(caller+1), 2000) })
	}
	callers.Wait()
	w.close()
	var last header.Header
	for _, m := range rig.Read(t, p.a.Addr(), topic) {
		if h := headerOf(m); h.Time == 0 || h.Time < last.Time || h.Stamp.Seq != last.Stamp.Seq+1 {
			t.Fatalf("%+v follows %+v", h, last)
		} else {
			last = h
		}
	}
}

// Its topic is made again with fewer partitions, so the record gets a new stamp in a later run.
func TestARecordKeepsItsTimeAndIDThroughTheDiskAndARerouting(t *testing.T) {
	p := newPair(t, 4)
	w := p.open()
	w.write(0, 1)
	w.awaitNoBacklog()
	p.killBoth()
	m := named("pay\x00:")
	m.TopicPartition.Partition = 3
	_, err := w.ProduceSync(rig.Context(t), m)
	rig.Must(t, err)
	w.close()
	var stored []fallback.Record
	rig.Must(t, fallback.Export(t.Context(), p.dir, nil, func(r fallback.Record) error { stored = append(stored, r); return nil }))
	if len(stored) != 1 || stored[0].ID != "pay\x00:" || stored[0].WriterTime.IsZero() || len(stored[0].Headers) > 0 {
		t.Fatalf("the directory has %+v", stored)
	}

	p.a, p.b = rig.Cluster(t, map[string]int32{topic: 1}), rig.Cluster(t, map[string]int32{topic: 1})
	p.open().awaitNoBacklog()
	for _, addr := range []string{p.a.Addr(), p.b.Addr()} {
		got := rig.Read(t, addr, topic)
		if h := headerOf(got[0]); len(got) != 1 || len(got[0].Headers) != 1 || string(h.ID.Bytes()) != stored[0].ID ||
			!h.WallTime().Equal(stored[0].WriterTime) || h.Stamp == stored[0].Stamp {
			t.Errorf("got %v", got[0].Headers)
		}
	}
}
