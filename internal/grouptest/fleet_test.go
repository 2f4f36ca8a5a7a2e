//go:build kafka

package grouptest

import (
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/client"
	"github.com/dualkafka/dualkafka/internal/clitest"
	"github.com/dualkafka/dualkafka/internal/rig"
	"github.com/dualkafka/dualkafka/internal/verdict"
)

const (
	// width is the partitions of each of a group's two topics. It divides evenly among up to three members.
	width = 6
	// session is the least that brokers allow.
	session = 6 * time.Second
	// longSession outlasts any restart, of a member or of a broker.
	longSession = 3 * time.Minute
)

// A fleet is one group, with its topics and their traffic.
type fleet struct {
	*world
	*ledger
	group  string
	topics []string
	admins [2]*client.Group
	// flags are given to each member that is started.
	flags      []string
	members    []*member
	stopWriter func()

	settled   holdings
	settledAt time.Time
}

// A member is a process. Its name is its client.id.
type member struct {
	*clitest.Process
	name string
}

func (w *world) nextName() string {
	w.groups++
	return "group" + strconv.Itoa(w.groups)
}

func (w *world) newFleet(t testing.TB, group string) *fleet {
	f := &fleet{world: w, group: group, topics: []string{group + ".orders", group + ".refunds"}, flags: timeout("session.timeout.ms", session)}
	var partitions []client.Partition
	for _, topic := range f.topics {
		for _, c := range w.clusters {
			rig.Must(t, c.CreateTopic(topic, width, nil))
		}
		for number := range int32(width) {
			partitions = append(partitions, client.Partition{Topic: topic, Number: number})
		}
	}
	f.ledger = newLedger(t, partitions)
	for _, c := range []cluster.Name{a, b} {
		admin, err := client.NewGroup(client.Target{Config: f.config(c), Log: slog.New(slog.DiscardHandler)}, group)
		rig.Must(t, err)
		t.Cleanup(admin.Close)
		f.admins[c] = admin
	}
	return f
}

func (w *world) config(c cluster.Name) cluster.Config {
	return cluster.Config{Properties: kafka.ConfigMap{"bootstrap.servers": w.clusters[c].Addr()}}
}

func timeout(property string, d time.Duration) []string {
	return []string{"-X", fmt.Sprintf("%s=%d", property, d.Milliseconds())}
}

var eager = []string{"-X", "partition.assignment.strategy=range"}

// launch starts a process that is not expected to stay in the group.
func (f *fleet) launch(dualctl clitest.Command, name string, flags ...string) *member {
	if dualctl.Stdout == nil {
		dualctl.Stdout = f.out
	}
	return &member{name: name, Process: dualctl.Start(f.t, slices.Concat([]string{
		"consume", "-X", "client.id=" + name, "--group", f.group, "--topic", strings.Join(f.topics, ","), "--format", "json",
		"-a", f.clusters[a].Addr(), "-b", f.clusters[b].Addr(),
	}, f.flags, flags)...)}
}

func (f *fleet) join(name string, flags ...string) *member {
	m := f.launch(f.dualctl, name, flags...)
	f.members = append(f.members, m)
	return m
}

func (f *fleet) joinStatic(name string) *member {
	return f.join(name, append(timeout("session.timeout.ms", longSession), "--instance-id", name)...)
}

// forget stops expecting members in the group.
func (f *fleet) forget(gone ...*member) {
	f.members = slices.DeleteFunc(slices.Clone(f.members), func(m *member) bool { return slices.Contains(gone, m) })
}

// stop ends members cleanly, all at once.
func (f *fleet) stop(members ...*member) {
	f.t.Helper()
	for _, m := range members {
		m.Signal(syscall.SIGTERM)
	}
	for _, m := range members {
		m.Exits(0)
	}
	f.forget(members...)
}

// drain stops the writer, and waits until all that it wrote is delivered.
func (f *fleet) drain() {
	f.t.Helper()
	f.stopWriter()
	rig.Await(f.t, func() error {
		if counts := f.all.Counts(); counts.Lost > 0 || counts.Acknowledged < counts.Sent {
			return fmt.Errorf("records are lost: %+v; the first are %v", counts, f.all.Lost(10))
		}
		return nil
	})
}

// finish ends a run that has lost nothing, and returns its tally. It waits until both clusters are read to their
// ends, where a repeat could still be waiting.
func (f *fleet) finish() verdict.Counts {
	f.t.Helper()
	f.drain()
	f.awaitNoLag(a)
	f.awaitNoLag(b)
	f.stop(f.members...)
	f.flush()
	counts := f.all.Counts()
	f.t.Logf("%+v", counts)
	if counts.NeverSent > 0 {
		f.t.Errorf("records were delivered that nobody sent: %+v", counts)
	}
	return counts
}

// finishInOrder is for runs whose repeats have been accounted for with takeRepeats, if they may have any.
func (f *fleet) finishInOrder() {
	f.t.Helper()
	if counts := f.finish(); counts.OutOfOrder+counts.Late > 0 {
		f.t.Errorf("records came out of order: %+v", counts)
	}
	f.noRepeats("at the end")
}

func (f *fleet) noRepeats(when string) {
	f.t.Helper()
	if repeats := f.takeRepeats(); len(repeats) > 0 {
		f.t.Errorf("%s: %d records were repeated; the first are %v", when, len(repeats), repeats[:min(len(repeats), 10)])
	}
}

func (f *fleet) awaitNoLag(c cluster.Name) {
	f.t.Helper()
	latest := map[client.Partition]int64{}
	for _, p := range f.partitions {
		latest[p] = client.Latest
	}
	await(f.t, func() error {
		ends, err := f.admins[c].Offsets(latest)
		if err != nil {
			return err
		}
		commits, err := f.admins[c].Committed(f.partitions)
		if err != nil {
			return err
		}
		for _, p := range f.partitions {
			if end, ok := ends[p]; !ok || commits[p].Offset != end {
				return fmt.Errorf("cluster %s: %v is committed at %d, and ends at %d", c, p, commits[p].Offset, end)
			}
		}
		return nil
	})
}

// await is rig.Await for checks that ask a broker.
func await(t testing.TB, check func() error) {
	t.Helper()
	rig.Await(t, func() error {
		err := check()
		if err != nil {
			time.Sleep(100 * time.Millisecond)
		}
		return err
	})
}
