//go:build kafka

package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/proxy"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// patience bounds each wait. Only a run that fails uses it up.
const patience = 3 * time.Minute

// A world is both clusters and the cast. All that it writes is in dir.
type world struct {
	t        *testing.T
	dir      string
	journal  *journal
	clusters [2]*kafkatest.Cluster
	actors   []*actor // as in cast
	started  atomic.Int32
	// harshSince is 0 in a calm stretch.
	harshSince time.Duration
}

// An actor is a role with its links, and its latest process.
type actor struct {
	role
	*kafkatest.Process
	part  part
	links [2]*proxy.Proxy

	read       int64 // of the journal
	report     report
	reportedAt time.Duration
	growth     growth
}

func newWorld(t *testing.T, dir string) *world {
	project := kafkatest.New(t, kafkatest.Options{})
	journal, err := createJournal(filepath.Join(dir, "test"+journalSuffix), 0)
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, journal.file.Close()) })
	w := &world{t: t, dir: dir, journal: journal, clusters: project.Clusters()}
	for i, r := range cast {
		a := &actor{role: r, part: part{Role: i, Dir: filepath.Join(dir, r.name)}}
		for c, cluster := range w.clusters {
			a.links[c] = cluster.AddLink(t)
			a.part.Links[c] = a.links[c].Addr()
		}
		w.actors = append(w.actors, a)
	}
	rig.Must(t, project.Up())
	rig.Must(t, project.CreateTopic(topic, partitions, nil))
	for _, a := range w.actors {
		rig.Must(t, w.start(a))
		t.Cleanup(func() {
			// A process is still there only after a failure, which its goroutines' stacks may explain.
			if a.Signal(syscall.SIGQUIT) == nil {
				_ = a.Wait(5 * time.Second)
			}
			rig.Must(t, a.Kill())
		})
	}
	return w
}

func (w *world) logOf(a *actor) string { return filepath.Join(w.dir, a.name+".log") }

func (w *world) start(a *actor) error {
	a.part.Process = int(w.started.Add(1))
	a.part.Journal, a.read = filepath.Join(w.dir, fmt.Sprintf("%05d-%s%s", a.part.Process, a.name, journalSuffix)), 0
	text, err := json.Marshal(a.part)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	command := exec.Command(self)
	command.Env = append(os.Environ(), partVariable+"="+string(text), "GORACE=halt_on_error=1 atexit_sleep_ms=0",
		"GLIBC_TUNABLES=glibc.malloc.tcache_count=0") // or each thread's cache of freed blocks would count as in use
	process, err := kafkatest.StartProcess(command, w.logOf(a))
	if err == nil {
		a.Process = process
	}
	return err
}

// alive holds a process to P7. The race detector ends one too.
func (w *world) alive(a *actor) error {
	if a.Alive() {
		return nil
	}
	return fmt.Errorf("P7: %s has ended by itself: %w\n%s", a.name, a.Wait(patience), a.LogTail())
}

func (w *world) kill(a *actor) error {
	if err := errors.Join(w.alive(a), a.Kill()); err != nil {
		return err
	}
	w.journal.tell(event{Process: a.part.Process, Ended: &ending{Crashed: true}})
	return nil
}

func (w *world) stop(a *actor) error {
	if err := errors.Join(w.alive(a), a.Signal(syscall.SIGTERM)); err != nil {
		return err
	}
	if err := a.Wait(patience); err != nil {
		return fmt.Errorf("%s, after SIGTERM: %w\n%s", a.name, err, a.LogTail())
	}
	w.journal.tell(event{Process: a.part.Process, Ended: &ending{}})
	return nil
}

// await calls check until it returns nil, each time with fresh reports. No process may end meanwhile.
func (w *world) await(what string, check func() error) {
	w.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(reportInterval / 2) {
		for _, a := range w.actors {
			rig.Must(w.t, w.alive(a))
			var err error
			a.read, err = readJournal(a.part.Journal, a.read, func(e event) {
				if e.Report != nil {
					a.report, a.reportedAt = *e.Report, e.At
				}
			})
			if !errors.Is(err, os.ErrNotExist) {
				rig.Must(w.t, err)
			}
		}
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			w.t.Fatalf("drain: no %s within %v: %v", what, patience, err)
		}
	}
}

// awaitRest waits until every process says that all is well, and each partition has one owner.
func (w *world) awaitRest() {
	w.t.Helper()
	since := now() + spillAfter // until then a writer may not know that anything is amiss
	w.await("rest", func() error {
		var unrest []error
		var owned []int32
		for _, a := range w.actors {
			owned = append(owned, a.report.Partitions...)
			if a.reportedAt < since || now()-a.reportedAt > 4*reportInterval {
				unrest = append(unrest, fmt.Errorf("%s does not report", a.name))
			} else if a.report.Unrest != "" {
				unrest = append(unrest, fmt.Errorf("%s: %s", a.name, a.report.Unrest))
			}
		}
		slices.Sort(owned)
		if len(owned) != partitions || len(slices.Compact(slices.Clone(owned))) != partitions {
			unrest = append(unrest, fmt.Errorf("the partitions served are %v", owned))
		}
		return errors.Join(unrest...)
	})
	for _, i := range immortals {
		a := w.actors[i]
		a.growth = append(a.growth, a.report.Usage)
	}
}
