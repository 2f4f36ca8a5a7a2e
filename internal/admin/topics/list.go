package topics

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin"
	"github.com/dualkafka/dualkafka/internal/broker/client"
)

// A Listing has the topics of either cluster, by name.
type Listing struct {
	Topics   []Listed `json:"topics"`
	Warnings []string `json:"warnings"`
}

// A Listed is one topic, with a Copy for each cluster.
type Listed struct {
	Topic    string `json:"topic"`
	Clusters []Copy `json:"clusters"`
}

// A Copy is a topic on one cluster. Its counts are 0 if the cluster lacks the topic, and nil if it did not answer.
type Copy struct {
	Cluster    cluster.Name `json:"cluster"`
	Partitions *int         `json:"partitions"`
	Replicas   *int         `json:"replicas"`
}

// List reads the Topics, or else all whose names do not start with "_", from the clusters that answer.
func List(ctx context.Context, opts Options) (Listing, error) {
	if err := admin.CheckOptions(opts.Topics, client.CheckPair(opts.A, opts.B, client.Producing)); err != nil {
		return Listing{}, err
	}
	answers, warnings, err := admin.AskEach(ctx, opts.A, opts.B, opts.Logger, opts.layouts)
	if err != nil {
		return Listing{}, err
	}
	names := slices.Clone(opts.Topics)
	for _, answer := range answers {
		names = slices.AppendSeq(names, maps.Keys(answer.Value))
	}
	slices.Sort(names)
	listing := Listing{Topics: []Listed{}, Warnings: warnings}
	for _, name := range slices.Compact(names) {
		listed := Listed{Topic: name}
		for _, answer := range answers {
			c := Copy{Cluster: answer.Cluster}
			if layout := answer.Value[name]; answer.Err == nil {
				c.Partitions, c.Replicas = &layout.Partitions, &layout.Replicas
			}
			listed.Clusters = append(listed.Clusters, c)
		}
		listing.Topics = append(listing.Topics, listed)
	}
	return listing, nil
}

func (o Options) layouts(ctx context.Context, from *client.Admin) (map[string]client.TopicLayout, error) {
	names := slices.Compact(slices.Sorted(slices.Values(o.Topics)))
	if len(names) == 0 {
		_, all, err := from.List(admin.AskTimeout)
		if err != nil {
			return nil, err
		}
		names = slices.DeleteFunc(all, func(name string) bool { return strings.HasPrefix(name, "_") })
	}
	described, err := from.DescribeTopics(ctx, names)
	layouts := map[string]client.TopicLayout{}
	for name, d := range described {
		if d.Err == nil {
			layouts[name] = d.TopicLayout
		} else if !d.Absent() {
			return nil, fmt.Errorf("topic %q: %w", name, d.Err)
		}
	}
	return layouts, err
}
