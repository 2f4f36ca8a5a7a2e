// Package topics lists topics, and creates them alike on both clusters. It never changes one that exists, and never
// creates one that would keep other records than its twin, so it is safe to run again until it succeeds.
package topics

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin"
	"github.com/dualkafka/dualkafka/internal/broker/client"
)

// requestTimeout bounds the work on one topic in one cluster.
const requestTimeout = 30 * time.Second

// Options say what to create, or to list.
type Options struct {
	// B is zero if there is one cluster.
	A, B   cluster.Config
	Topics []string
	// The partition count and the settings that Layout leaves out are taken from where the topic exists. The count
	// is otherwise 1. The replication factor is the cluster's default, unless the topic has or needs more.
	Layout client.TopicLayout
	Logger *slog.Logger
}

// An Outcome is what became of a topic on one cluster.
type Outcome string

// The outcomes.
const (
	Created Outcome = "created"
	Exists  Outcome = "exists"
	Differs Outcome = "differs"
	Skipped Outcome = "skipped"
	Failed  Outcome = "failed"
)

// A Result tells of one topic on one cluster.
type Result struct {
	Topic      string       `json:"topic"`
	Cluster    cluster.Name `json:"cluster"`
	Outcome    Outcome      `json:"result"`
	Partitions int          `json:"partitions,omitempty"`
	// Reason is empty if the topic is there as it was asked for.
	Reason string `json:"reason,omitempty"`
	// Notes say where a created topic is not like its twin, and why.
	Notes []string `json:"notes,omitempty"`

	layout client.TopicLayout // of the topic, if it was there
}

// A side is one cluster.
type side struct {
	name  cluster.Name
	admin *client.Admin
	id    string
	err   error // why it cannot be reached
}

// Create creates the topics wherever they are missing. An error means that nothing was attempted.
func Create(ctx context.Context, opts Options) ([]Result, error) {
	if err := admin.CheckOptions(opts.Topics, client.CheckPair(opts.A, opts.B, client.Producing)); err != nil {
		return nil, err
	}
	var sides []*side
	for c, cfg := range client.Clusters(opts.A, opts.B) {
		opened, err := client.NewAdmin(client.Target{Config: cfg, Log: opts.Logger})
		if err != nil {
			return nil, fmt.Errorf("%w: cluster %s: %w", admin.ErrOptions, cluster.Name(c), err)
		}
		defer opened.Close()
		sides = append(sides, &side{name: cluster.Name(c), admin: opened})
	}
	var reaching sync.WaitGroup
	for _, s := range sides {
		reaching.Go(func() { s.id, s.err = s.admin.ClusterID() })
	}
	reaching.Wait()
	if len(sides) == 2 && sides[0].id != "" && sides[0].id == sides[1].id {
		return nil, client.SameID(sides[0].id)
	}
	var results []Result
	for _, topic := range opts.Topics {
		results = append(results, createAlike(ctx, sides, topic, opts.Layout)...)
	}
	return results, nil
}

func createAlike(ctx context.Context, sides []*side, topic string, asked client.TopicLayout) []Result {
	results := make([]Result, len(sides))
	for i, s := range sides {
		results[i] = s.look(ctx, topic, asked)
		asked.Partitions = cmp.Or(asked.Partitions, results[i].Partitions)
	}
	asked.Partitions = cmp.Or(asked.Partitions, 1)
	for i, s := range sides {
		if results[i].Outcome != Skipped {
			continue
		}
		if twin := results[len(sides)-1-i]; twin.Outcome == Differs {
			results[i].Reason = fmt.Sprintf("it would be unlike the topic on cluster %s", twin.Cluster)
		} else {
			results[i] = s.create(ctx, topic, request(asked, twin.layout))
		}
	}
	return results
}

// decisive has the settings that decide which records a topic keeps. It is not created without its twin's.
var decisive = []string{"cleanup.policy", "max.message.bytes", "message.timestamp.type", "retention.bytes", "retention.ms"}

// request adds the twin's layout, which is zero if there is no twin, to what was asked for.
func request(asked, twin client.TopicLayout) client.TopicRequest {
	r := client.TopicRequest{TopicLayout: asked, Wanted: client.TopicLayout{Replicas: twin.Replicas, Configs: map[string]string{}}}
	r.Configs = map[string]string{}
	for key, value := range twin.Configs {
		switch {
		case slices.Contains(decisive, key):
			r.Configs[key] = value
		case !client.NamesBrokers(key):
			r.Wanted.Configs[key] = value
		}
	}
	maps.Copy(r.Configs, asked.Configs)
	return r
}

// look compares a topic with what is wanted. One that is missing is Skipped so far.
func (s *side) look(ctx context.Context, topic string, want client.TopicLayout) Result {
	if s.err != nil {
		return s.failure(topic, s.err)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	has, err := s.admin.DescribeTopic(ctx, topic)
	switch {
	case client.Code(err) == client.UnknownTopicOrPart:
		return Result{Topic: topic, Cluster: s.name, Outcome: Skipped}
	case err != nil:
		return s.failure(topic, err)
	}
	result := Result{Topic: topic, Cluster: s.name, Outcome: Exists, Partitions: has.Partitions, Reason: differences(has, want), layout: has.TopicLayout}
	if result.Reason != "" {
		result.Outcome = Differs
	}
	return result
}

func (s *side) create(ctx context.Context, topic string, want client.TopicRequest) Result {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	notes, err := s.admin.CreateTopic(ctx, topic, want)
	if err == nil {
		return Result{Topic: topic, Cluster: s.name, Outcome: Created, Partitions: want.Partitions, Notes: notes}
	}
	if client.Code(err) == client.TopicExists { // Someone else was quicker.
		if result := s.look(ctx, topic, want.TopicLayout); result.Outcome != Skipped {
			return result
		}
	}
	return s.failure(topic, err)
}

func (s *side) failure(topic string, err error) Result {
	return Result{Topic: topic, Cluster: s.name, Outcome: Failed, Reason: err.Error()}
}

func differences(has client.TopicDescription, want client.TopicLayout) string {
	var found []string
	if want.Partitions != 0 && has.Partitions != want.Partitions {
		found = append(found, fmt.Sprintf("the partition count is %d, not %d", has.Partitions, want.Partitions))
	}
	if want.Replicas != 0 && has.Replicas != want.Replicas {
		found = append(found, fmt.Sprintf("the replication factor is %d, not %d", has.Replicas, want.Replicas))
	}
	for _, key := range slices.Sorted(maps.Keys(want.Configs)) {
		if value, known := has.Effective[key]; !known && key == client.MinInSync {
			continue // Redpanda takes it, and forgets it: a majority confirms each write.
		} else if value != want.Configs[key] {
			found = append(found, fmt.Sprintf("%s is %q, not %q", key, has.Effective[key], want.Configs[key]))
		}
	}
	return strings.Join(found, "; ")
}
