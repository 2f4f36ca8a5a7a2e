package dualwrite_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func TestWrongOptionsAreAllNamed(t *testing.T) {
	t.Parallel()
	_, err := dualwrite.Open(dualwrite.Options{
		A: cluster.Config{Properties: kafka.ConfigMap{
			"request.required.acks": 1, "linger.mss": 5, "compression.type": "zip", "partitioner": "murmur2", "sasl.password": "hunter2",
			"default.topic.config": kafka.ConfigMap{"message.timeout.ms": 5000},
		}},
		B: cluster.Config{Properties: kafka.ConfigMap{
			"transactional.id": "x", "go.delivery.reports": false, "partitioner": "fnv1a", "max.in.flight.requests.per.connection": 9,
		}},
		Strategy: dualwrite.Drop, Ack: dualwrite.AckAll, SpillAfter: -1, MaxMemory: 5, MaxDisk: -1,
	})
	for _, name := range []string{
		"Dir", "cluster a: bootstrap.servers", "cluster b: bootstrap.servers", "acks=1", "linger.mss", `"zip"`, "delivery.timeout.ms",
		"transactional.id", "go.delivery.reports", "partitioner", "max.in.flight", "Ack all", "SpillAfter", "MaxMemory", "MaxDisk",
	} {
		if !errors.Is(err, dualwrite.ErrOptions) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s is not named in: %v", name, err)
		}
	}
	if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a secret is in: %v", err)
	}
}

func TestClientsThatCannotBeCreatedAreBothNamedAndLeaveNoDirectory(t *testing.T) {
	p := newPair(t, 1)
	dir := filepath.Join(p.dir, "new")
	_, err := dualwrite.Open(p.options(func(o *dualwrite.Options) {
		o.Dir = dir
		for _, cfg := range []cluster.Config{o.A, o.B} {
			cfg.Properties["security.protocol"], cfg.Properties["sasl.mechanism"] = "sasl_plaintext", "PLAIN"
		}
	}))
	if _, statErr := os.Stat(dir); !errors.Is(err, dualwrite.ErrOptions) || strings.Count(err.Error(), "sasl.username") != 2 || statErr == nil {
		t.Fatalf("%v; the directory: %v", err, statErr)
	}
}

func TestPropertiesThatAgreeOrAreAConsumersAreFine(t *testing.T) {
	p := newPair(t, 1)
	w := p.open(func(o *dualwrite.Options) {
		for key, value := range (kafka.ConfigMap{"acks": -1, "enable.idempotence": true, "group.id": "g", "compression.type": "lz4", "linger.ms": 0.5}) {
			o.A.Properties[key] = value
		}
	})
	w.write(0, 10)
	w.awaitNoBacklog()
}

func TestTheSameClusterTwice(t *testing.T) {
	p := newPair(t, 1)
	if _, err := dualwrite.Open(p.options(func(o *dualwrite.Options) { o.B = o.A })); !errors.Is(err, cluster.ErrSame) {
		t.Fatalf("under one name: %v", err)
	}
	twice := func(o *dualwrite.Options) { o.B = cluster.At(strings.Replace(p.a.Addr(), "127.0.0.1", "localhost", 1)) }

	// Found only later, it must not count as two copies.
	p.a.Kill()
	w := p.open(twice)
	w.write(0, 10)
	p.restartBoth()
	s := w.await("one of them refused", func(s dualwrite.Status) bool {
		return errors.Is(errors.Join(s.Clusters[0].Err, s.Clusters[1].Err), cluster.ErrSame) && s.Clusters[0].Backlog+s.Clusters[1].Backlog == 10
	})
	if n := len(rig.Read(t, p.a.Addr(), topic)); n != 10 {
		t.Fatalf("%d records; %+v", n, s)
	}
	w.close()

	// Open waits only a moment for the second answer, which a busy machine can miss.
	rig.Await(t, func() error {
		w, err := dualwrite.Open(p.options(twice))
		if err == nil {
			return errors.Join(errors.New("under two names: no error"), w.Close(t.Context()))
		}
		if !errors.Is(err, cluster.ErrSame) {
			t.Fatal(err)
		}
		return nil
	})
}

func TestDirectoriesThatCannotBeUsed(t *testing.T) {
	p := newPair(t, 1)
	w := p.open()

	file := filepath.Join(t.TempDir(), "file")
	rig.Must(t, os.WriteFile(file, nil, 0o600))

	newer := t.TempDir()
	store, err := disk.Open(disk.Options{Dir: filepath.Join(newer, "fallback"), Format: 99})
	rig.Must(t, err)
	rig.Must(t, store.Close())

	// Permissions would not stop a test that runs as root.
	readOnly := t.TempDir()
	defer disk.Mount(readOnly, errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpCreate {
			return syscall.EROFS
		}
		return nil
	})))()

	for dir, want := range map[string]error{p.dir: fallback.ErrLocked, file: syscall.ENOTDIR, newer: fallback.ErrNewerFormat, readOnly: syscall.EROFS} {
		_, err := dualwrite.Open(p.options(func(o *dualwrite.Options) { o.Dir = dir }))
		if !errors.Is(err, want) || !strings.Contains(err.Error(), dir) {
			t.Errorf("%s: got %v, want %v", dir, err, want)
		}
	}
	w.write(0, 1)
}

func TestARefusedRecordLeavesNoGap(t *testing.T) {
	p := newPair(t, 1)
	const limit = 5000
	w := p.open(func(o *dualwrite.Options) { o.B.Properties["message.max.bytes"] = limit })
	for name, c := range map[string]struct {
		spoil func(*kafka.Message)
		want  error
	}{
		"no topic":      {func(m *kafka.Message) { m.TopicPartition.Topic = nil }, dualwrite.ErrInvalidRecord},
		"bad topic":     {func(m *kafka.Message) { m.TopicPartition.Topic = new("a b") }, dualwrite.ErrInvalidRecord},
		"bad partition": {func(m *kafka.Message) { m.TopicPartition.Partition = -2 }, dualwrite.ErrInvalidRecord},
		"bad timestamp": {func(m *kafka.Message) { m.Timestamp = time.UnixMilli(-5) }, dualwrite.ErrInvalidRecord},
		"bad header":    {func(m *kafka.Message) { m.Headers = []kafka.Header{{Key: "a\x00b"}} }, dualwrite.ErrInvalidRecord},
		"large value":   {func(m *kafka.Message) { m.Value = make([]byte, limit) }, dualwrite.ErrTooLarge},
		"large header":  {func(m *kafka.Message) { m.Headers = []kafka.Header{{Value: make([]byte, limit)}} }, dualwrite.ErrTooLarge},
	} {
		m := message(0, 1)
		c.spoil(m)
		if _, err := w.ProduceSync(t.Context(), m); !errors.Is(err, c.want) {
			t.Errorf("%s: %v", name, err)
		}
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := w.Produce(ended, message(0, 1), nil); !errors.Is(err, context.Canceled) {
		t.Errorf("an ended context: %v", err)
	}

	// The largest record that the writer takes must be one that librdkafka takes too.
	for size := limit; ; size-- {
		r, err := w.ProduceSync(rig.Context(t), message(0, size))
		if errors.Is(err, dualwrite.ErrTooLarge) {
			continue
		} else if err != nil || r.Stamp.Seq != 1 || size < limit-200 {
			t.Fatalf("%d bytes: %+v, %v", size, r, err)
		}
		break
	}
	w.awaitNoBacklog()
	p.wantInBoth(span(0, 1))
}
