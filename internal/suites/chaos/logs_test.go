//go:build kafka

package chaos

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// finish ends the traffic, waits until all of it is written and committed on both clusters, and ends the processes.
func (w *world) finish() {
	for _, i := range writers {
		rig.Must(w.t, w.actors[i].Signal(finishSignal))
	}
	w.await("end of the backlogs", func() error {
		for _, i := range writers {
			if a := w.actors[i]; !a.report.Finished {
				return fmt.Errorf("%s: %+v", a.name, a.report)
			}
		}
		return nil
	})
	for c := range w.clusters {
		w.awaitCommits(c)
	}
	errs := make([]error, len(w.actors))
	var stopping sync.WaitGroup
	for i, a := range w.actors {
		stopping.Go(func() { errs[i] = w.stop(a) })
	}
	stopping.Wait()
	rig.Must(w.t, errors.Join(errs...))
}

func (w *world) awaitCommits(c int) {
	consumer, err := kafka.NewConsumer(&kafka.ConfigMap{
		"bootstrap.servers": w.clusters[c].Addr(), "group.id": group, "enable.auto.commit": false, "log_level": 0,
	})
	rig.Must(w.t, err)
	defer func() { rig.Must(w.t, consumer.Close()) }()
	var all []kafka.TopicPartition
	for p := range int32(partitions) {
		all = append(all, kafka.TopicPartition{Topic: new(topic), Partition: p})
	}
	const timeoutMillis = 5000
	w.await(fmt.Sprintf("last commit on cluster %c", 'a'+c), func() error {
		commits, err := consumer.Committed(all, timeoutMillis)
		for _, at := range commits {
			if _, end, err := consumer.QueryWatermarkOffsets(topic, at.Partition, timeoutMillis); err != nil || int64(at.Offset) != end {
				return errors.Join(err, fmt.Errorf("partition %d is committed at %v, and ends at %d", at.Partition, at.Offset, end))
			}
		}
		return err
	})
}

// readBack puts in the journal each record and each commit that a cluster took, as a plain consumer finds them.
func (w *world) readBack(c int) {
	addr := w.clusters[c].Addr()
	for _, m := range rig.Read(w.t, addr, topic) {
		l := landed{Cluster: c}
		if l.ID.UnmarshalText(m.Key) != nil || !bytes.Equal(m.Value, valueOf(l.ID)) ||
			len(m.Headers) != 1 || m.Headers[0].Key != stamp.Header || l.Stamp.UnmarshalText(m.Headers[0].Value) != nil {
			w.t.Fatalf("cluster %c has a record that is not as it was produced: %v, key %q, headers %v", 'a'+c, m, m.Key, m.Headers)
		}
		w.journal.tell(event{Partition: m.TopicPartition.Partition, Landed: &l})
	}
	// The topic is compacted, but not before a segment has 100 MB. A commit that is gone can only excuse more.
	for _, m := range rig.Read(w.t, addr, "__consumer_offsets") {
		var key kmsg.OffsetCommitKey
		var value kmsg.OffsetCommitValue
		if key.ReadFrom(m.Key) != nil || key.Version > 1 || key.Group != group || m.Value == nil {
			continue // the group's members
		}
		rig.Must(w.t, value.ReadFrom(m.Value))
		// The broker's time is in whole ms.
		at := time.Duration(value.CommitTimestamp+1) * time.Millisecond
		w.journal.tell(event{At: at, Partition: key.Partition, Commit: &commit{c, value.Metadata}})
	}
}
