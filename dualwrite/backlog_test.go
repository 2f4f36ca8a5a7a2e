package dualwrite_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"runtime/debug"
	"strconv"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// sink starts a cluster that counts records without keeping them, so that the process's memory is the writer's.
func sink(b *testing.B) *sandbox.Cluster {
	c, err := sandbox.Start(sandbox.Options{Topics: map[string]int32{topic: 6}, Extra: []kfake.Opt{kfake.BlackholeProduce()}})
	rig.Must(b, err)
	b.Cleanup(c.Close)
	return c
}

func offsets(c *sandbox.Cluster) (sum int64) {
	for _, p := range c.Fake().PartitionInfos(topic) {
		sum += p.HighWatermark
	}
	return sum
}

// peakMemory returns the most resident memory that the process had while run ran, librdkafka's and Pebble's included.
func peakMemory(b *testing.B, run func()) (mebibytes float64) {
	debug.FreeOSMemory()
	rig.Must(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	run()
	status, err := os.ReadFile("/proc/self/status")
	rig.Must(b, err)
	_, line, _ := bytes.Cut(status, []byte("VmHWM:"))
	_, err = fmt.Sscan(string(line), &mebibytes)
	rig.Must(b, err)
	return mebibytes / 1024
}

func flood(b *testing.B, w *dualwrite.Writer, records int) {
	const size = 200
	noise := rig.Noise(0, 1<<20)
	m := &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: new(topic)}}
	for n := range records {
		at := n * size % (len(noise) - size)
		m.Value, m.TopicPartition.Partition = noise[at:at+size], int32(n%6)
		if err := w.Produce(b.Context(), m, nil); err != nil {
			b.Fatal(err)
		}
	}
	rig.Must(b, w.Flush(b.Context()))
}

func mustOpen(b *testing.B, opts dualwrite.Options) *dualwrite.Writer {
	opts.Logger = slog.New(slog.DiscardHandler)
	w, err := dualwrite.Open(opts)
	rig.Must(b, err)
	return w
}

// spillAndDrain spills records during a total outage, reopens the directory, and refills both clusters from it.
func spillAndDrain(b *testing.B, records int) (perRecord, mebibytes float64) {
	a, other := sink(b), sink(b)
	opts := dualwrite.Options{Dir: b.TempDir(), A: cluster.At(a.Addr()), B: cluster.At(other.Addr())}
	a.Kill()
	other.Kill()
	w := mustOpen(b, opts)
	mebibytes = peakMemory(b, func() {
		began := time.Now()
		flood(b, w, records)
		rig.Must(b, w.Close(context.Background()))
		rig.Must(b, a.Restart())
		rig.Must(b, other.Restart())
		w = mustOpen(b, opts)
		for s := w.Status(); s.Clusters[0].Backlog+s.Clusters[1].Backlog > 0; s = w.Status() {
			time.Sleep(10 * time.Millisecond)
		}
		perRecord = float64(time.Since(began)) / float64(records)
	})
	rig.Must(b, w.Close(context.Background()))
	if offsets(a) < int64(records) || offsets(other) < int64(records) {
		b.Fatalf("the clusters got %d and %d of %d", offsets(a), offsets(other), records)
	}
	return perRecord, mebibytes
}

// recordsVariable makes BenchmarkBacklog one run of that size.
const recordsVariable = "DUALKAFKA_BENCHMARK_RECORDS"

// inOwnProcess runs spillAndDrain where no earlier run has left its C heap behind.
func inOwnProcess(b *testing.B, records int) (perRecord, mebibytes float64) {
	child := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^$", "-test.bench=^BenchmarkBacklog$", "-test.benchtime=1x")
	child.Env = append(os.Environ(), fmt.Sprint(recordsVariable, "=", records))
	out, err := child.CombinedOutput()
	_, result, _ := bytes.Cut(out, []byte("result:"))
	if _, scanErr := fmt.Sscan(string(result), &perRecord, &mebibytes); err != nil || scanErr != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return perRecord, mebibytes
}

// BenchmarkBacklog shows that neither memory nor the time per record grows with the backlog. It needs Linux, and 3 GB
// of disk.
func BenchmarkBacklog(b *testing.B) {
	if records, err := strconv.Atoi(os.Getenv(recordsVariable)); err == nil {
		perRecord, mebibytes := spillAndDrain(b, records)
		fmt.Println("result:", perRecord, mebibytes)
		return
	}
	for b.Loop() {
		smallTime, smallMemory := inOwnProcess(b, 1_000_000)
		largeTime, largeMemory := inOwnProcess(b, 10_000_000)
		b.ReportMetric(smallTime, "ns/record-1M")
		b.ReportMetric(smallMemory, "MiB-1M")
		b.ReportMetric(largeTime/smallTime, "time-10M/1M")
		b.ReportMetric(largeMemory/smallMemory, "memory-10M/1M")
	}
}

// BenchmarkQuota writes 300 MB past a quota of 64 MiB, with 16 MiB of memory and cluster b down. It needs Linux.
func BenchmarkQuota(b *testing.B) {
	const records = 300_000_000 / 200
	for b.Loop() {
		a, dead, dir := sink(b), sink(b), b.TempDir()
		dead.Kill()
		peakSize := watchSize(b, dir)
		w := mustOpen(b, dualwrite.Options{Dir: dir, A: cluster.At(a.Addr()), B: cluster.At(dead.Addr()), MaxDisk: 64 << 20, MaxMemory: 16 << 20})
		b.ReportMetric(peakMemory(b, func() {
			flood(b, w, records)
			rig.Must(b, w.Drain(b.Context()))
			rig.Must(b, w.Close(b.Context()))
		}), "process-MiB")
		b.ReportMetric(float64(peakSize())/(1<<20), "directory-MiB")
		b.ReportMetric(float64(w.Status().Clusters[cluster.B].Backlog), "kept-for-b")
		if got := offsets(a); got != records {
			b.Fatalf("a got %d of %d", got, records)
		}
	}
}
