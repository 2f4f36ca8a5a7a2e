package dualwrite_test

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

const strict = "strict"

// withStrictTopic adds a topic that refuses records of more than 1,000 bytes, and does not show its settings.
func (p *pair) withStrictTopic() *pair {
	for _, c := range []*sandbox.Cluster{p.a, p.b} {
		rig.Must(p.t, c.Fake().CreateTopic(strict, 1, map[string]string{"max.message.bytes": "1000"}))
		rig.HideSettings(c)
	}
	return p
}

func (w *writer) sendStrict(size int) error {
	m := message(0, size)
	m.TopicPartition.Topic = new(strict)
	_, err := w.ProduceSync(rig.Context(w.t), m)
	return err
}

func TestRefusalsInOneTopicCostTheOthersOneProducer(t *testing.T) {
	p := newPair(t, 1).withStrictTopic()
	var mu sync.Mutex
	producers := map[int64]bool{}
	p.a.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Observe: true, Count: -1, When: func(r kmsg.Request) bool {
		var batch kmsg.RecordBatch
		if to := r.(*kmsg.ProduceRequest).Topics[0]; to.Topic == topic && batch.ReadFrom(to.Partitions[0].Records) == nil {
			mu.Lock()
			defer mu.Unlock()
			producers[batch.ProducerID] = true
		}
		return true
	}})
	var refused [2]atomic.Uint64
	w := p.open(patient, func(o *dualwrite.Options) {
		o.Events.Refused = func(by cluster.Name, records uint64) { refused[by].Add(records) }
	})
	for round := range 5 {
		w.write(round*10, round*10+10)
		if err := w.sendStrict(2000); !errors.Is(err, dualwrite.ErrRefused) {
			t.Fatal(err)
		}
		for range 40 { // enough to be trusted with a batch again
			rig.Must(t, w.sendStrict(10))
		}
	}
	w.awaitNoBacklog()
	w.await("five refusals counted and told", func(s dualwrite.Status) bool {
		return s.DeadLetters == 5 && refused[cluster.A].Load() == 5 && refused[cluster.B].Load() == 5
	})
	p.wantInBoth(span(0, 50))
	mu.Lock()
	defer mu.Unlock()
	if n := len(producers); n != 2 {
		t.Errorf("the sound topic went through %d producers", n)
	}
}

// fillWithDeadLetters has some records of 100 KiB refused, and more until the quota is named. No count is sure to be
// enough: while a log and its table both exist, a letter can be turned away for which there is room a moment later.
func (p *pair) fillWithDeadLetters(w *writer, least int) dualwrite.Status {
	p.t.Helper()
	refuse := func() {
		if err := w.sendStrict(100 << 10); !errors.Is(err, dualwrite.ErrRefused) {
			p.t.Fatal(err)
		}
	}
	for range least {
		refuse()
	}
	return w.await("the quota named, and each letter on disk", func(s dualwrite.Status) bool {
		if s.DiskErr == nil || !strings.Contains(s.DiskErr.Error(), "MaxDisk") {
			refuse()
			return false
		}
		return s.DiskRoom == 0 && int(s.DeadLetters) == len(p.deadStamps())
	})
}

func TestDeadLettersKeepToTheQuota(t *testing.T) {
	p := newPair(t, 1).withStrictTopic()
	const quota = 2 << 20
	w := p.open(patient, func(o *dualwrite.Options) { o.MaxDisk = quota })
	s := p.fillWithDeadLetters(w, 100)
	w.write(0, 10)
	w.close()
	if size := dirSize(p.dir); s.DeadLetters == 0 || size > 2*quota {
		t.Fatalf("%d bytes; %+v", size, s)
	}
}
