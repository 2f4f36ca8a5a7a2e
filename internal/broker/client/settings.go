package client

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
)

// How long a topic's settings are relied on, and a refusal to show them. A broker logs each of those refusals.
const (
	settingsLife = 10 * time.Second
	denialLife   = time.Minute
)

// Settings are those of a topic that decide whether it takes a record. They are zero if they cannot be read.
type Settings struct {
	Compacted bool
	// MaxBytes limits a batch, after its compression.
	MaxBytes int
	// MaxAge limits how old a record's timestamp may be. It is zero if nothing does.
	MaxAge time.Duration
}

// Refusal returns cluster.ErrCompacted if that applies.
func (s Settings) Refusal() error {
	if s.Compacted {
		return cluster.ErrCompacted
	}
	return nil
}

func settingsOf(effective map[string]string) Settings {
	maxBytes, _ := strconv.Atoi(effective["max.message.bytes"])
	limit, _ := TimestampLimit(effective, TimestampBefore)
	maxAge, _ := time.ParseDuration(strconv.FormatInt(limit, 10) + "ms") // NoLimit overflows
	return Settings{Compacted: strings.Contains(effective["cleanup.policy"], "compact"), MaxBytes: maxBytes, MaxAge: maxAge}
}

// A SettingsCache keeps one cluster's topics' Settings between surveys. The zero value is empty. It is not safe for
// concurrent use.
type SettingsCache struct{ topics map[string]cachedSettings }

type cachedSettings struct {
	Settings
	topicID string
	until   time.Time
}

// A ConfigReader is any client.
type ConfigReader interface {
	topicConfigs(topics []string) ([]kafka.ConfigResourceResult, error)
}

func (h *binding) topicConfigs(topics []string) (results []kafka.ConfigResourceResult, err error) {
	var resources []kafka.ConfigResource
	for _, name := range topics {
		resources = append(resources, kafka.ConfigResource{Type: kafka.ResourceTopic, Name: name})
	}
	ctx, cancel := context.WithTimeout(h.ctx, slowTimeout)
	defer cancel()
	err = h.call(func() (err error) { results, err = h.admin.DescribeConfigs(ctx, resources); return err })
	return results, err
}

// Get returns a topic's Settings, as last read.
func (c *SettingsCache) Get(topic string) Settings { return c.topics[topic].Settings }

// Expire has the next Refresh read a topic's Settings again.
func (c *SettingsCache) Expire(topic string) {
	if cached, ok := c.topics[topic]; ok {
		cached.until = time.Time{}
		c.topics[topic] = cached
	}
}

// Refresh reads the Settings that are old or of an earlier topic. ids are those of all the topics of interest.
func (c *SettingsCache) Refresh(from ConfigReader, ids map[string]string) {
	if c.topics == nil {
		c.topics = map[string]cachedSettings{}
	}
	maps.DeleteFunc(c.topics, func(name string, cached cachedSettings) bool {
		id, exists := ids[name]
		return !exists || id != cached.topicID
	})
	now := time.Now()
	due := slices.DeleteFunc(slices.Sorted(maps.Keys(ids)), func(name string) bool { return now.Before(c.topics[name].until) })
	for some := range slices.Chunk(due, topicsPerRequest) {
		results, err := from.topicConfigs(some)
		if err != nil { // a cluster that never answers this must not slow every survey
			for _, name := range some {
				c.topics[name] = cachedSettings{c.Get(name), ids[name], now.Add(settingsLife)}
			}
		}
		for _, result := range results {
			switch _, effective, err := configsOf(result); {
			case err == nil:
				c.topics[result.Name] = cachedSettings{settingsOf(effective), ids[result.Name], now.Add(settingsLife)}
			case Code(err) != kafka.ErrUnknownTopicOrPart: // else this broker has yet to hear of it
				c.topics[result.Name] = cachedSettings{Settings{}, ids[result.Name], now.Add(denialLife)}
			}
		}
	}
}
