package dualwrite_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

var limited = map[string]string{"max.message.bytes": "100000"}

func count(c *sandbox.Cluster, key kmsg.Key) *kfake.FaultHandle {
	return c.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{key}, Observe: true, Count: -1})
}

func property(key string, value string) func(*dualwrite.Options) {
	return func(o *dualwrite.Options) { o.A.Properties[key], o.B.Properties[key] = value, value }
}

// Round trips are counted, since they decide whether good records keep up at any distance from the brokers.
func TestABadRecordCostsAFewRoundTrips(t *testing.T) {
	t.Parallel()
	const records, every, tripsEach = 2000, 100, 20
	poison := []byte("poison")
	for name, c := range map[string]struct {
		prepare func(*pair)
		adjust  func(*dualwrite.Options)
		bad     []byte
		takenBy int
	}{
		"too large, by a hidden limit": {prepare: func(p *pair) { p.remake(1, limited, p.both()...); rig.HideSettings(p.b) }},
		"too large for b alone":        {prepare: func(p *pair) { p.remake(1, limited, p.b) }, takenBy: 1},
		"too large when compressed":    {prepare: func(p *pair) { p.remake(1, limited, p.both()...) }, adjust: property("compression.type", "lz4")},
		"invalid, and not named": {bad: poison, prepare: func(p *pair) {
			for _, c := range p.both() {
				c.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.InvalidRecord, Count: -1, When: func(r kmsg.Request) bool {
					return bytes.Contains(r.(*kmsg.ProduceRequest).Topics[0].Partitions[0].Records, poison)
				}})
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t, 1)
			trips := count(p.b, kmsg.Produce)
			c.prepare(p)
			opts := p.options(patient)
			if c.adjust != nil {
				c.adjust(&opts)
			}
			w := open(t, opts)
			var bad []int
			for n := range records {
				m := message(n, 200)
				if n%every == every/2 {
					bad, m.Value = append(bad, n), c.bad
					if c.bad == nil {
						m.Value = rig.Noise(uint64(n), 150_000-n) // each is a new question
					}
				}
				rig.Must(t, w.produce(rig.Context(t), n, m))
			}
			w.flush()
			s := w.awaitNoBacklog()
			if got := trips.Hits(); got > len(bad)*tripsEach || s.Clusters[cluster.B].Refused != uint64(len(bad)) {
				t.Errorf("%d round trips for %d bad records; %+v", got, len(bad), s)
			}
			for n := range records {
				if _, _, err := w.result(n); errors.Is(err, dualwrite.ErrRefused) != (slices.Contains(bad, n) && c.takenBy == 0) {
					t.Fatalf("record %d: %v", n, err)
				}
			}
			wantInOrder(t, p.b.Addr(), span(0, records, bad...))
		})
	}
}

func TestOnlyWhatEveryClusterMustRefuseIsRefusedBeforeItIsStamped(t *testing.T) {
	p := newPair(t, 1)
	p.remake(1, limited, p.both()...)
	large := message(1, 0)
	large.Value = make([]byte, 150_000)

	w := p.open(patient)
	w.write(0, 1)
	w.awaitNoBacklog()
	if err := w.produce(t.Context(), 1, large); !errors.Is(err, dualwrite.ErrTooLarge) || !errors.Is(err, dualwrite.ErrRefused) {
		t.Fatal(err)
	}
	w.write(2, 3)
	w.wantReceipts(2, 3, "no gap", func(r dualwrite.Receipt) bool { return r.Stamp.Seq == 2 })
	w.close()

	w = p.open(patient, func(o *dualwrite.Options) { o.B.Properties["compression.codec"] = "gzip" })
	w.write(3, 4)
	w.awaitNoBacklog()
	if r, err := w.ProduceSync(rig.Context(t), large); err != nil || !r.InB {
		t.Fatalf("it fits when compressed: %+v, %v", r, err)
	}
}

func TestOnlyABrokerCanRefuseARecordThatWasAccepted(t *testing.T) {
	p := newPair(t, 1)
	p.remake(1, map[string]string{"max.message.bytes": "5000000"}, p.both()...)
	p.killBoth()
	w := p.open(property("message.max.bytes", "5000000"))
	w.send(0, 2, 20)
	w.send(2, 3, 2_000_000)
	w.write(3, 5)
	w.close()
	p.restartBoth()
	if s := p.open().awaitNoBacklog(); s.DeadLetters > 0 || s.Clusters[cluster.B].Refused > 0 {
		t.Fatalf("%+v", s)
	}
	p.wantInBoth(span(0, 5))
}

func TestARefusedProducerIDIsNamedAndMendsItself(t *testing.T) {
	p := newPair(t, 1)
	refusals := p.b.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.InitProducerID}, Err: kerr.ClusterAuthorizationFailed, Count: -1})
	var mu sync.Mutex
	var told error
	w := p.open(func(o *dualwrite.Options) {
		o.Events.Cluster = func(s dualwrite.ClusterStatus) {
			mu.Lock()
			defer mu.Unlock()
			told = errors.Join(told, s.Err)
		}
	})
	w.await("an idle writer to name the cause", func(s dualwrite.Status) bool {
		mu.Lock()
		defer mu.Unlock()
		b := s.Clusters[cluster.B]
		return b.State == dualwrite.Stalled && strings.Contains(b.Err.Error(), "producer id") && told != nil
	})
	w.write(0, 10)
	refusals.Remove()
	w.awaitNoBacklog()
	w.awaitState(cluster.B, dualwrite.Healthy)
	p.wantInBoth(span(0, 10))
}
