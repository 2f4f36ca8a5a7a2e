package groups

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/overflow"
)

const (
	// coordinatorPatience is how long a cluster whose brokers answer may take to find the group's coordinator.
	coordinatorPatience = 15 * time.Second
	retryPause          = 200 * time.Millisecond
)

// A side is what one cluster has said.
type side struct {
	name   cluster.Name
	target client.Target
	admin  *client.Group
	// err is why the cluster is left out. Nothing below counts then.
	err error

	id     string
	group  model.Group
	topics []string // the group's
	// counts has the partition count of each topic that was asked for and exists.
	counts  map[string]int32
	commits map[client.Partition]*checkpoint.Commit
	// overflowErrs say why the overflow of a commit could not be read.
	overflowErrs map[client.Partition]error
	// places has each partition's bounds, and where the group would begin if its lane is unplaced.
	places map[client.Partition]client.Place
}

// refused reports whether an error is a cluster's answer, rather than the lack of one.
func refused(err error) bool {
	switch client.Code(err) {
	case client.AuthenticationFailed, client.TLSFailed, client.GroupDenied, client.TopicDenied:
		return true
	default:
		return false
	}
}

// readGroup finds the group's members and topics.
func (s *side) readGroup(ctx context.Context) error {
	for deadline := time.Now().Add(coordinatorPatience); ; time.Sleep(retryPause) {
		survey, err := s.admin.Survey(nil)
		if err != nil {
			return err
		}
		s.id = survey.ClusterID
		if err = s.askCoordinator(); err == nil || refused(err) || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

func (s *side) askCoordinator() (err error) {
	if s.group, err = s.admin.Describe(); err != nil {
		return err
	}
	s.topics, err = s.admin.CommittedTopics()
	for _, m := range s.group.Members {
		for _, p := range m.Partitions {
			s.topics = append(s.topics, p.Topic)
		}
	}
	return err
}

// readCommits gives each partition of the topics a commit, if only one that says that there is none.
func (s *side) readCommits(topics []string) error {
	survey, err := s.admin.Survey(topics)
	if err != nil {
		return err
	}
	s.counts, s.commits = map[string]int32{}, map[client.Partition]*checkpoint.Commit{}
	for name, topic := range survey.Topics {
		if topic.Err == nil {
			s.counts[name] = topic.Partitions
		} else if code := client.Code(topic.Err); code != client.UnknownTopicOrPart && code != client.UnknownTopic {
			return fmt.Errorf("topic %q: %w", name, topic.Err)
		}
	}
	ids, _, err := s.admin.Identify(survey)
	if err != nil || len(s.counts) == 0 {
		return err
	}
	for topic, count := range s.counts {
		if _, found := ids[topic]; !found {
			return fmt.Errorf("topic %q is being created or deleted", topic)
		}
		identity := checkpoint.Identity{ClusterID: s.id, TopicID: ids[topic]}
		for number := range count {
			s.commits[client.Partition{Topic: topic, Number: number}] = &checkpoint.Commit{Identity: identity, Offset: checkpoint.NoOffset}
		}
	}
	commits, err := s.admin.Committed(slices.Collect(maps.Keys(s.commits)))
	for id, found := range commits {
		if commit := s.commits[id]; commit != nil && found.Offset >= 0 {
			commit.Offset, commit.Metadata = found.Offset, found.Metadata
		}
	}
	return err
}

// readOverflows adds to the commits what they keep in the companion topic.
func (s *side) readOverflows() {
	overflows := &overflow.Reader{Target: s.target}
	defer client.CloseBriefly(overflows)
	refs := map[client.Partition]checkpoint.OverflowRef{}
	for id, commit := range s.commits {
		cp, _ := checkpoint.Decode(commit.Metadata)
		refs[id] = cp.OverflowRef
	}
	s.overflowErrs = map[client.Partition]error{}
	for id, result := range overflows.Read(refs) {
		s.commits[id].Overflow, s.overflowErrs[id] = result.Overflow, result.Err
	}
}

// lookUp returns the places of the cluster's partitions, each for a time in Unix ms.
func (s *side) lookUp(partitions []*partition, since func(*partition) int64) (map[client.Partition]client.Place, error) {
	times := map[client.Partition]int64{}
	for _, p := range partitions {
		if s.commits[p.id] != nil {
			times[p.id] = since(p)
		}
	}
	return s.admin.Places(times)
}

// position returns the offset from which the partition's next owner reads this cluster, if that can be told.
func (s *side) position(p *partition) (offset int64, known bool) {
	lane := p.resume.Lanes[s.name]
	place, bounded := s.places[p.id]
	switch {
	case !p.resume.Found:
		return 0, false
	case !bounded:
		return lane.Offset, lane.Placed()
	case !lane.Placed():
		return place.AtTime, true
	default:
		return lane.Within(place.Start, place.End).Offset, true
	}
}
