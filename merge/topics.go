package merge

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
)

// listInterval is how often a cluster's topics are listed for the patterns, unless topic.metadata.refresh.interval.ms says.
const listInterval = 2 * time.Second

// A subscription turns Options.Topics into names. librdkafka is never given a pattern: it would take in internal topics, and
// on each cluster only those of that cluster.
type subscription struct {
	named    []string
	patterns []*regexp.Regexp
	goneTime time.Duration

	mu      sync.Mutex
	matched [2][]string // in each cluster's last listing
	all     []string    // it is replaced, and never changed
	// unlisted have partitions, but are in neither listing. Only a survey tells a deleted topic from one that is forbidden.
	unlisted []string
}

func isPattern(topic string) bool { return strings.HasPrefix(topic, "^") }

// checkTopic is for one of Options.Topics.
func checkTopic(topic string) error {
	if !isPattern(topic) {
		return client.CheckTopic(topic)
	}
	if _, err := regexp.Compile(topic); err != nil {
		return fmt.Errorf("%.300q: %w", topic, err)
	}
	return nil
}

// newSubscription takes topics that are sorted and checked.
func newSubscription(topics []string) *subscription {
	s := &subscription{goneTime: goneTime}
	for _, topic := range topics {
		if isPattern(topic) {
			s.patterns = append(s.patterns, regexp.MustCompile(topic))
		} else {
			s.named = append(s.named, topic)
		}
	}
	s.all = s.named
	return s
}

// names returns the topics that are named, or that match in either cluster, in order. The slice is shared.
func (s *subscription) names() []string { return locked(&s.mu, func() []string { return s.all }) }

// surveyed returns the topics that the clusters are to be asked about.
func (s *subscription) surveyed() []string {
	return locked(&s.mu, func() []string { return slices.Concat(s.all, s.unlisted) })
}

func (s *subscription) setUnlisted(topics []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unlisted = topics
}

func (s *subscription) matches(topic string) bool {
	internal := strings.HasPrefix(topic, "__") || topic == checkpoint.CompanionTopic
	return !internal && slices.ContainsFunc(s.patterns, func(p *regexp.Regexp) bool { return p.MatchString(topic) })
}

// listed takes all of a cluster's topics. It returns the names, if they have changed.
func (s *subscription) listed(c int, topics []string) (names []string, changed bool) {
	topics = slices.DeleteFunc(topics, func(topic string) bool { return !s.matches(topic) })
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.all
	s.matched[c] = topics
	s.all = slices.Concat(s.named, s.matched[0], s.matched[1])
	slices.Sort(s.all)
	s.all = slices.Compact(s.all)
	return s.all, !slices.Equal(old, s.all)
}

// unmet returns one of Options.Topics that has no partition of that number among these, or "".
func (s *subscription) unmet(partitions []*partition, number int32) string {
	for _, name := range s.named {
		if !slices.ContainsFunc(partitions, func(p *partition) bool { return p.id.Number == number && p.id.Topic == name }) {
			return name
		}
	}
	for _, pattern := range s.patterns {
		if !slices.ContainsFunc(partitions, func(p *partition) bool { return p.id.Number == number && pattern.MatchString(p.id.Topic) }) {
			return pattern.String()
		}
	}
	return ""
}

// surveyTopics surveys the subscription's topics, once it has looked for new ones if that is due.
func (s *source) surveyTopics(admin *client.Group, now lanes.Time) (client.Survey, error) {
	topics := s.c.topics
	millis := client.IntProperty(s.target.Config, "topic.metadata.refresh.interval.ms", int(listInterval.Milliseconds()))
	due := !s.view().reachable() || now-s.listedAt >= time.Duration(millis)*time.Millisecond
	if len(topics.patterns) > 0 && due {
		all, err := admin.AllTopics()
		if err != nil {
			return client.Survey{}, err
		}
		s.listedAt = now
		if names, changed := topics.listed(int(s.name), slices.Collect(maps.Keys(all))); changed {
			s.log.Info("the topics that match have changed", "topics", len(names))
			for _, other := range s.c.sources {
				other.resurvey.RingIf(other != s)
			}
		}
	}
	return admin.Survey(topics.surveyed())
}
