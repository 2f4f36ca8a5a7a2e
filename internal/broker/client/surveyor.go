package client

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// A Surveyor asks a cluster what a writer needs to know of its topics. Asking never creates one. It is for one
// goroutine, apart from Close.
type Surveyor struct {
	*Admin
	settings SettingsCache
}

// NewSurveyor creates a Surveyor. It connects in the background.
func NewSurveyor(target Target) (*Surveyor, error) {
	admin, err := newAdmin(target, kafka.ConfigMap{"allow.auto.create.topics": false})
	if err != nil {
		return nil, err
	}
	return &Surveyor{Admin: admin}, nil
}

// A FullSurvey has the ids and the settings of those topics for which the cluster gives them.
type FullSurvey struct {
	Survey
	IDs      map[string]string
	Settings map[string]Settings
}

// Survey asks about some topics, in a few round trips however many they are. The settings of those in fresh are read again, however
// lately they were.
func (s *Surveyor) Survey(topics, fresh []string) (FullSurvey, error) {
	survey, err := s.Admin.Survey(topics[:min(len(topics), 1)])
	full := FullSurvey{Survey: survey, IDs: map[string]string{}, Settings: map[string]Settings{}}
	if err != nil || len(topics) == 0 {
		return full, err
	}
	// Only the controller is asked to describe topics. A cluster takes records without one, and any broker is then
	// asked for what it can tell.
	var described []kafka.TopicDescription
	if s.hasController(survey.brokers) {
		described, err = s.describeBriefly(topics)
	}
	if err != nil || described == nil {
		full.Survey, err = s.Admin.Survey(topics)
	} else {
		for _, topic := range described {
			full.Topics[topic.Name] = topicOf(topic)
			if full.Topics[topic.Name].Err == nil {
				full.IDs[topic.Name] = topic.TopicID.String()
			}
		}
		for _, name := range fresh {
			s.settings.Expire(name)
		}
		s.settings.Refresh(s, full.IDs)
		maps.DeleteFunc(full.IDs, func(_, id string) bool { return id == noTopicID })
	}
	for _, name := range topics {
		full.Settings[name] = s.settings.Get(name)
	}
	return full, err
}

func topicOf(described kafka.TopicDescription) Topic {
	d := descriptionOf(described)
	if d.Err == nil && d.Partitions == 0 {
		d.Err = kafka.NewError(kafka.ErrUnknownTopicOrPart, "", false)
	}
	topic := Topic{Partitions: int32(d.Partitions), Err: d.Err}
	for partition, inSync := range d.InSync {
		if inSync == 0 {
			topic.Leaderless = append(topic.Leaderless, int32(partition))
		}
	}
	return topic
}

// A Creator asks for topics as a plain producer does, so that a broker which creates topics at their first use does.
//
// A client goes on asking for each topic that it has ever known, and would bring back one that is deleted. So a
// Creator keeps its client only for as long as all of those are wanted. It is for one goroutine.
type Creator struct {
	target  Target
	admin   *Admin // nil if nothing is wanted
	asked   []string
	closing sync.WaitGroup
}

// NewCreator returns a Creator, which has no client until it is first used.
func NewCreator(target Target) *Creator { return &Creator{target: target} }

// Want asks for these topics and no others, and reports whether any of them now exists.
func (c *Creator) Want(ctx context.Context, topics []string) (created bool) {
	topics = slices.Sorted(slices.Values(topics))
	if slices.ContainsFunc(c.asked, func(name string) bool { _, wanted := slices.BinarySearch(topics, name); return !wanted }) {
		c.closing.Go(c.admin.Close)
		c.admin, c.asked = nil, nil
	}
	if len(topics) == 0 {
		return false
	}
	if c.admin == nil {
		var err error
		if c.admin, err = NewAdmin(c.target); err != nil {
			return false // the topics stay missing, which is what the writer reports
		}
	}
	c.asked = topics
	for _, name := range topics {
		m, err := c.admin.metadata(&name)
		if err != nil || ctx.Err() != nil {
			break
		}
		created = created || len(m.Topics[name].Partitions) > 0
	}
	return created
}

// Close destroys the client, if there is one.
func (c *Creator) Close() {
	c.Want(context.Background(), nil)
	c.closing.Wait()
}
