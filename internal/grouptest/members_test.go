//go:build kafka

package grouptest

import (
	"bufio"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/clitest"
	"github.com/dualkafka/dualkafka/internal/rig"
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
	f.stop(m1)
	f.handsOver("one leaves", a)
	f.stop(m2)
	f.handsOver("another leaves", a)
	m3.Says(`cause="member joined"`).Says(`cause="member left"`)
	f.finishInOrder()
}

func staticRestart(f *fleet) {
	f.writeBoth()
	members := []*member{f.joinStatic("m1"), f.joinStatic("m2"), f.joinStatic("m3")}
	f.settleBoth()
	for _, m := range members {
		f.stop(m)
		f.joinStatic(m.name)
		c := f.handsOver(m.name+" restarts", a)
		for i, before := range c.before {
			if after := c.after[i].member; after.name != before.member.name {
				f.t.Errorf("%v moved from %s to %s", f.partitions[i], before.member.name, after.name)
			}
		}
	}
	for _, m := range f.members {
		if n := len(rebalanced.FindAllString(m.Stderr.String(), -1)); n > 1 {
			f.t.Errorf("%s saw %d rebalances, want only its own start", m.name, n)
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
	f.forget(first)
	f.settle(a)
	f.finish()
}

func stuckHandler(f *fleet) {
	f.flags = append(f.flags, timeout("max.poll.interval.ms", session)...)
	f.writeBoth()
	unread, stdout := clitest.Pipe(f.t)
	var plug sync.Mutex
	go func() {
		for lines := bufio.NewScanner(unread); lines.Scan(); {
			plug.Lock()
			_, _ = f.out.WriteString(lines.Text() + "\n") // A line that fails counts as lost.
			plug.Unlock()
		}
	}()
	dualctl := f.dualctl
	dualctl.Stdout = stdout
	stuck := f.launch(dualctl, "stuck")
	f.members = append(f.members, stuck)
	f.join("healthy")
	f.settleBoth()

	plug.Lock()
	unplug := sync.OnceFunc(plug.Unlock)
	defer unplug()
	stuck.Says("the handler is stuck past max.poll.interval.ms")
	f.forget(stuck)
	// What is in the pipe has been delivered, but is not counted yet.
	await(f.t, func() error {
		_, err := f.holdings(a)
		return err
	})

	unplug()
	f.members = append(f.members, stuck)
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
	read := f.each[0].Counts().Sent
	f.writeBoth()
	f.stopWriter()
	lag := f.each[0].Counts().Sent - read

	want := []string{strconv.Itoa(read), strconv.Itoa(read + lag), strconv.Itoa(lag)}
	for _, c := range []cluster.Name{a, b} {
		table, err := f.clusters[c].ConsumerGroups("--describe", "--group", f.group)
		rig.Must(f.t, err)
		rows := 0
		for row := range strings.Lines(table) {
			// GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG CONSUMER-ID HOST CLIENT-ID
			if fields := strings.Fields(row); len(fields) == 9 && slices.Equal(fields[3:6], want) && strings.HasPrefix(fields[8], "m") {
				rows++
			}
		}
		if rows != len(f.partitions) {
			f.t.Errorf("cluster %s: want a member and the offsets and lag %v for each partition:\n%s", c, want, table)
		}
	}
}
