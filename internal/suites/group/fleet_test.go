//go:build kafka

package group

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/testkit/harness"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

const (
	// width is the partitions of each of a group's two topics. It divides evenly among up to three members.
	width = 6
	// beat is how often each partition gets a record, and so the precision of the pauses.
	beat = 50 * time.Millisecond
	// session is the least that brokers allow.
	session = 6 * time.Second
	// longSession outlasts any restart, of a member or of a broker.
	longSession = 3 * time.Minute
)

// A fleet is one group, with its topics and their traffic.
type fleet struct {
	*world
	*harness.Group
	t          testing.TB
	stopWriter func()

	settled   holdings
	settledAt time.Time
}

// A member's name is its client.id.
type member = harness.Member

func (w *world) nextName() string {
	w.groups++
	return "group" + strconv.Itoa(w.groups)
}

func (w *world) newFleet(t testing.TB, group string) *fleet {
	traffic := harness.NewTraffic(t, width, group+".orders", group+".refunds")
	for _, topic := range traffic.Topics {
		rig.Must(t, w.CreateTopic(topic, width, nil))
	}
	f := &fleet{world: w, Group: traffic.NewGroup(group, w.Addrs()), t: t}
	f.Flags = timeout("session.timeout.ms", session)
	return f
}

func timeout(property string, d time.Duration) []string {
	return []string{"-X", fmt.Sprintf("%s=%d", property, d.Milliseconds())}
}

var eager = []string{"-X", "partition.assignment.strategy=range"}

func clientID(name string, flags ...string) []string {
	return append([]string{"-X", "client.id=" + name}, flags...)
}

func (f *fleet) join(name string, flags ...string) *member {
	return f.Join(f.Dualctl, name, clientID(name, flags...)...)
}

func (f *fleet) joinStatic(name string) *member {
	return f.join(name, append(timeout("session.timeout.ms", longSession), "--instance-id", name)...)
}

func (f *fleet) writeBoth() { f.stopWriter = f.WriteBoth(beat, f.Addrs) }

// drain stops the writer, and waits until all that it wrote is delivered.
func (f *fleet) drain() {
	f.t.Helper()
	f.stopWriter()
	f.AwaitDrained()
}

// finish ends a run that has lost nothing, and returns its tally. It waits until both clusters are read to their
// ends, where a repeat could still be waiting.
func (f *fleet) finish() judge.Counts {
	f.t.Helper()
	f.drain()
	f.AwaitNoLag(a)
	f.AwaitNoLag(b)
	f.Stop(f.Members...)
	f.Flush()
	counts := f.Counts()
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

// takeRepeats returns the repeats that have been printed since it was last called.
func (f *fleet) takeRepeats() []judge.ID {
	f.Flush()
	return f.TakeRepeats()
}
