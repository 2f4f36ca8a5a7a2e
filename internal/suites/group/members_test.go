//go:build kafka

package group

import (
	"bufio"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/harness"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func joinsAndLeaves(f *fleet) {
	f.writeBoth()
	m1 := f.join("m1")
	f.settle(a)
	m2 := f.join("m2")
	f.handsOver("a second joins", a)
	m3 := f.join("m3")
	f.handsOver("a third joins", a)
	f.join("m4")
	f.handsOver("a fourth joins", a)
	f.Stop(m1)
	f.handsOver("one leaves", a)
	f.Stop(m2)
	f.handsOver("another leaves", a)
	m3.Says(`cause="member joined"`).Says(`cause="member left"`)
	f.finishInOrder()
}

func staticRestart(f *fleet) {
	f.writeBoth()
	members := []*member{f.joinStatic("m1"), f.joinStatic("m2"), f.joinStatic("m3")}
	f.settleBoth()
	for _, m := range members {
		f.Stop(m)
		f.joinStatic(m.Name)
		c := f.handsOver(m.Name+" restarts", a)
		for i, before := range c.before {
			if after := c.after[i].member; after.Name != before.member.Name {
				f.t.Errorf("%v moved from %s to %s", f.Partitions[i], before.member.Name, after.Name)
			}
		}
	}
	for _, m := range f.Members {
		if n := len(m.Rebalances()); n > 1 {
			f.t.Errorf("%s saw %d rebalances, want only its own start", m.Name, n)
		}
	}
	f.finishInOrder()
}

func duplicateInstance(f *fleet) {
	f.writeBoth()
	first := f.joinStatic("twin")
	f.settleBoth()
	f.joinStatic("twin")
	first.Exits(1).Says(`another process has joined with the same instance id, "twin"; give each member its own --instance-id`)
	f.Forget(first)
	f.settle(a)
	f.finish()
}

func stuckHandler(f *fleet) {
	f.Flags = append(f.Flags, timeout("max.poll.interval.ms", session)...)
	f.writeBoth()
	unread, stdout := clitest.Pipe(f.t)
	var plug sync.Mutex
	go func() {
		for lines := bufio.NewScanner(unread); lines.Scan(); {
			plug.Lock()
			_, _ = f.Out.WriteString(lines.Text() + "\n") // A line that fails counts as lost.
			plug.Unlock()
		}
	}()
	dualctl := f.Dualctl
	dualctl.Stdout = stdout
	stuck := f.Join(dualctl, "stuck", clientID("stuck")...)
	f.join("healthy")
	f.settleBoth()

	plug.Lock()
	unplug := sync.OnceFunc(plug.Unlock)
	defer unplug()
	stuck.Says("the handler is stuck past max.poll.interval.ms")
	f.Forget(stuck)
	// What is in the pipe has been delivered, but is not counted yet.
	harness.Poll(f.t, func() error {
		_, err := f.holdings(a)
		return err
	})

	unplug()
	f.Members = append(f.Members, stuck)
	f.settle(a)
	stuck.Says(`cause="handler stuck"`)
	f.finish()
}

// lagInKafkasTool uses static members, which stay listed after they stop, so that the lag can be exact.
func lagInKafkasTool(f *fleet) {
	f.writeBoth()
	f.joinStatic("m1")
	f.joinStatic("m2")
	f.settleBoth()
	f.finishInOrder()
	read := f.Counts(0).Sent
	f.writeBoth()
	f.stopWriter()
	lag := f.Counts(0).Sent - read

	want := []string{strconv.Itoa(read), strconv.Itoa(read + lag), strconv.Itoa(lag)}
	for _, c := range []cluster.Name{a, b} {
		table, err := f.Clusters()[c].ConsumerGroups("--describe", "--group", f.Name)
		rig.Must(f.t, err)
		rows := 0
		for row := range strings.Lines(table) {
			// GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG CONSUMER-ID HOST CLIENT-ID
			if fields := strings.Fields(row); len(fields) == 9 && slices.Equal(fields[3:6], want) && strings.HasPrefix(fields[8], "m") {
				rows++
			}
		}
		if rows != len(f.Partitions) {
			f.t.Errorf("cluster %s: want a member and the offsets and lag %v for each partition:\n%s", c, want, table)
		}
	}
}
