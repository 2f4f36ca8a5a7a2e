package dualwrite_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

const topic = "orders"

// A pair is two embedded clusters and a writer's directory.
type pair struct {
	t    *testing.T
	a, b *sandbox.Cluster
	dir  string
}

func newPair(t *testing.T, partitions int32) *pair {
	t.Helper()
	t.Parallel()
	topics := map[string]int32{topic: partitions}
	return &pair{t, rig.Cluster(t, topics), rig.Cluster(t, topics), t.TempDir()}
}

func (p *pair) options(adjust ...func(*dualwrite.Options)) dualwrite.Options {
	opts := dualwrite.Options{
		Dir: p.dir, A: cluster.At(p.a.Addr()), B: cluster.At(p.b.Addr()),
		SpillAfter: 200 * time.Millisecond,
		Logger:     slog.New(slog.NewTextHandler(rig.Output(p.t), nil)),
	}
	for _, f := range adjust {
		f(&opts)
	}
	return opts
}

func (p *pair) open(adjust ...func(*dualwrite.Options)) *writer {
	p.t.Helper()
	return open(p.t, p.options(adjust...))
}

// patient keeps a busy machine from making a healthy cluster overdue.
func patient(o *dualwrite.Options) { o.SpillAfter = time.Minute }

func oneCluster(o *dualwrite.Options) { o.B = cluster.Config{} }

// A writer numbers the records that it sends, and keeps their receipts.
type writer struct {
	*dualwrite.Writer
	t *testing.T

	mu       sync.Mutex
	receipts map[int]dualwrite.Receipt
	errs     map[int]error
}

func open(t *testing.T, opts dualwrite.Options) *writer {
	t.Helper()
	opened, err := dualwrite.Open(opts)
	if err != nil {
		t.Fatal(err)
	}
	w := &writer{Writer: opened, t: t, receipts: map[int]dualwrite.Receipt{}, errs: map[int]error{}}
	t.Cleanup(func() { _ = w.closeWithin(2 * time.Second) })
	return w
}

func (w *writer) closeWithin(d time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), d)
	defer cancel()
	return w.Close(ctx)
}

func (w *writer) close() {
	w.t.Helper()
	if err := w.Close(rig.Context(w.t)); err != nil {
		w.t.Fatal(err)
	}
}

// message returns record n, with a value of size bytes. Its key is its number.
func message(n, size int) *kafka.Message {
	return &kafka.Message{
		TopicPartition: kafka.TopicPartition{Topic: new(topic), Partition: kafka.PartitionAny},
		Key:            []byte(strconv.Itoa(n)),
		Value:          rig.Noise(uint64(n), size),
	}
}

func (w *writer) produce(ctx context.Context, n int, m *kafka.Message) error {
	return w.Produce(ctx, m, func(r dualwrite.Receipt, err error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if _, again := w.receipts[n]; again {
			w.t.Errorf("record %d has a second receipt", n)
		}
		w.receipts[n] = r
		if err != nil {
			w.errs[n] = err
		}
	})
}

// send produces the records from first up to end.
func (w *writer) send(first, end, size int) {
	w.t.Helper()
	ctx := rig.Context(w.t)
	for n := first; n < end; n++ {
		if err := w.produce(ctx, n, message(n, size)); err != nil {
			w.t.Fatalf("record %d: %v", n, err)
		}
	}
}

func (w *writer) flush() {
	w.t.Helper()
	if err := w.Flush(rig.Context(w.t)); err != nil {
		w.t.Fatalf("%v: %+v", err, w.Status())
	}
}

// write sends small records and requires a receipt for each.
func (w *writer) write(first, end int) {
	w.t.Helper()
	w.send(first, end, 20)
	w.flush()
	w.wantReceipts(first, end, "any receipt", func(dualwrite.Receipt) bool { return true })
}

func (w *writer) result(n int) (r dualwrite.Receipt, settled bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	r, settled = w.receipts[n]
	return r, settled, w.errs[n]
}

func (w *writer) wantReceipts(first, end int, what string, ok func(dualwrite.Receipt) bool) {
	w.t.Helper()
	for n := first; n < end; n++ {
		if r, settled, err := w.result(n); !settled || err != nil || !ok(r) {
			w.t.Fatalf("record %d: got %+v, settled %v, %v; want %s", n, r, settled, err, what)
		}
	}
}

func onlyInFallback(r dualwrite.Receipt) bool { return r.InFallback && !r.InA && !r.InB }

func (w *writer) await(what string, ok func(dualwrite.Status) bool) (s dualwrite.Status) {
	w.t.Helper()
	rig.Await(w.t, func() error {
		s = w.Status()
		if !ok(s) {
			return fmt.Errorf("want %s, have %+v", what, s)
		}
		return nil
	})
	return s
}

func (w *writer) awaitState(name cluster.Name, state dualwrite.State) dualwrite.ClusterStatus {
	w.t.Helper()
	return w.await(fmt.Sprint(name, " ", state), func(s dualwrite.Status) bool { return s.Clusters[name].State == state }).Clusters[name]
}

func (w *writer) awaitNoBacklog() dualwrite.Status {
	w.t.Helper()
	return w.await("no backlog", func(s dualwrite.Status) bool {
		return !slices.ContainsFunc(s.Clusters, func(c dualwrite.ClusterStatus) bool { return c.Backlog > 0 })
	})
}

// numbers returns, for each partition, the numbers of the records in a cluster, without resends.
func numbers(t *testing.T, addr string) (partitions map[int32][]int) {
	t.Helper()
	partitions = map[int32][]int{}
	stamps := map[int]string{}
	for _, m := range rig.Read(t, addr, topic) {
		n, _ := strconv.Atoi(string(m.Key))
		stamp := string(m.Headers[len(m.Headers)-1].Value)
		if first, resent := stamps[n]; !resent {
			stamps[n] = stamp
			partitions[m.TopicPartition.Partition] = append(partitions[m.TopicPartition.Partition], n)
		} else if first != stamp {
			t.Fatalf("record %d has two stamps, %s and %s", n, first, stamp)
		}
	}
	return partitions
}

func span(first, end int, except ...int) (ns []int) {
	for n := first; n < end; n++ {
		if !slices.Contains(except, n) {
			ns = append(ns, n)
		}
	}
	return ns
}

// wantInOrder requires a cluster to hold exactly these records, each partition's in order.
func wantInOrder(t *testing.T, addr string, want []int) {
	t.Helper()
	var all []int
	for partition, ns := range numbers(t, addr) {
		if !slices.IsSorted(ns) {
			t.Fatalf("partition %d is out of order: %.200v", partition, fmt.Sprint(ns))
		}
		all = append(all, ns...)
	}
	slices.Sort(all)
	if !slices.Equal(all, want) {
		t.Fatalf("the cluster has %d records, want %d: %.200v", len(all), len(want), fmt.Sprint(all))
	}
}

func (p *pair) wantInBoth(want []int) {
	p.t.Helper()
	wantInOrder(p.t, p.a.Addr(), want)
	wantInOrder(p.t, p.b.Addr(), want)
}

func (p *pair) killBoth() {
	p.a.Kill()
	p.b.Kill()
}

func (p *pair) restartBoth() {
	p.t.Helper()
	rig.Must(p.t, p.a.Restart())
	rig.Must(p.t, p.b.Restart())
}
