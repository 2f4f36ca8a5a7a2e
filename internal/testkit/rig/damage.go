package rig

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
)

// Where the fields of a record batch begin. The checksum covers all that follows it.
const (
	BatchBase       = 0
	BatchLength     = 8
	BatchMagic      = 16
	BatchChecksum   = 17
	BatchAttributes = 21
	BatchLastDelta  = 23
	BatchRecords    = 61
)

// A DiskCluster is an embedded cluster that serves its logs from files.
type DiskCluster struct {
	*sandbox.Cluster
	dir string
}

// OnDisk starts a DiskCluster with the given partition counts.
func OnDisk(t testing.TB, topics map[string]int32) DiskCluster {
	t.Helper()
	dir := t.TempDir()
	c, err := sandbox.Start(sandbox.Options{Topics: topics, Extra: []kfake.Opt{kfake.DataDir(dir)}})
	Must(t, err)
	t.Cleanup(c.Close)
	return DiskCluster{c, dir}
}

// Segment returns the file that has a partition's first records.
func (c DiskCluster) Segment(topic string, partition int32) string {
	return filepath.Join(c.dir, "partitions", fmt.Sprintf("%s-%d", topic, partition), "0.dat")
}

// BatchesOf returns the properties with which Write puts exactly so many records in each batch. It must be given a
// multiple of that number for each partition.
func BatchesOf(records int) kafka.ConfigMap {
	return kafka.ConfigMap{"batch.num.messages": records, "linger.ms": int(Patience.Milliseconds())}
}

// A Harm changes the bytes of a batch.
type Harm func(batch []byte)

// FlipLastByte is a Harm to a batch's last record.
func FlipLastByte(batch []byte) { batch[len(batch)-1] ^= 0x10 }

// Rewrite is the Harm that puts one text in the place of another of the same length.
func Rewrite(from, to string) Harm {
	return func(batch []byte) { copy(batch[bytes.Index(batch, []byte(from)):], to) }
}

// Damage harms the batch that has an offset, in a segment file of an embedded cluster or of Apache Kafka. The headers
// before it must be whole. It returns the way to undo that.
func Damage(t testing.TB, segment string, offset int64, harm Harm) (undo func() error) {
	t.Helper()
	log, err := os.ReadFile(segment)
	Must(t, err)
	for position := 0; position < len(log); {
		batch := log[position:]
		batch = batch[:BatchLength+4+binary.BigEndian.Uint32(batch[BatchLength:])]
		if last := binary.BigEndian.Uint64(batch[BatchBase:]) + uint64(binary.BigEndian.Uint32(batch[BatchLastDelta:])); int64(last) >= offset {
			harmed := bytes.Clone(batch)
			harm(harmed)
			Must(t, overwrite(segment, position, harmed))
			return func() error { return overwrite(segment, position, batch) }
		}
		position += len(batch)
	}
	t.Fatalf("%s has no offset %d", segment, offset)
	return nil
}

func overwrite(path string, position int, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if _, err := file.WriteAt(data, int64(position)); err != nil {
		_ = file.Close()
		return err
	}
	return file.Close()
}
