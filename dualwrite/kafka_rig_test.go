//go:build kafka

package dualwrite_test

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// A shard is one partition of one topic.
type shard struct {
	topic     string
	partition int32
}

// A trial is one writer on Apache Kafka, and an account of what each cluster should come to hold. Trials share
// the brokers, and keep apart by their topics.
type trial struct {
	*writer
	opts    dualwrite.Options
	project *kafkatest.Project
	next    int
	want    [2]map[shard][]int

	lettersMu sync.Mutex
	letters   []dualwrite.DeadLetter
}

func newTrial(t *testing.T, project *kafkatest.Project, adjust ...func(*dualwrite.Options)) *trial {
	t.Helper()
	r := &trial{project: project, want: [2]map[shard][]int{{}, {}}}
	opts := dualwrite.Options{
		Dir: t.TempDir(), A: cluster.At(project.A.Addr()), B: cluster.At(project.B.Addr()),
		Logger: slog.New(slog.NewTextHandler(rig.Output(t), nil)),
	}
	opts.Events.DeadLetter = func(letter dualwrite.DeadLetter) {
		r.lettersMu.Lock()
		defer r.lettersMu.Unlock()
		r.letters = append(r.letters, letter)
	}
	for _, f := range adjust {
		f(&opts)
	}
	r.opts, r.writer = opts, open(t, opts)
	return r
}

// topicName returns a name that no other trial uses.
func (r *trial) topicName(role string) string {
	return r.t.Name()[strings.LastIndexByte(r.t.Name(), '/')+1:] + "-" + role
}

// create makes a topic in both clusters.
func (r *trial) create(role string, partitions int, configs map[string]string) []shard {
	r.t.Helper()
	name := r.topicName(role)
	rig.Must(r.t, r.project.CreateTopic(name, partitions, configs))
	shards := make([]shard, partitions)
	for p := range shards {
		shards[p] = shard{name, int32(p)}
	}
	return shards
}

// offer produces the next record, changed by alter if that is not nil, and expects it in the given clusters only.
func (r *trial) offer(to shard, alter func(*kafka.Message), takers ...cluster.Name) (n int) {
	r.t.Helper()
	n = r.next
	r.next++
	m := message(n, 200)
	m.TopicPartition = kafka.TopicPartition{Topic: &to.topic, Partition: to.partition}
	if alter != nil {
		alter(m)
	}
	rig.Must(r.t, r.produce(r.t.Context(), n, m))
	for _, c := range takers {
		r.want[c][to] = append(r.want[c][to], n)
	}
	return n
}

// feed produces count sound records for each shard, in turn.
func (r *trial) feed(count int, shards ...shard) {
	r.t.Helper()
	for range count {
		for _, to := range shards {
			r.offer(to, nil, cluster.A, cluster.B)
		}
	}
}

func (r *trial) awaitBacklog(a, b int) dualwrite.Status {
	r.t.Helper()
	return r.await(fmt.Sprintf("backlogs of %d and %d", a, b), func(s dualwrite.Status) bool {
		return s.Clusters[cluster.A].Backlog == uint64(a) && s.Clusters[cluster.B].Backlog == uint64(b)
	})
}

func (r *trial) logRate(what string, records int, began time.Time) {
	r.t.Helper()
	took := time.Since(began)
	r.t.Logf("%s: %d records in %v, %.0f a second", what, records, took.Round(time.Millisecond), float64(records)/took.Seconds())
}

// finish waits for the writer to have nothing left to do, and requires each cluster to hold what it should: nothing
// missing, nothing more, and the first copy of each record in the order produced.
func (r *trial) finish() dualwrite.Status {
	r.t.Helper()
	r.flush()
	r.awaitNoBacklog()
	for c, want := range r.want {
		r.awaitState(cluster.Name(c), dualwrite.Healthy)
		got := r.firstCopies(r.project.Clusters()[c], want)
		for at, ns := range want {
			if !slices.Equal(got[at], ns) {
				same := 0
				for same < min(len(ns), len(got[at])) && got[at][same] == ns[same] {
					same++
				}
				r.t.Errorf("cluster %s, %v: after %d records comes %.60s, want %.60s",
					cluster.Name(c), at, same, fmt.Sprint(got[at][same:]), fmt.Sprint(ns[same:]))
			}
		}
		if len(got) > len(want) {
			r.t.Errorf("cluster %s has records in %v", cluster.Name(c), slices.Collect(maps.Keys(got)))
		}
	}
	r.close()
	return r.Status()
}

// firstCopies reads the topics of some shards, leaving out resends.
func (r *trial) firstCopies(c *kafkatest.Cluster, shards map[shard][]int) map[shard][]int {
	r.t.Helper()
	got, read, stamps := map[shard][]int{}, map[string]bool{}, map[int]string{}
	for at := range shards {
		if read[at.topic] {
			continue
		}
		read[at.topic] = true
		for _, m := range rig.Read(r.t, c.Addr(), at.topic) {
			n, err := strconv.Atoi(string(m.Key))
			rig.Must(r.t, err)
			stamp := string(m.Headers[len(m.Headers)-1].Value)
			if first, resent := stamps[n]; !resent {
				in := shard{at.topic, m.TopicPartition.Partition}
				got[in], stamps[n] = append(got[in], n), stamp
			} else if first != stamp {
				r.t.Fatalf("record %d has two stamps, %s and %s", n, first, stamp)
			}
		}
	}
	return got
}
