//go:build kafka

package clients

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/harness"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

const (
	partitions = 4
	// A client chooses a key's partition. So here an ID's Partition is its key, and order is judged for each key.
	keys = 16
	beat = 20 * time.Millisecond
)

// An app is one program's producers and consumers. Its topic and its group have the program's name.
type app struct {
	program
	judge.Ledger
	t *testing.T
	// out is where all its consumers print, so that the order is that of delivery.
	out       *os.File
	writers   int
	processes []*clitest.Process
}

func newApp(t *testing.T, p program) *app {
	a := &app{program: p, t: t}
	a.out = a.pipe(func(id judge.ID) { a.Delivered(id, time.Now(), false) })
	return a
}

// pipe returns a file for programs to print ids to.
func (a *app) pipe(each func(judge.ID)) *os.File {
	in, out := clitest.Pipe(a.t)
	var reading sync.WaitGroup
	reading.Go(func() {
		for lines := bufio.NewScanner(in); lines.Scan(); {
			if id, err := judge.ParseID(lines.Bytes()); err != nil {
				a.t.Errorf("%s: %v", a.name, err)
			} else {
				each(id)
			}
		}
	})
	a.t.Cleanup(func() {
		_ = out.Close() // The programs have been killed by now, so this is the last writer.
		reading.Wait()
	})
	return out
}

func (a *app) consumer(address string) *clitest.Process {
	command := a.Command
	command.Stdout = a.out
	p := command.Start(a.t, a.consume(address, a.name, a.name)...)
	a.processes = append(a.processes, p)
	return p
}

// producer writes steadily until stop is called, which returns when the program has ended.
func (a *app) producer(address string) (stop func()) {
	a.writers++
	in, lines := clitest.Pipe(a.t)
	command, writer := a.Command, a.writers
	command.Stdin, command.Stdout = in, a.pipe(func(id judge.ID) { a.Acknowledged(id, time.Now()) })
	p := command.Start(a.t, a.produce(address, a.name)...)
	a.processes = append(a.processes, p)
	var sent []judge.ID
	var writing sync.WaitGroup
	done := make(chan struct{})
	writing.Go(func() {
		defer func() { _ = lines.Close() }()
		for n := 0; ; n++ {
			id := judge.ID{Writer: writer, Partition: int32(n % keys), Ordinal: uint64(n/keys + 1)}
			a.Sent(id)
			sent = append(sent, id)
			_, _ = fmt.Fprintf(lines, "%d %s\n", id.Partition, id) // a program that has ended is found out by its exit
			select {
			case <-time.After(beat):
			case <-done:
				return
			case <-a.t.Context().Done():
				return
			}
		}
	})
	return func() {
		close(done)
		writing.Wait()
		p.Exits(0)
		for _, id := range sent {
			if a.silent {
				a.Acknowledged(id, time.Now())
			}
		}
	}
}

// errors returns what the application has seen of them so far.
func (a *app) errors() (lines []string) {
	for _, p := range a.processes {
		lines = append(lines, slices.DeleteFunc(p.Stderr.Lines(), func(line string) bool { return !strings.Contains(line, "ERROR") })...)
	}
	return lines
}

type apps []*app

// awaitFlowing waits until each key of each has delivered as many new records as were on their way, and one more.
func (all apps) awaitFlowing() {
	all[0].t.Helper()
	want := make([][keys]int, len(all))
	for i, a := range all {
		for key := range int32(keys) {
			counts := a.Counts(key)
			want[i][key] = counts.Delivered + counts.Lost + 1
		}
	}
	for i, a := range all {
		rig.Await(a.t, func() error {
			for key := range int32(keys) {
				if counts := a.Counts(key); counts.Delivered < want[i][key] {
					return fmt.Errorf("%s, key %d stands at %+v; its errors are %q", a.name, key, counts, a.errors())
				}
			}
			return nil
		})
	}
}

// awaitCommitted waits until each has delivered and committed all that was acknowledged. Their producers must have stopped.
func (all apps) awaitCommitted(addr string) {
	all[0].t.Helper()
	for _, a := range all {
		var ids []client.Partition
		for number := range int32(partitions) {
			ids = append(ids, client.Partition{Topic: a.name, Number: number})
		}
		admin := harness.Admin(a.t, addr, a.name)
		defer admin.Close()
		harness.Poll(a.t, func() error {
			if counts := a.Counts(); counts.Lost > 0 {
				return fmt.Errorf("%s has lost records: %+v; the first are %v, and its errors %q", a.name, counts, a.Lost(10), a.errors())
			} else if err := harness.NoLag(admin, ids...); err != nil {
				return fmt.Errorf("%s: %w", a.name, err)
			}
			return nil
		})
	}
}

// produce starts a producer for each.
func (all apps) produce(address string) (stop func()) {
	var stops []func()
	for _, a := range all {
		stops = append(stops, a.producer(address))
	}
	return func() {
		for _, stop := range stops {
			stop()
		}
	}
}

// consume starts a consumer for each.
func (all apps) consume(address string) (consumers []*clitest.Process) {
	for _, a := range all {
		consumers = append(consumers, a.consumer(address))
	}
	return consumers
}
