package main

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/internal/admin/topics"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/cli/console"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
)

const (
	topicCreateExample = "  dualctl topic create -a kafka-a:9092 -b kafka-b:9092 -t orders --partitions 6 --config retention.ms=86400000"
	// maxPartitions is librdkafka's limit for one topic.
	maxPartitions = 100_000
)

func (a *app) topicCreateCommand() *cobra.Command {
	layout := client.TopicLayout{Configs: map[string]string{}}
	var configs []string
	cmd := &cobra.Command{
		Use:   "create",
		Short: "Create a topic alike on both clusters",
		Long: `Create each --topic on the clusters that lack it. A topic that exists is compared
with the flags given and never changed, so the command is safe to run again. Its twin
gets its partition count, its own settings and at least as many replicas. A note says
what the other cluster does not take.

The exit code is 0 if both clusters have the topics as they were asked for.`,
		Example: topicCreateExample,
		Args:    atMost(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, config := range configs {
				key, value, ok := strings.Cut(config, "=")
				if !ok || key == "" {
					return usagef("--config %q is not key=value", config)
				}
				layout.Configs[key] = value
			}
			return a.createTopics(cmd.Context(), layout)
		},
	}
	flags := cmd.Flags()
	flags.Var(number{&layout.Partitions, 1, maxPartitions}, "partitions", "partition count (default: as where the topic exists, or 1)")
	flags.Var(number{&layout.Replicas, 1, math.MaxInt16}, "replication-factor", "replicas of each partition (default: each cluster's own, or more if the topic has or needs more)")
	flags.StringArrayVar(&configs, "config", nil, "topic setting `key=value`; repeatable")
	return cmd
}

func (a *app) createTopics(ctx context.Context, layout client.TopicLayout) error {
	pair, err := a.clustersForTopics()
	if err != nil {
		return err
	}
	if strings.Contains(layout.Configs["cleanup.policy"], "compact") && !slices.Equal(a.topics, []string{checkpoint.CompanionTopic}) {
		a.stderr.Printf("note: dualkafka makes no promise for a compacted topic: a late record would bring back an old value")
	}
	results, err := topics.Create(ctx, topics.Options{A: pair.A, B: pair.B, Topics: a.topics, Layout: layout, Logger: a.logger()})
	if err != nil {
		return err
	}
	err = a.printTopics(results)
	if slices.ContainsFunc(results, func(r topics.Result) bool { return r.Outcome == topics.Differs }) {
		err = errors.Join(err, errors.New("a topic exists in another form: run this again with its settings, or change it with Kafka's own tools"))
	}
	if slices.ContainsFunc(results, func(r topics.Result) bool { return r.Outcome == topics.Failed }) {
		err = errors.Join(err, errors.New("a cluster failed: run this again when the reason is mended"))
	}
	return err
}

func (a *app) printTopics(results []topics.Result) error {
	rows := [][]string{{"TOPIC", "CLUSTER", "PARTITIONS", "RESULT"}}
	for i := range results {
		r := &results[i]
		r.Reason = a.stderr.Redact(r.Reason)
		for n, note := range r.Notes {
			r.Notes[n] = a.stderr.Redact(note)
			a.stderr.Printf("note: topic %s on cluster %s: %s", r.Topic, r.Cluster, note)
		}
		partitions, result := "-", string(r.Outcome)
		if r.Partitions > 0 {
			partitions = strconv.Itoa(r.Partitions)
		}
		if r.Reason != "" {
			result += ": " + r.Reason
		}
		rows = append(rows, []string{r.Topic, r.Cluster.String(), partitions, result})
	}
	return a.printReport(topicsDocument{results}, console.Table(rows)...)
}

type topicsDocument struct {
	Topics []topics.Result `json:"topics"`
}
