package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin/watch"
	"github.com/dualkafka/dualkafka/internal/base/bytesize"
	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/base/words"
)

func (a *app) watchCommand() *cobra.Command {
	opts := watch.Options{Settle: watch.DefaultSettle, Timeout: defaultTimeout}
	var maxRate bytesize.Size
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Audit for ever, and copy what a cluster lacks",
		Long: `Follow each --topic in both clusters, or every topic with stamps, and count the
records that only one has. With --repair, copy those that a cluster has lacked for
longer than --settle, unless their writer is refilling it.

It needs no directory: it saves its place in both clusters, as the group
dualctl-watch, and goes on from there. No outage ends it. It prints a line when
its counts change, and serves them as metrics with --listen.`,
		Example: "  dualctl watch -a kafka-a:9092 -b kafka-b:9092 --repair --listen :9464\n  dualctl watch -a kafka-a:9092 -b kafka-b:9092 -t orders --json",
		Args:    atMost(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			opts.MaxRate = int64(maxRate)
			return a.watchTopics(cmd.Context(), opts)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&opts.Repair, "repair", false, "copy to each cluster what only the other has")
	flags.Var((*period)(&opts.Settle), "settle", "how long a cluster is given to get a record by itself, counted anew when it returns")
	flags.Var((*period)(&opts.Timeout), "timeout", "how long to wait for a topic that stops answering, before trying it again")
	flags.Var(&maxRate, "max-rate", "limit of the bytes copied to each cluster in a second, such as 5MiB (default none)")
	return cmd
}

func (a *app) watchTopics(ctx context.Context, opts watch.Options) error {
	pair, err := a.clusters()
	if err != nil {
		return err
	}
	opts.A, opts.B, opts.Topics, opts.Logger = pair.A, pair.B, a.topics, a.logger()
	w, err := watch.New(opts)
	if err != nil {
		return err
	}
	monitor, err := a.startMonitor()
	if err != nil {
		return err
	}
	defer monitor.close()
	monitor.registry.MustRegister(watchCollector(w.Status))
	monitor.health.Store(new(func() error { return watchHealth(w.Status()) }))

	ctx, stop := context.WithCancel(ctx)
	var printing sync.WaitGroup
	defer printing.Wait()
	defer stop()
	printing.Go(func() { a.printChanges(ctx, w, opts.Settle) })
	return w.Run(ctx)
}

// watchHealth is nil while a watch can reach a cluster.
func watchHealth(s watch.Status) error {
	if s.Clusters[cluster.A].Err != nil && s.Clusters[cluster.B].Err != nil {
		return errors.New("no cluster can be reached")
	}
	return nil
}

// A watchDocument is the counts of a watch at one time.
type watchDocument struct {
	Time time.Time `json:"time"`
	watchCounts
	// Topics are those with records in one cluster only.
	Topics []watchedTopic `json:"topics"`
}

type watchCounts struct {
	Watched   int    `json:"watched_topics"`
	OnlyA     uint64 `json:"only_a"`
	OnlyB     uint64 `json:"only_b"`
	CopiedToA uint64 `json:"copied_to_a"`
	CopiedToB uint64 `json:"copied_to_b"`
	GivenUp   uint64 `json:"given_up"`
}

type watchedTopic struct {
	Topic         string  `json:"topic"`
	OnlyA         uint64  `json:"only_a"`
	OnlyB         uint64  `json:"only_b"`
	OldestSeconds float64 `json:"oldest_seconds"`
}

// printChanges goes on if no one reads it: the copies and the metrics matter more.
func (a *app) printChanges(ctx context.Context, w *watch.Watcher, settle time.Duration) {
	var last watchCounts
	for first := true; wake.Sleep(ctx, min(max(settle/3, 100*time.Millisecond), 10*time.Second)) == nil; first = false {
		if d := watchDocumentOf(w.Status(), settle); first || d.watchCounts != last {
			last = d.watchCounts
			_ = a.printReport(d, d.line())
		}
	}
}

// watchDocumentOf leaves out a topic whose singles are all younger than settle. Under traffic there always are some.
func watchDocumentOf(s watch.Status, settle time.Duration) watchDocument {
	d := watchDocument{Time: time.Now().UTC().Truncate(time.Second), Topics: []watchedTopic{}}
	d.Watched, d.CopiedToA, d.CopiedToB = len(s.Topics), s.Clusters[cluster.A].Copied, s.Clusters[cluster.B].Copied
	for _, n := range slices.Concat(s.Clusters[cluster.A].GivenUp[:], s.Clusters[cluster.B].GivenUp[:]) {
		d.GivenUp += n
	}
	for _, t := range s.Topics {
		inA, inB := t.In[cluster.A], t.In[cluster.B]
		if age := max(inA.Age, inB.Age); age >= settle {
			d.OnlyA, d.OnlyB = d.OnlyA+inB.Lacks, d.OnlyB+inA.Lacks
			d.Topics = append(d.Topics, watchedTopic{t.Name, inB.Lacks, inA.Lacks, age.Round(time.Second).Seconds()})
		}
	}
	return d
}

func (d watchDocument) line() string {
	const topicsShown = 5
	parts := []string{fmt.Sprintf("%s %s: %s only in a and %s only in b", d.Time.Format(time.RFC3339),
		words.Count(d.Watched, "topic"), words.Count(d.OnlyA, "record"), words.Number(d.OnlyB))}
	for _, t := range d.Topics[:min(len(d.Topics), topicsShown)] {
		parts = append(parts, fmt.Sprintf("%s of %s, the oldest for %s", words.Number(t.OnlyA+t.OnlyB), t.Topic, time.Duration(t.OldestSeconds)*time.Second))
	}
	if d.CopiedToA+d.CopiedToB > 0 {
		parts = append(parts, fmt.Sprintf("copied %s to a and %s to b", words.Number(d.CopiedToA), words.Number(d.CopiedToB)))
	}
	if d.GivenUp > 0 {
		parts = append(parts, "gave up on "+words.Number(d.GivenUp))
	}
	return strings.Join(parts, "; ")
}
