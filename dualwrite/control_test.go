package dualwrite_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/store/backlog"
	"github.com/dualkafka/dualkafka/internal/store/control"
	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// openInOutage returns a writer that knows its topic, and has lost both clusters.
func (p *pair) openInOutage(adjust ...func(*dualwrite.Options)) *writer {
	w := p.open(adjust...)
	w.write(0, 1)
	w.awaitNoBacklog()
	p.killBoth()
	return w
}

// export returns the numbers of the records in the backlog, and calls each for every one.
func (p *pair) export(each func(n int)) (ns []int, err error) {
	err = fallback.Export(rig.Context(p.t), p.dir, nil, func(r fallback.Record) error {
		n, _ := strconv.Atoi(string(r.Key))
		if !bytes.Equal(r.Value, rig.Noise(uint64(n), len(r.Value))) {
			return fmt.Errorf("record %d has another's value", n)
		}
		ns = append(ns, n)
		each(n)
		return nil
	})
	return ns, err
}

func TestALiveDirectoryReadsAsItDoesClosed(t *testing.T) {
	p := newPair(t, 3)
	p.dir = filepath.Join(p.dir, strings.Repeat("long", 50))
	w := p.openInOutage()
	w.send(1, 4000, 1000) // more than a page in each partition
	w.flush()
	read := func(live bool) string {
		summary, err := fallback.Inspect(t.Context(), p.dir)
		if err != nil || summary.Live != live || summary.OnlyOnDisk != 3999 {
			t.Fatalf("%+v, %v", summary, err)
		}
		summary.Live = false
		partitions, err := fallback.List(t.Context(), p.dir)
		rig.Must(t, err)
		ns, err := p.export(func(int) {})
		if err != nil || len(ns) != 3999 {
			t.Fatalf("%d records, %v", len(ns), err)
		}
		damage, err := fallback.Verify(t.Context(), p.dir)
		rig.Must(t, err)
		return fmt.Sprint(summary, partitions, damage, ns)
	}
	live := read(true)
	w.close()
	if closed := read(false); live != closed {
		t.Fatalf("live: %.400s\nclosed: %.400s", live, closed)
	}
	if epoch := p.open().Status().Epoch; epoch != 2 {
		t.Fatalf("the next writer has epoch %d", epoch)
	}
}

func TestAStalledExportHoldsUpNoReplay(t *testing.T) {
	p := newPair(t, 1)
	w := p.openInOutage()
	w.send(1, 4000, 1000)
	w.flush()
	ns, err := p.export(func(n int) {
		if n == 1 {
			p.restartBoth()
			w.awaitNoBacklog()
		}
	})
	if err != nil || len(ns) == 3999 || !slices.Equal(ns, span(1, len(ns)+1)) {
		t.Fatalf("%d records, %v; want the first page", len(ns), err)
	}
	p.wantInBoth(span(0, 4000))
}

func TestAnExportNeverEndsShortInSilence(t *testing.T) {
	p := newPair(t, 1)
	p.killBoth()
	w := p.open()
	w.send(0, 3000, 1000)
	w.flush()
	_, err := p.export(func(n int) {
		if n == 0 {
			w.close()
			w = p.open()
		}
	})
	if !errors.Is(err, control.ErrGone) {
		t.Fatalf("across a restart: %v", err)
	}
	_, err = p.export(func(n int) {
		if n == 0 {
			p.restartBoth()
			w.awaitNoBacklog()
		}
	})
	if err == nil || !strings.Contains(err.Error(), "moved records") {
		t.Fatalf("while the records were routed: %v", err)
	}
}

func (p *pair) liftLimit() {
	for _, c := range []*sandbox.Cluster{p.a, p.b} {
		admin, err := kafka.NewAdminClient(&kafka.ConfigMap{"bootstrap.servers": c.Addr()})
		rig.Must(p.t, err)
		_, err = admin.IncrementalAlterConfigs(rig.Context(p.t), []kafka.ConfigResource{{
			Type: kafka.ResourceTopic, Name: strict,
			Config: []kafka.ConfigEntry{{Name: "max.message.bytes", Value: "1000000", IncrementalOperation: kafka.AlterConfigOpTypeSet}},
		}})
		admin.Close()
		rig.Must(p.t, err)
	}
}

// bury makes dead letters, and returns their stamps once they are stored.
func (p *pair) bury(w *writer, count, size int) (stamps []string) {
	for range count {
		if err := w.sendStrict(size); !errors.Is(err, dualwrite.ErrRefused) {
			p.t.Fatal(err)
		}
	}
	rig.Must(p.t, w.Drain(rig.Context(p.t)))
	rig.Await(p.t, func() error {
		stamps = p.deadStamps()
		if uint64(len(stamps)) != w.Status().DeadLetters {
			return fmt.Errorf("%d are stored", len(stamps))
		}
		return nil
	})
	return stamps
}

func (p *pair) deadStamps() (stamps []string) {
	rig.Must(p.t, fallback.DeadLetters(rig.Context(p.t), p.dir, fallback.Selection{}, func(l fallback.DeadLetter) error {
		stamps = append(stamps, l.Stamp.String())
		return nil
	}))
	return stamps
}

func (p *pair) wantStrictStamps(want []string) {
	p.t.Helper()
	for _, c := range []*sandbox.Cluster{p.a, p.b} {
		var got []string
		for _, m := range rig.Read(p.t, c.Addr(), strict) {
			if stamp := headerOf(m).Stamp.String(); !slices.Contains(got, stamp) {
				got = append(got, stamp)
			}
		}
		if !slices.Equal(got, want) {
			p.t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func TestALiveWriterRetriesAndPurgesDeadLetters(t *testing.T) {
	t.Parallel()
	for _, strategy := range []dualwrite.Strategy{dualwrite.Breaker, dualwrite.Journal, dualwrite.Spool, dualwrite.Block} {
		t.Run(strategy.String(), func(t *testing.T) {
			p := newPair(t, 1).withStrictTopic()
			w := p.open(patient, func(o *dualwrite.Options) { o.Strategy, o.Ack, o.MaxMemory = strategy, dualwrite.AckCluster, 64<<10 })
			stamps := p.bury(w, 12, 3000) // several commits' worth
			if n, err := fallback.PurgeDeadLetters(t.Context(), p.dir, fallback.Selection{IDs: []uint64{1, 2}}); n != 2 || err != nil {
				t.Fatalf("purged %d, %v", n, err)
			}
			p.liftLimit()
			if n, err := fallback.RetryDeadLetters(t.Context(), p.dir, fallback.Selection{}); n != 10 || err != nil {
				t.Fatalf("retried %d, %v", n, err)
			}
			rig.Must(t, w.Drain(rig.Context(t)))
			w.awaitNoBacklog()
			p.wantStrictStamps(stamps[2:])
			w.close()
			damage, err := fallback.Verify(t.Context(), p.dir)
			if left := p.deadStamps(); left != nil || damage != nil || err != nil || w.Status().DeadLetters != 0 {
				t.Fatal(left, damage, err, w.Status())
			}
		})
	}
}

func TestARetryWaitsForTheDiskAndSurvivesAPowerLoss(t *testing.T) {
	p := newPair(t, 1).withStrictTopic()
	d := p.mount(vfs.NewCrashableMem())
	w := p.open(patient)
	stamps := p.bury(w, 3, 3000)
	p.liftLimit()
	p.killBoth()

	d.fail(syscall.EIO)
	retried := make(chan error, 1)
	go func() {
		_, err := fallback.RetryDeadLetters(rig.Context(t), p.dir, fallback.Selection{})
		retried <- err
	}()
	w.await("a failed commit", func(s dualwrite.Status) bool { return s.DiskErr != nil })
	if len(retried) > 0 {
		t.Fatalf("it returned before its commit was synced: %v", <-retried)
	}
	d.fault.Store(nil)
	rig.Must(t, <-retried)
	after := d.CrashClone(vfs.CrashCloneCfg{})
	w.close()

	p.mount(after)
	p.restartBoth()
	if s := p.open().awaitNoBacklog(); s.DeadLetters != 0 {
		t.Fatalf("%+v", s)
	}
	p.wantStrictStamps(stamps)
}

func TestAPurgeGivesBackTheQuota(t *testing.T) {
	p := newPair(t, 1).withStrictTopic()
	w := p.open(patient, func(o *dualwrite.Options) { o.MaxDisk = 4 << 20 })
	p.fillWithDeadLetters(w, 40)
	_, err := fallback.PurgeDeadLetters(t.Context(), p.dir, fallback.Selection{All: true})
	rig.Must(t, err)
	w.await("room, and no table of any size", func(s dualwrite.Status) bool {
		tables, _ := filepath.Glob(filepath.Join(p.dir, "fallback", "*.sst"))
		large := slices.ContainsFunc(tables, func(path string) bool { return dirSize(path) > 50<<10 })
		return s.DiskErr == nil && s.DiskRoom > 1<<20 && !large
	})
}

func TestStuckClientsHoldUpNeitherRecordsNorClose(t *testing.T) {
	p := newPair(t, 1)
	short, err := os.MkdirTemp("/tmp", "") //nolint:usetesting // a plain dial needs a short path
	rig.Must(t, err)
	defer func() { _ = os.RemoveAll(short) }()
	p.dir = short
	w := p.openInOutage()
	w.send(1, 2000, 1000)
	w.flush()
	// Half ask for more than a socket buffers, and half say nothing.
	for i := range 20 {
		conn, err := net.Dial("unix", filepath.Join(p.dir, control.SocketName))
		rig.Must(t, err)
		defer func() { _ = conn.Close() }()
		if i%2 == 0 {
			_, err = fmt.Fprintf(conn, `{"Version":1,"Op":"read","Place":{"Queue":{"Topic":%q},"MaxBytes":1000000}}`, topic)
			rig.Must(t, err)
		}
	}
	w.write(2000, 2010)
	w.close()
	if summary, err := fallback.Inspect(t.Context(), p.dir); err != nil || summary.Live || summary.OnlyOnDisk != 2009 {
		t.Fatal(summary, err)
	}
	if _, err := os.Lstat(filepath.Join(p.dir, control.SocketName)); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("the socket is left: %v", err)
	}
}

func TestAWriterThatCannotListenStillWrites(t *testing.T) {
	p := newPair(t, 1)
	rig.Must(t, os.MkdirAll(filepath.Join(p.dir, control.SocketName, "in the way"), 0o700))
	w := p.open()
	w.write(0, 10)
	if _, err := fallback.Inspect(t.Context(), p.dir); !errors.Is(err, fallback.ErrLocked) || !errors.Is(err, control.ErrNoListener) {
		t.Fatal(err)
	}
	w.close()
}

func TestOpenWaitsForAToolToFinishLooking(t *testing.T) {
	p := newPair(t, 1)
	var look *backlog.Store
	var finish sync.Once
	// The tool lets go only when Open has come back to the lock.
	locks := 0
	t.Cleanup(disk.Mount(p.dir, errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpLock {
			locks++
			if locks == 3 {
				finish.Do(func() { rig.Must(t, look.Close()) })
			}
		}
		return nil
	}))))
	look, _, err := backlog.Open(p.dir, 1<<20)
	rig.Must(t, err)
	p.open().write(0, 1)
}

func TestTheDirectoryIsMadePrivate(t *testing.T) {
	p := newPair(t, 1)
	p.dir = filepath.Join(p.dir, "writer")
	reopen := func(want map[string]fs.FileMode) {
		t.Helper()
		w := p.open()
		defer w.close()
		want["fallback"], want["sequencer"], want[control.SocketName] = 0o700, 0o700, 0o600
		for name, mode := range want {
			if info, err := os.Stat(filepath.Join(p.dir, name)); err != nil || info.Mode().Perm() != mode {
				t.Fatalf("%s: %v, %v; want %v", name, info.Mode(), err, mode)
			}
		}
		for _, name := range []string{".", "fallback", "sequencer"} {
			rig.Must(t, os.Chmod(filepath.Join(p.dir, name), 0o755))
		}
	}
	reopen(map[string]fs.FileMode{".": 0o700})
	reopen(map[string]fs.FileMode{".": 0o700})
	rig.Must(t, os.WriteFile(filepath.Join(p.dir, "index.html"), nil, 0o644))
	reopen(map[string]fs.FileMode{".": 0o755})
}

func TestStatusDatesTheOldestRecordThatIsOnlyOnDisk(t *testing.T) {
	p := newPair(t, 1)
	w := p.open()
	w.write(0, 1)
	w.awaitNoBacklog()
	p.b.Kill()
	w.write(1, 5)
	w.await("a backlog for b alone", func(s dualwrite.Status) bool {
		return s.Clusters[cluster.A].Backlog == 0 && s.Spilled >= 4 && s.OnlyOnDiskSince.IsZero()
	})
	p.a.Kill()
	// The disk keeps times to the millisecond.
	before := time.Now().Add(-2 * time.Millisecond)
	w.write(5, 6)
	after := time.Now()
	w.write(6, 10)
	for range 2 {
		if since := w.Status().OnlyOnDiskSince; since.Before(before) || since.After(after) {
			t.Fatalf("got %v, want %v to %v", since, before, after)
		}
		w.close()
		w = p.open()
	}
	p.restartBoth()
	rig.Must(t, w.Drain(rig.Context(t)))
	if since := w.Status().OnlyOnDiskSince; !since.IsZero() {
		t.Fatal(since)
	}
}
