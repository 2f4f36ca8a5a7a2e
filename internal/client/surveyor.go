package client

import (
	"slices"
	"sync"
	"time"
)

// noTopicID is what a broker from before topic ids gives for every topic.
const noTopicID = "AAAAAAAAAAAAAAAAAAAAAA"

// A Surveyor asks a cluster what a writer needs to know of its topics. Asking never creates one. It is for one
// goroutine, apart from Stranded and Close.
type Surveyor struct {
	producer *Producer[struct{}]
	settings SettingsCache
}

// NewSurveyor creates a Surveyor. It connects in the background.
func NewSurveyor(target Target) (*Surveyor, error) {
	producer, err := NewProducer(target, ProducerOptions[struct{}]{Batch: 1, NoCreate: true})
	if err != nil {
		return nil, err
	}
	return &Surveyor{producer: producer}, nil
}

// A FullSurvey has the ids and the settings of those topics for which the cluster gives them.
type FullSurvey struct {
	Survey
	IDs      map[string]string
	Settings map[string]Settings
}

// Survey asks about some topics. The settings of those in fresh are read again, however lately they were.
func (s *Surveyor) Survey(topics, fresh []string) (FullSurvey, error) {
	began := time.Now()
	survey, err := s.producer.Survey(topics)
	full := FullSurvey{Survey: survey, Settings: map[string]Settings{}}
	if err != nil {
		return full, err
	}
	present := slices.DeleteFunc(slices.Clone(topics), func(name string) bool { return survey.Topics[name].Err != nil })
	// Only the controller is asked for these. A cluster takes records without one, so it gets little time.
	ids, err := s.producer.topicIDs(present, min(quickTimeout+2*time.Since(began), slowTimeout))
	if err == nil {
		for _, name := range fresh {
			s.settings.Expire(name)
		}
		s.settings.Refresh(s.producer, ids)
	}
	full.IDs = map[string]string{}
	for _, name := range present {
		if full.Settings[name] = s.settings.Get(name); ids[name] != noTopicID {
			full.IDs[name] = ids[name]
		}
	}
	return full, nil
}

// Stranded is like that of a Producer.
func (s *Surveyor) Stranded() bool { return s.producer.Stranded() }

// Close destroys the client.
func (s *Surveyor) Close() { s.producer.Close() }

// A Creator asks for topics as a plain producer does, so that a broker which creates topics at their first use does.
//
// A client goes on asking for each topic that it has ever known, and would bring back one that is deleted. So a
// Creator keeps its client only for as long as all of those are wanted. It is for one goroutine.
type Creator struct {
	target   Target
	producer *Producer[struct{}] // nil if nothing is wanted
	asked    []string
	closing  sync.WaitGroup
}

// NewCreator returns a Creator, which has no client until it is first used.
func NewCreator(target Target) *Creator { return &Creator{target: target} }

// Want asks for these topics and no others, and reports whether any of them now exists.
func (c *Creator) Want(topics []string) (created bool) {
	if slices.ContainsFunc(c.asked, func(name string) bool { return !slices.Contains(topics, name) }) {
		c.closing.Go(c.producer.Close)
		c.producer, c.asked = nil, nil
	}
	if len(topics) == 0 {
		return false
	}
	if c.producer == nil {
		var err error
		if c.producer, err = NewProducer(c.target, ProducerOptions[struct{}]{Batch: 1}); err != nil {
			return false // the topics stay missing, which is what the writer reports
		}
	}
	c.asked = topics
	for _, name := range topics {
		m, err := c.producer.metadata(&name)
		if err != nil {
			break
		}
		created = created || len(m.Topics[name].Partitions) > 0
	}
	return created
}

// Close destroys the client, if there is one.
func (c *Creator) Close() {
	c.Want(nil)
	c.closing.Wait()
}
