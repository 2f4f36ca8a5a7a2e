package bench

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/client"
)

const (
	stepPatience  = 10 * time.Minute
	adminPatience = 3 * time.Minute
	// maxAwaited partitions show that a new topic is served. Asking for thousands at once would time out.
	maxAwaited = 200
	// defaultBytes is about how much a trial writes, unless its Records are given.
	defaultBytes = 100_000_000
)

// Settings are the shape of the load.
type Settings struct {
	// Records are written by each trial of throughput, and Lines by each whole process.
	Records    int `json:"records"`
	Lines      int `json:"lines"`
	Size       int `json:"size"`
	Partitions int `json:"partitions"`
	// Rate is the records offered each second in a trial of latency.
	Rate   int `json:"rate"`
	Rounds int `json:"rounds"`
}

// Defaults leave Records and Lines to follow from the Size.
var Defaults = Settings{Size: usualSize, Partitions: usualPartitions, Rate: 2000, Rounds: 5}

// Options configure Run.
type Options struct {
	Settings
	Clusters [2]cluster.Config
	// Disposable says that the clusters were started for this run.
	Disposable bool
	// Rows names the rows and the tables to run. The default is all, but the tables scale and gateway only on Disposable clusters.
	Rows []string
	// Shrink divides the loads that the Settings do not give, so that a test can run their rows.
	Shrink int
	// Dir is where the writers' directories and the file of lines are made, for the time of the run.
	Dir string
	// Command returns dualctl with those arguments, set to reach the Clusters.
	Command func(ctx context.Context, args ...string) *exec.Cmd
	// Freeze stops a cluster, or lets it go on. Without it there is no row of stalls.
	Freeze func(c cluster.Name, frozen bool) error
	// Link is needed for the rows in which b is far away.
	Link     Link
	Progress func(text string)
	Logger   *slog.Logger
}

// A Link is a way to cluster b whose round trip can be made longer.
type Link struct {
	Addr  string
	Delay func(roundTrip time.Duration)
}

func (o Options) shrunk(n int) int { return max(1, n/max(1, o.Shrink)) }

func (o Options) linesFile() string { return filepath.Join(o.Dir, "lines") }

type runner struct {
	Options
	admins  []*client.Admin
	samples map[string][]Sample // by contender, one for each round
}

// Run measures the rows. It makes topics named dualkafka-bench-* on both clusters, and deletes them.
func Run(ctx context.Context, opts Options) (*Report, error) {
	opts.Records = cmp.Or(opts.Records, min(defaultBytes/opts.Size, 500_000))
	opts.Lines = cmp.Or(opts.Lines, 2*opts.Records)
	r := &runner{Options: opts, samples: map[string][]Sample{}}
	var err error
	if r.Dir, err = os.MkdirTemp(opts.Dir, "dualkafka-bench-"); err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(r.Dir) }()
	tables, skipped, err := r.plan()
	if err != nil {
		return nil, err
	}
	for name, cfg := range opts.Clusters {
		admin, err := client.NewAdmin(client.Target{Config: cfg, Log: opts.Logger})
		if err == nil {
			defer client.CloseBriefly(admin)
			_, err = admin.ClusterID()
		}
		if err != nil {
			return nil, fmt.Errorf("cluster %s: %w", cluster.Name(name), err)
		}
		r.admins = append(r.admins, admin)
	}
	if err := r.warmUp(ctx); err != nil {
		return nil, err
	}
	var rows []Row
	for _, t := range tables {
		if err := r.rounds(ctx, t.courses); err != nil {
			return nil, err
		}
		rows = append(rows, t.rows...)
	}
	report := r.report(rows)
	report.Skipped = skipped
	return report, nil
}

// warmUp is for a broker's JVM, which is slow until it has compiled its paths for writing and reading.
func (r *runner) warmUp(ctx context.Context) error {
	r.Progress("warming up")
	write := Trial{Kind: Pair, Records: r.Records, Size: r.Size, Partitions: r.Partitions}
	read := Trial{Kind: Highest, Records: r.Records + r.Partitions, Partitions: r.Partitions}
	return r.run(ctx, course{{trial: write}, {trial: read}}, 0)
}

func (r *runner) rounds(ctx context.Context, courses []course) error {
	if slices.ContainsFunc(courses, func(c course) bool { return c[0].process }) {
		if err := r.writeLines(r.linesFile()); err != nil {
			return err
		}
	}
	for round := 1; round <= r.Rounds; round++ {
		for _, c := range courses {
			if err := r.run(ctx, c, round); err != nil {
				return err
			}
		}
		slices.Reverse(courses) // so that neither side always follows the other
	}
	return nil
}

func (r *runner) writeLines(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	l, out := newLoad(Trial{Size: r.Size}), bufio.NewWriter(file)
	for i := range r.Lines {
		_, _ = out.Write(l.value(i))
		_ = out.WriteByte('\n')
	}
	return errors.Join(out.Flush(), file.Sync(), file.Close())
}

func (r *runner) run(ctx context.Context, c course, round int) (err error) {
	first := c[0].trial
	topic := "dualkafka-bench-" + strings.ToLower(rand.Text()[:8])
	dir := filepath.Join(r.Dir, topic)
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	for name, admin := range r.admins {
		// A deleted topic's files would else be flushed to disk during the next trials.
		layout := client.TopicLayout{Partitions: first.Partitions, Configs: map[string]string{"file.delete.delay.ms": "0"}}
		if first.Limited[name] {
			layout.Configs["max.message.bytes"] = strconv.Itoa(first.limit())
		}
		creating, cancel := context.WithTimeout(ctx, adminPatience)
		defer cancel()
		if _, err := admin.CreateTopic(creating, topic, client.TopicRequest{TopicLayout: layout}); err != nil {
			return fmt.Errorf("cluster %s: creating the topic %s: %w", cluster.Name(name), topic, err)
		}
		defer func() {
			deleting, cancel := context.WithTimeout(context.WithoutCancel(ctx), adminPatience)
			defer cancel()
			if failed := admin.DeleteTopic(deleting, topic); failed != nil {
				err = errors.Join(err, fmt.Errorf("cluster %s: deleting the topic %s: %w", cluster.Name(name), topic, failed))
			}
		}()
		if err := admin.AwaitLeaders(creating, topic, min(first.Partitions, maxAwaited)); err != nil {
			return fmt.Errorf("cluster %s: the topic %s has no leaders: %w", cluster.Name(name), topic, err)
		}
	}
	var sample Sample
	for _, s := range c {
		s.trial.Topic, s.trial.Dir = topic, dir
		if round > 0 {
			r.Progress(fmt.Sprintf("round %d of %d: %s", round, r.Rounds, cmp.Or(s.contender, "preparing a topic")))
		}
		if sample.Unfinished { // so this step lacks what it needs
			sample = Sample{Unfinished: true}
		} else {
			sample, err = r.take(ctx, s, uint64(round))
		}
		if err != nil {
			return err
		}
		r.samples[s.contender] = append(r.samples[s.contender], sample)
	}
	return nil
}
