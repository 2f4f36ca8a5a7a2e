// Package overflow keeps the part of a checkpoint that does not fit in a commit in a cluster's companion topic, and
// reads it back.
package overflow

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
)

const timeout, creationTimeout = 5 * time.Second, 8 * time.Second

// topicRequest wants small segments, since the one being written is never compacted. Some services fix their size.
var topicRequest = client.TopicRequest{
	TopicLayout: client.TopicLayout{Partitions: 1, Configs: map[string]string{"cleanup.policy": "compact"}},
	Wanted:      client.TopicLayout{Configs: map[string]string{"segment.bytes": "67108864", "max.message.bytes": "1048588"}},
}

// A Writer writes overflows to one cluster. After an error it must be closed.
type Writer struct{ *client.Producer[chan report] }

type report = client.Delivery

// NewWriter creates the topic if it is missing. One made by the broker would not be compacted.
func NewWriter(target client.Target) (*Writer, error) {
	if err := createIfMissing(target); err != nil {
		return nil, fmt.Errorf("creating the topic %s: %w", checkpoint.CompanionTopic, err)
	}
	// Chunks are found by their offsets, so neither order nor repeats matter.
	producer, err := client.NewProducer(target, client.ProducerOptions[chan report]{
		Batch: 1, NoCreate: true,
		OnReports: func(reports []client.Report[chan report]) {
			for _, r := range reports {
				r.Tag <- r.Delivery
			}
		},
	})
	if err != nil {
		return nil, err
	}
	return &Writer{producer}, nil
}

func createIfMissing(target client.Target) error {
	admin, err := client.NewAdmin(target)
	if err != nil {
		return err
	}
	defer client.CloseBriefly(admin)
	if ids, err := admin.TopicIDs([]string{checkpoint.CompanionTopic}); err != nil || len(ids) > 0 {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), creationTimeout)
	defer cancel()
	notes, err := admin.CreateTopic(ctx, checkpoint.CompanionTopic, topicRequest)
	if client.Code(err) == client.TopicExists {
		return nil
	}
	if len(notes) > 0 {
		target.Log.Info("created the companion topic as far as the cluster allows", "topic", checkpoint.CompanionTopic, "notes", notes)
	}
	return err
}

// Key returns the key of an overflow. A topic's name has no slash, so no two groups share one.
func Key(group string, id client.Partition, slot int) string {
	return fmt.Sprintf("%s/%s/%d/%d", group, id.Topic, id.Number, slot)
}

// Write appends overflows, each chunk under its overflow's key and its own number. It sends all before it waits for any.
func (w *Writer) Write(overflows map[string][]byte) (map[string][]checkpoint.Chunk, error) {
	type sent struct {
		key    string
		report chan report
	}
	var all []sent
	for key, overflow := range overflows {
		for i, value := range slices.Collect(slices.Chunk(overflow, checkpoint.ChunkSize)) {
			chunk := sent{key, make(chan report, 1)}
			_, err := w.Send(client.Run[chan report]{
				Partition: model.Partition{Topic: checkpoint.CompanionTopic, Number: client.AnyPartition}, Tag: chunk.report, Len: 1,
				Fill: func(_ int, r *model.Record) error {
					r.Key, r.Value = fmt.Appendf(nil, "%s/%d", key, i), value
					return nil
				},
			})
			if err != nil {
				return nil, err
			}
			all = append(all, chunk)
		}
	}
	chunks := map[string][]checkpoint.Chunk{}
	for _, chunk := range all {
		select {
		case r := <-chunk.report:
			if r.Err != nil {
				return nil, r.Err
			}
			chunks[chunk.key] = append(chunks[chunk.key], checkpoint.Chunk{Partition: r.Partition, Offset: r.Offset})
		case <-time.After(timeout):
			return nil, fmt.Errorf("the topic %s took nothing in %v", checkpoint.CompanionTopic, timeout)
		}
	}
	return chunks, nil
}
