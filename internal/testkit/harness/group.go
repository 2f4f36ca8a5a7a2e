package harness

import (
	"bufio"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// A Group is `dualctl consume` processes that read some Traffic. Its arrays are indexed by cluster.Name.
type Group struct {
	*Traffic
	Name   string
	Addrs  [2]string
	Admins [2]*client.Group
	// Flags are given to each member that is started.
	Flags []string
	// Members are those that are expected in the group.
	Members []*Member
	// Out is where members print. Their writes are whole lines and atomic, so its order is the order in which records
	// were delivered, whichever process delivered them.
	Out *os.File
	// Apart has each member print by itself instead, for a test that must know who delivered what. See [Group.Read].
	Apart bool

	flushed chan struct{}
}

// A Member is a process.
type Member struct {
	*clitest.Process
	Name string
	read int // lines of its output
}

// A Line is what a Group reads of `dualctl consume --format json`.
type Line struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Value     string `json:"value"`
	Late      bool   `json:"late"`
}

// NewGroup returns a group that has no members yet.
func (tr *Traffic) NewGroup(name string, addrs [2]string) *Group {
	tr.t.Helper()
	in, out := clitest.Pipe(tr.t)
	g := &Group{Traffic: tr, Name: name, Addrs: addrs, Out: out, flushed: make(chan struct{}, 1)}
	for c, addr := range addrs {
		g.Admins[c] = Admin(tr.t, addr, name)
		tr.t.Cleanup(g.Admins[c].Close)
	}
	var reading sync.WaitGroup
	reading.Go(func() {
		for lines := bufio.NewScanner(in); lines.Scan(); {
			if len(lines.Bytes()) == 0 {
				g.flushed <- struct{}{}
			} else if _, err := g.printed(lines.Bytes()); err != nil {
				tr.t.Error(err)
			}
		}
	})
	tr.t.Cleanup(func() {
		_ = out.Close() // The members have been killed by now, so this is the last writer.
		reading.Wait()
	})
	return g
}

func (g *Group) printed(text []byte) (judge.ID, error) {
	var line Line
	if err := json.Unmarshal(text, &line); err != nil {
		return judge.ID{}, fmt.Errorf("%s: %w", text, err)
	}
	return g.receive(client.Partition{Topic: line.Topic, Number: line.Partition}, []byte(line.Value), line.Late)
}

// Flush waits until all that has been printed to Out is counted.
func (g *Group) Flush() {
	g.t.Helper()
	_, err := g.Out.WriteString("\n")
	rig.Must(g.t, err)
	select {
	case <-g.flushed:
	case <-time.After(rig.Patience):
		g.t.Fatal("the members' output is not being read")
	}
}

// Read counts what a member has printed Apart since it was last read, and returns that.
func (g *Group) Read(m *Member) (ids []judge.ID) {
	g.t.Helper()
	for _, line := range m.Stdout.LinesFrom(m.read) {
		id, err := g.printed([]byte(line))
		rig.Must(g.t, err)
		m.read++
		ids = append(ids, id)
	}
	return ids
}

// Launch starts a process that is not expected to stay in the group. A Stdout that dualctl has is kept.
func (g *Group) Launch(dualctl clitest.Command, name string, flags ...string) *Member {
	g.t.Helper()
	if dualctl.Stdout == nil && !g.Apart {
		dualctl.Stdout = g.Out
	}
	return &Member{Name: name, Process: dualctl.Start(g.t, slices.Concat([]string{
		"consume", "--group", g.Name, "--topic", strings.Join(g.Topics, ","), "--format", "json",
		"-a", g.Addrs[cluster.A], "-b", g.Addrs[cluster.B],
	}, g.Flags, flags)...)}
}

// Join is Launch for one of the Members. It does not wait for the process to be admitted.
func (g *Group) Join(dualctl clitest.Command, name string, flags ...string) *Member {
	g.t.Helper()
	m := g.Launch(dualctl, name, flags...)
	g.Members = append(g.Members, m)
	return m
}

// Forget stops expecting members in the group.
func (g *Group) Forget(gone ...*Member) {
	g.Members = slices.DeleteFunc(slices.Clone(g.Members), func(m *Member) bool { return slices.Contains(gone, m) })
}

// Stop ends members cleanly, all at once.
func (g *Group) Stop(members ...*Member) {
	g.t.Helper()
	for _, m := range members {
		m.Signal(syscall.SIGTERM)
	}
	for _, m := range members {
		m.Exits(0)
	}
	g.Forget(members...)
}

var rebalanced = regexp.MustCompile(`rebalanced.* authority=(\w)`)

// Rebalances returns the authority that the member has logged at each.
func (m *Member) Rebalances() (authorities []string) {
	for _, match := range rebalanced.FindAllStringSubmatch(m.Stderr.String(), -1) {
		authorities = append(authorities, match[1])
	}
	return authorities
}

// Follows fails unless every member follows the authority.
func (g *Group) Follows(authority cluster.Name) error {
	for _, m := range g.Members {
		if said := m.Rebalances(); said == nil || said[len(said)-1] != authority.String() {
			return fmt.Errorf("%s does not follow cluster %s", m.Name, authority)
		}
	}
	return nil
}

// Shares returns a cluster's assignment, if its group is stable, has that many members and is shared out evenly.
func (g *Group) Shares(c cluster.Name, members int) (map[client.Partition]model.Member, error) {
	group, err := g.Admins[c].Describe()
	if err != nil {
		return nil, err
	}
	holders, sizes := map[client.Partition]model.Member{}, map[string]int{}
	for _, m := range group.Members {
		sizes[m.MemberID] = len(m.Partitions)
		for _, p := range m.Partitions {
			holders[p] = m
		}
	}
	if counts := slices.Collect(maps.Values(sizes)); !group.Stable || len(sizes) != members ||
		len(holders) != len(g.Partitions) || slices.Max(counts) > slices.Min(counts)+1 {
		return nil, fmt.Errorf("cluster %s: stable is %v, with the shares %v; want %d even ones", c, group.Stable, sizes, members)
	}
	return holders, nil
}

// AwaitShares waits until Shares succeeds.
func (g *Group) AwaitShares(c cluster.Name, members int) {
	g.t.Helper()
	Poll(g.t, func() error {
		_, err := g.Shares(c, members)
		return err
	})
}

// AwaitNoLag waits until the group has committed all that a cluster holds.
func (g *Group) AwaitNoLag(c cluster.Name) {
	g.t.Helper()
	Poll(g.t, func() error {
		if err := NoLag(g.Admins[c], g.Partitions...); err != nil {
			return fmt.Errorf("cluster %s: %w", c, err)
		}
		return nil
	})
}
