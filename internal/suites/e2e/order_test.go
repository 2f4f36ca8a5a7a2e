package e2e

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

const (
	pairs, atOnce = 2000, 20
	jitter        = 8 * time.Millisecond
)

// One replica writes "created" and has its receipt; the other then writes "paid" with the same key.
func TestAnEffectNeverArrivesBeforeItsCause(t *testing.T) {
	t.Parallel()
	for _, outage := range []bool{false, true} {
		for _, dated := range []bool{false, true} {
			t.Run(fmt.Sprintf("outage %t, own timestamps %t", outage, dated), func(t *testing.T) {
				t.Parallel()
				s := newShop(t)
				live := []*clitest.Process{s.start(clitest.Command{}, "consume", "one"), s.start(clitest.Command{}, "consume", "other")}
				for _, consumer := range live {
					consumer.Says("ready")
				}
				s.sell(dated, func(sold int) {
					if outage && sold == pairs/3 {
						s.clusters[0].Kill()
					} else if outage && sold == 2*pairs/3 {
						rig.Must(t, s.clusters[0].Restart())
					}
				})
				var untimed []string
				for _, consumer := range append(live, s.start(clitest.Command{}, "consume", "")) {
					order := s.inOrder(consumer)
					if !strings.Contains(consumer.Stderr.String(), " 0 timeouts") {
						continue
					}
					if untimed != nil && !slices.Equal(untimed, order) {
						t.Error("two consumers saw different orders, and no wait timed out")
					}
					untimed = order
				}
			})
		}
	}
}

// A shop is two clusters, whose every connection is held up at random.
type shop struct {
	t        *testing.T
	clusters [2]*sandbox.Cluster
}

func newShop(t *testing.T) *shop {
	s := &shop{t: t}
	for c := range s.clusters {
		cluster, err := sandbox.Start(sandbox.Options{Topics: map[string]int32{topic: 2}, Extra: []kfake.Opt{kfake.SleepOutOfOrder()}})
		rig.Must(t, err)
		t.Cleanup(cluster.Close)
		for _, key := range []kmsg.Key{kmsg.Produce, kmsg.Fetch} {
			fake := cluster.Fake()
			fake.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
				fake.KeepControl()
				fake.SleepControl(func() { time.Sleep(rand.N(jitter)) })
				return nil, nil, false
			})
		}
		s.clusters[c] = cluster
	}
	return s
}

func (s *shop) start(c clitest.Command, role, arg string) *clitest.Process {
	c.Path, c.Env = os.Args[0], []string{asChild + "=1", "GORACE=atexit_sleep_ms=0 halt_on_error=1"}
	return c.Start(s.t, "-order-wait", orderWait.String(), role, s.clusters[0].Addr(), s.clusters[1].Addr(), arg)
}

// A replica is a writer's process.
type replica struct {
	*clitest.Process
	input    *os.File
	receipts chan string
}

func (s *shop) newReplica() *replica {
	stdin, input := clitest.Pipe(s.t)
	output, stdout := clitest.Pipe(s.t)
	r := &replica{s.start(clitest.Command{Stdin: stdin, Stdout: stdout}, "write", s.t.TempDir()), input, make(chan string, pairs)}
	go func() {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			r.receipts <- lines.Text()
		}
	}()
	return r
}

// sell writes the pairs, and returns when both clusters have them. If they are dated, each effect has the older timestamp.
func (s *shop) sell(dated bool, after func(sold int)) {
	creator, payer := s.newReplica(), s.newReplica()
	send := func(to *replica, key, value string, age time.Duration) {
		var ms int64
		if dated {
			ms = time.Now().Add(-age).UnixMilli()
		}
		_, err := fmt.Fprintln(to.input, key, value, ms)
		rig.Must(s.t, err)
	}
	for begun, sold := 0, 0; sold < pairs; {
		for ; begun < min(sold+atOnce, pairs); begun++ {
			send(creator, fmt.Sprint(begun), "created", time.Minute)
		}
		select {
		case key := <-creator.receipts:
			send(payer, key, "paid", time.Hour)
		case <-payer.receipts:
			sold++
			after(sold)
		case <-time.After(rig.Patience):
			s.t.Fatalf("no receipt after %d pairs", sold)
		}
	}
	for _, r := range []*replica{creator, payer} {
		rig.Must(s.t, r.input.Close())
		r.Exits(0)
	}
}

// inOrder waits until a consumer has all the pairs, and returns them in the order of each partition.
func (s *shop) inOrder(consumer *clitest.Process) []string {
	consumer.Until(func() error {
		if n := len(consumer.Stdout.Lines()); n < 2*pairs {
			return fmt.Errorf("only %d records", n)
		}
		return nil
	})
	lines := consumer.Signal(syscall.SIGTERM).Exits(0).Stdout.Lines()
	seen, inverted := map[string]bool{}, 0
	for _, line := range lines {
		if pair, paid := strings.CutSuffix(line, "paid"); paid && !seen[pair+"created"] {
			inverted++
		}
		seen[line] = true
	}
	said := consumer.Stderr.Lines()
	s.t.Log(said[len(said)-1])
	if inverted > 0 || len(lines) != 2*pairs || len(seen) != 2*pairs {
		s.t.Errorf("%d effects came before their causes, among %d records of which %d differ", inverted, len(lines), len(seen))
	}
	return slices.SortedStableFunc(slices.Values(lines), func(a, b string) int { return int(a[0]) - int(b[0]) })
}
