package formats

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

const (
	groupName  = "billing"
	groupTopic = "payments"
	companion  = "dualkafka.checkpoints"
	stampKey   = "dualwrite"
)

// A snapshot is all that two clusters hold of a group and its topic, which has one partition.
type snapshot struct {
	Clusters [2]clusterSnapshot `json:"clusters"`
	// Kept is what Batch.Checkpoint returned.
	Kept string `json:"kept,omitempty"`
}

type clusterSnapshot struct {
	TopicID string `json:"topic_id"`
	// Start is the offset of the first of the Records.
	Start     int64    `json:"start"`
	Records   []logged `json:"records"`
	Offset    int64    `json:"offset"`
	Metadata  string   `json:"metadata"`
	Companion []chunk  `json:"companion,omitempty"`
}

// A logged is a record of the group's topic.
type logged struct {
	Value     string `json:"value,omitempty"`
	Stamp     string `json:"stamp,omitempty"`
	Timestamp int64  `json:"timestamp"`
}

type chunk struct {
	Key   string `json:"key"`
	Value []byte `json:"value"`
}

func (s site) append(c *sandbox.Cluster, records ...logged) {
	var messages []*kafka.Message
	for _, r := range records {
		m := &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: new(groupTopic)}, Value: []byte(r.Value), Timestamp: time.UnixMilli(r.Timestamp)}
		if r.Stamp != "" {
			m.Headers = []kafka.Header{{Key: stampKey, Value: []byte(r.Stamp)}}
		}
		messages = append(messages, m)
	}
	rig.Write(s.t, c.Addr(), nil, messages...)
}

// trim makes an empty topic start at an offset.
func (s site) trim(c *sandbox.Cluster, start int64) {
	if start > 0 {
		s.append(c, make([]logged, start)...)
		rig.Must(s.t, c.Fake().DeleteRecords(groupTopic, 0, start))
	}
}

func topicID(c *sandbox.Cluster) string {
	return base64.RawStdEncoding.EncodeToString(c.Fake().TopicInfo(groupTopic).TopicID[:])
}

func (s site) snapshot() (shot snapshot) {
	for i, c := range s.both() {
		side := &shot.Clusters[i]
		side.TopicID, side.Start = topicID(c), c.Fake().PartitionInfo(groupTopic, 0).LogStartOffset
		if group := c.Fake().GroupInfo(groupName); group != nil {
			side.Offset, side.Metadata = group.Commits[groupTopic][0].Offset, group.Commits[groupTopic][0].Metadata
		}
		for _, m := range rig.Read(s.t, c.Addr(), groupTopic) {
			r := logged{Value: string(m.Value), Timestamp: m.Timestamp.UnixMilli()}
			if len(m.Headers) > 0 {
				r.Stamp = string(m.Headers[0].Value)
			}
			side.Records = append(side.Records, r)
		}
		if c.Fake().TopicInfo(companion) != nil {
			for _, m := range rig.Read(s.t, c.Addr(), companion) {
				side.Companion = append(side.Companion, chunk{string(m.Key), m.Value})
			}
		}
	}
	return shot
}

func readSnapshot(t *testing.T, format int, name string) (shot snapshot) {
	text, err := os.ReadFile(filepath.Join(formatDir(format), "groups", name+".json"))
	rig.Must(t, err)
	rig.Must(t, json.Unmarshal(text, &shot))
	return shot
}

// restore puts a snapshot into new clusters, and returns its kept checkpoint.
//
// An embedded cluster draws its topics' ids, and offsets count only under the id that they were read with. So the new
// ids take the place of the stored ones, byte for byte and without the decoder's help.
func restore(t *testing.T, shot snapshot) (s site, kept []byte) {
	s = newSite(t)
	s.create(groupTopic, 1, anySize, s.a, s.b)
	ids := strings.NewReplacer(shot.Clusters[0].TopicID, topicID(s.a), shot.Clusters[1].TopicID, topicID(s.b))
	for i, c := range s.both() {
		side := shot.Clusters[i]
		s.trim(c, side.Start)
		for i := range side.Records {
			side.Records[i].Stamp = ids.Replace(side.Records[i].Stamp)
		}
		s.append(c, side.Records...)
		if side.Companion != nil {
			s.create(companion, 1, anySize, c)
		}
		for _, part := range side.Companion {
			rig.Write(t, c.Addr(), nil, &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: new(companion)}, Key: []byte(part.Key), Value: part.Value})
		}
		if side.Metadata != "" {
			s.commit(c, side.Offset, replaceIn(t, side.Metadata, ids))
		}
	}
	if shot.Kept != "" {
		kept = []byte(replaceIn(t, shot.Kept, ids))
	}
	return s, kept
}

func replaceIn(t *testing.T, checkpoint string, ids *strings.Replacer) string {
	prefix, text, _ := strings.Cut(checkpoint, ":")
	whole, err := base64.RawStdEncoding.DecodeString(text)
	rig.Must(t, err)
	sealed := func(body []byte) []byte { return binary.BigEndian.AppendUint32(body, crc32.ChecksumIEEE(body)) }
	body := string(whole[:len(whole)-crc32.Size])
	if !bytes.Equal(sealed([]byte(body)), whole) {
		t.Fatalf("%s has a wrong checksum", checkpoint)
	}
	return prefix + ":" + base64.RawStdEncoding.EncodeToString(sealed([]byte(ids.Replace(body))))
}

func (s site) commit(c *sandbox.Cluster, offset int64, metadata string) {
	plain, err := kafka.NewConsumer(&kafka.ConfigMap{"bootstrap.servers": c.Addr(), "group.id": groupName, "log_level": 0, "enable.auto.commit": false})
	rig.Must(s.t, err)
	defer func() { rig.Must(s.t, plain.Close()) }()
	_, err = plain.CommitOffsets([]kafka.TopicPartition{{Topic: new(groupTopic), Offset: kafka.Offset(offset), Metadata: &metadata}})
	rig.Must(s.t, err)
}
