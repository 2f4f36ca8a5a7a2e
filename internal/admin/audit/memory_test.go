package audit_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/admin/audit"
	"github.com/dualkafka/dualkafka/internal/testkit/audittest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const (
	// clustersVariable makes BenchmarkMemory one audit of the two clusters that it names.
	clustersVariable = "DUALKAFKA_BENCHMARK_CLUSTERS"

	partitions, writers = 6, 10
)

// fill writes the records from one number up to another, of 100 bytes each. If holed, it leaves out one in 100,000.
func fill(b *testing.B, addr string, from, to int, holed bool) {
	producer, err := kafka.NewProducer(&kafka.ConfigMap{"bootstrap.servers": addr, "enable.idempotence": true, "go.delivery.reports": false, "linger.ms": 50, "log_level": 0})
	rig.Must(b, err)
	defer producer.Close()
	m := &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: new(topic)}, Value: rig.Noise(0, 100), Headers: []kafka.Header{{Key: stamp.Header}}}
	for n := from; n < to; n++ {
		if holed && n%100_000 == 0 {
			continue
		}
		s := stamp.Stamp{Producer: stamp.ID(n / partitions % writers), Epoch: 1, Run: 1, Seq: uint64(n/partitions/writers + 1)}
		m.TopicPartition.Partition, m.Headers[0].Value = int32(n%partitions), s.Append(m.Headers[0].Value[:0])
		for producer.Produce(m, nil) != nil {
			producer.Flush(10)
		}
	}
	if left := producer.Flush(int(rig.Patience.Milliseconds())); left > 0 {
		b.Fatalf("%d records were not delivered", left)
	}
}

// BenchmarkMemory shows that an audit's peak resident memory does not grow with the records. Each audit has a process
// of its own, apart from the brokers. It needs Linux, and 8 GB of memory for the brokers.
func BenchmarkMemory(b *testing.B) {
	if a, other, ok := strings.Cut(os.Getenv(clustersVariable), " "); ok {
		began := time.Now()
		report, err := audit.Run(b.Context(), audittest.Options(b, a, other))
		rig.Must(b, err)
		status, err := os.ReadFile("/proc/self/status")
		rig.Must(b, err)
		_, peak, _ := bytes.Cut(status, []byte("VmHWM:"))
		fmt.Println("result:", report.Both, report.OnlyA, time.Since(began).Seconds(), string(bytes.Fields(peak)[0]))
		return
	}
	for b.Loop() {
		layout := map[string]int32{topic: partitions}
		a, other, written := rig.Cluster(b, layout).Addr(), rig.Cluster(b, layout).Addr(), 0
		measure := func(records int) (mebibytes, perSecond float64) {
			fill(b, a, written, records, false)
			fill(b, other, written, records, true)
			written = records
			child := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^$", "-test.bench=^BenchmarkMemory$", "-test.benchtime=1x")
			child.Env = append(os.Environ(), clustersVariable+"="+a+" "+other)
			out, err := child.CombinedOutput()
			_, result, _ := bytes.Cut(out, []byte("result:"))
			var both, onlyA int
			var seconds, kibibytes float64
			if _, scanErr := fmt.Sscan(string(result), &both, &onlyA, &seconds, &kibibytes); err != nil || scanErr != nil || onlyA != records/100_000 || both != records-onlyA {
				b.Fatalf("%v: %s", err, out)
			}
			return kibibytes / 1024, float64(records) / seconds
		}
		small, _ := measure(1_000_000)
		large, rate := measure(10_000_000)
		b.ReportMetric(small, "MiB-1M")
		b.ReportMetric(large, "MiB-10M")
		b.ReportMetric(large/small, "memory-10M/1M")
		b.ReportMetric(rate, "records/s")
	}
}
