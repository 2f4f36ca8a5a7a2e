package audit

import (
	"context"
	"fmt"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/broker/client"
)

const (
	// groupName is only for librdkafka, which wants one. The group is neither joined nor committed to.
	groupName = "dualctl-audit"
	pollTime  = 100 * time.Millisecond
)

// A source is one cluster.
type source struct {
	name  cluster.Name
	group *client.Group
	Scanner

	id     string
	topics map[string]client.TopicDescription
}

func (s *source) open(target client.Target) (err error) {
	if s.group, err = client.NewGroup(target, groupName); err != nil {
		return err
	}
	if s.Reader, err = client.NewScanner(target); err != nil {
		s.group.Close()
	}
	return err
}

func (s *source) has(p client.Partition) bool { return int(p.Number) < s.topics[p.Topic].Partitions }

// describe asks for the cluster's id and its topics. A topic that is absent is one with no partitions.
func (s *source) describe(ctx context.Context, names []string) (id string, topics map[string]client.TopicDescription, err error) {
	survey, err := s.group.Survey(nil)
	if err != nil {
		return "", nil, fmt.Errorf("%w; see dualctl check", err)
	}
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	if topics, err = s.group.DescribeTopics(ctx, names); err != nil {
		return "", nil, s.silence("describing the topics", err)
	}
	for _, name := range names {
		if d := topics[name]; d.Err != nil && !d.Absent() {
			return "", nil, fmt.Errorf("topic %q: %w", name, d.Err)
		}
	}
	return survey.ClusterID, topics, nil
}

// confirm makes sure that the offsets read so far still mean the same records. It waits out a restart, since all the
// reading would otherwise be for nothing.
func (s *source) confirm(ctx context.Context, names []string) error {
	deadline := time.Now().Add(s.Timeout)
	id, topics, err := s.describe(ctx, names)
	for err != nil && time.Now().Before(deadline) && wake.Sleep(ctx, pollTime) == nil {
		id, topics, err = s.describe(ctx, names)
	}
	if err != nil {
		return err
	}
	for name, before := range s.topics {
		if id != s.id || before.ID != "" && topics[name].ID != before.ID {
			return fmt.Errorf("topic %q was deleted, or the cluster replaced, while it was being read; run this again", name)
		}
	}
	return nil
}

// offsets returns each partition's offset at a moment, as client.Group.Offsets does. It waits out a leader election.
func (s *source) offsets(ctx context.Context, partitions []client.Partition, moment int64) (map[client.Partition]int64, error) {
	all, unanswered := map[client.Partition]int64{}, map[client.Partition]int64{}
	for _, p := range partitions {
		if s.has(p) {
			unanswered[p] = moment
		}
	}
	for deadline := time.Now().Add(s.Timeout); ; {
		some, err := s.group.Offsets(unanswered)
		if err == nil {
			for p, offset := range some {
				all[p] = offset
				delete(unanswered, p)
			}
		}
		if len(unanswered) == 0 {
			return all, nil
		}
		if time.Now().After(deadline) {
			return nil, s.silence("asking for the offsets of "+oneOf(unanswered), err)
		}
		if err := wake.Sleep(ctx, pollTime); err != nil {
			return nil, err
		}
	}
}
