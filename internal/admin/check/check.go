// Package check tells whether two clusters are fit to pair. It describes each, changing nothing, and then judges the
// two descriptions by the rules in topic.go, timestamps.go, companion.go and brokers.go.
package check

import (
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
	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/broker/client"
)

// Options say what to check.
type Options struct {
	// B is zero if there is one cluster.
	A, B cluster.Config
	// Topics is empty for all of either cluster but the internal ones.
	Topics []string
	// Timeout bounds each question to a cluster that has answered once.
	Timeout time.Duration
	Logger  *slog.Logger
}

// A Report is the result of a check.
type Report struct {
	// Fit says that no finding is a problem.
	Fit      bool      `json:"fit"`
	Problems int       `json:"problems"`
	Warnings int       `json:"warnings"`
	Clusters []Cluster `json:"clusters"`
	Topics   []string  `json:"topics"`
	// Findings has the problems first.
	Findings []Finding `json:"findings"`
}

// A Cluster is what one said of itself.
type Cluster struct {
	Name      cluster.Name `json:"cluster"`
	Reachable bool         `json:"reachable"`
	ID        string       `json:"id"`
	Brokers   int          `json:"brokers"`
}

// A view is all that the rules know of one cluster.
type view struct {
	name    cluster.Name
	target  client.Target
	admin   *client.Admin
	servers string
	err     error // why it cannot be reached
	id      string
	brokers []int32
	listed  []string

	hasProducerID bool
	producerIDErr error

	configs   map[string]string // of one broker
	configErr error
	topics    map[string]client.TopicDescription
}

// Run makes the check. What is wrong with a cluster is a finding, never an error.
func Run(ctx context.Context, opts Options) (Report, error) {
	if err := opts.check(); err != nil {
		return Report{}, err
	}
	var views []*view
	var opened []interface{ Close() }
	defer func() { client.CloseBriefly(opened...) }()
	for c, cfg := range client.Clusters(opts.A, opts.B) {
		v := &view{name: cluster.Name(c), servers: strings.Join(client.Servers(cfg), ",")}
		v.target = client.Target{Config: cfg, Log: opts.Logger.With("cluster", v.name)}
		var err error
		if v.admin, err = client.NewAdmin(v.target); err != nil {
			return Report{}, fmt.Errorf("%w: cluster %s: %w", admin.ErrOptions, v.name, err)
		}
		views, opened = append(views, v), append(opened, v.admin)
	}
	if err := ask(ctx, views, func(v *view) { v.identify(opts.Timeout) }); err != nil {
		return Report{}, err
	}
	topics := choose(opts.Topics, views)
	if err := ask(ctx, views, func(v *view) { v.describe(ctx, topics, opts.Timeout) }); err != nil {
		return Report{}, err
	}
	return judge(views, topics), nil
}

// check leaves out the rule against a shared bootstrap server, which here is a finding.
func (o Options) check() error {
	var wrong problems.List
	for c, cfg := range client.Clusters(o.A, o.B) {
		wrong.Add(client.Check(cluster.Name(c), cfg, client.Producing))
	}
	return admin.CheckOptions(o.Topics, wrong.Err())
}

// ask puts a question to each cluster that has answered so far. If the context ends first, the views must not be used.
func ask(ctx context.Context, views []*view, question func(*view)) error {
	var asking sync.WaitGroup
	for _, v := range views {
		if v.err == nil {
			asking.Go(func() { question(v) })
		}
	}
	done := make(chan struct{})
	go func() {
		asking.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

func (v *view) identify(timeout time.Duration) {
	v.id, v.err = v.admin.ClusterID()
	if v.err == nil {
		v.brokers, v.listed, v.err = v.admin.List(timeout)
	}
}

func (v *view) describe(ctx context.Context, topics []string, timeout time.Duration) {
	var asking sync.WaitGroup
	defer asking.Wait()
	asking.Go(func() { v.hasProducerID, v.producerIDErr = client.AskForProducerID(ctx, v.target) })
	topicsCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	v.topics, v.err = v.admin.DescribeTopics(topicsCtx, append(slices.Clone(topics), companion))
	if v.err != nil {
		v.err = fmt.Errorf("describing the topics: %w", v.err)
		return
	}
	brokerCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if len(v.brokers) > 0 {
		v.configs, v.configErr = v.admin.BrokerConfigs(brokerCtx, v.brokers[0])
	}
}

// choose returns the topics to check as users' own. By custom, a name that starts with _ is an internal topic's.
func choose(named []string, views []*view) []string {
	chosen := map[string]bool{}
	for _, topic := range named {
		chosen[topic] = true
	}
	for _, v := range views {
		for _, topic := range v.listed {
			if len(named) == 0 && !strings.HasPrefix(topic, "_") {
				chosen[topic] = true
			}
		}
	}
	delete(chosen, companion)
	return append([]string{}, slices.Sorted(maps.Keys(chosen))...)
}

func judge(views []*view, topics []string) Report {
	j := &judgement{views: views, findings: []Finding{}}
	if j.checkClusters() {
		j.checkBrokers()
		j.checkProducerID()
		for _, topic := range topics {
			j.checkTopic(topic)
		}
		j.checkCompanion()
	}
	report := Report{Topics: topics, Findings: j.findings}
	slices.SortStableFunc(report.Findings, func(a, b Finding) int { return strings.Compare(string(a.Severity), string(b.Severity)) })
	for _, f := range report.Findings {
		if f.Severity == Problem {
			report.Problems++
		} else {
			report.Warnings++
		}
	}
	report.Fit = report.Problems == 0
	for _, v := range views {
		report.Clusters = append(report.Clusters, Cluster{v.name, v.err == nil, v.id, len(v.brokers)})
	}
	return report
}
