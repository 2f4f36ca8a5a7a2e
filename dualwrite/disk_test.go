package dualwrite_test

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// A faultyDisk is a writer's volume that can fail, hang and lose power.
type faultyDisk struct {
	*vfs.MemFS
	fault atomic.Pointer[func(errorfs.Op) error]
}

func (p *pair) mount(mem *vfs.MemFS) *faultyDisk {
	d := &faultyDisk{MemFS: mem}
	p.t.Cleanup(disk.Mount(p.dir, errorfs.Wrap(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if fault := d.fault.Load(); fault != nil {
			return (*fault)(op)
		}
		return nil
	}))))
	return d
}

func (d *faultyDisk) fail(err syscall.Errno) {
	d.fault.Store(new(func(op errorfs.Op) error {
		if slices.Contains(failing[err], op.Kind) {
			return err
		}
		return nil
	}))
}

// How a disk shows each error.
var failing = map[syscall.Errno][]errorfs.OpKind{
	syscall.ENOSPC: {errorfs.OpFileWrite, errorfs.OpCreate},
	syscall.EIO:    {errorfs.OpFileSync, errorfs.OpFileSyncData, errorfs.OpFileSyncTo},
}

func TestReceiptsFromTheFallbackSurviveAPowerLoss(t *testing.T) {
	p := newPair(t, 2)
	d := p.mount(vfs.NewCrashableMem())
	w := p.open()
	w.write(0, 10)
	w.awaitNoBacklog()
	p.killBoth()
	w.write(10, 2000)
	after := d.CrashClone(vfs.CrashCloneCfg{})
	w.close()
	p.mount(after)
	p.restartBoth()
	p.open().awaitNoBacklog()
	p.wantInBoth(span(0, 2000))
}

func TestAFailedDiskGivesNoReceiptAndRecoversByItself(t *testing.T) {
	t.Parallel()
	for _, cause := range []syscall.Errno{syscall.ENOSPC, syscall.EIO} {
		t.Run(cause.Error(), func(t *testing.T) {
			p := newPair(t, 2)
			d := p.mount(vfs.NewCrashableMem())
			var told atomic.Int32
			w := p.open(func(o *dualwrite.Options) { o.MaxMemory, o.Events.Disk = 64<<10, func(error) { told.Add(1) } })
			w.write(0, 10)
			w.awaitNoBacklog()
			p.killBoth()
			w.write(10, 100)

			d.fail(cause)
			w.send(100, 150, 20)
			if s := w.await("the failure", func(s dualwrite.Status) bool { return errors.Is(s.DiskErr, cause) && told.Load() == 1 }); s.Pending != 50 {
				t.Fatalf("%+v", s)
			}
			short, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
			defer cancel()
			if err := w.produce(short, -1, message(-1, 60<<10)); !errors.Is(err, dualwrite.ErrFull) || !errors.Is(err, cause) {
				t.Fatalf("with memory full too: %v", err)
			}

			d.fault.Store(nil)
			w.write(150, 1000)
			w.wantReceipts(10, 1000, "the fallback", onlyInFallback)
			w.await("the recovery", func(s dualwrite.Status) bool { return s.DiskErr == nil && told.Load() == 2 })
			p.restartBoth()
			w.awaitNoBacklog()
			p.wantInBoth(span(0, 1000))
		})
	}
}

func TestAFailedDiskAndADeadClusterDoNotStopTheOther(t *testing.T) {
	p := newPair(t, 2)
	d := p.mount(vfs.NewCrashableMem())
	w := p.open(func(o *dualwrite.Options) { o.MaxMemory = 64 << 10 })
	w.write(0, 10) // records that were spilled before their topic was known would have to wait for the disk
	w.awaitNoBacklog()
	d.fail(syscall.EIO)
	p.b.Kill()
	w.write(10, 2000)
	if err := w.closeWithin(time.Second); !errors.Is(err, syscall.EIO) || w.Status().GivenUp == 0 {
		t.Fatalf("Close: %v; %+v", err, w.Status())
	}
	wantInOrder(t, p.a.Addr(), span(0, 2000))
}

func TestCloseDoesNotHangWithTheDisk(t *testing.T) {
	p := newPair(t, 1)
	d := p.mount(vfs.NewCrashableMem())
	w := p.open()
	d.fault.Store(new(func(errorfs.Op) error { <-t.Context().Done(); return nil }))
	p.a.Freeze()
	p.b.Kill()
	w.send(0, 10, 20)
	if err := w.closeWithin(200 * time.Millisecond); err == nil {
		t.Fatal("Close reported no error")
	}
	if _, _, err := w.result(9); !errors.Is(err, dualwrite.ErrClosed) {
		t.Fatalf("the last receipt: %v", err)
	}
}

func TestTheVolumeKeepsItsFreeSpace(t *testing.T) {
	p := newPair(t, 1)
	d := p.mount(vfs.NewCrashableMem())
	d.TestingSetDiskUsage(vfs.DiskUsage{AvailBytes: 100 << 20})
	p.killBoth()
	w := p.open()
	w.send(0, 10, 20)
	s := w.await("the floor", func(s dualwrite.Status) bool { return s.DiskErr != nil })
	if s.Pending != 10 || !strings.Contains(s.DiskErr.Error(), "128 MiB free") {
		t.Fatalf("%+v", s)
	}
	d.TestingSetDiskUsage(vfs.DiskUsage{AvailBytes: 200 << 20})
	w.flush()
}

func dirSize(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

// watchSize returns a function that gives the largest that the directory has been.
func watchSize(t testing.TB, dir string) func() int64 {
	var peak atomic.Int64
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			peak.Store(max(peak.Load(), dirSize(dir)))
		}
	})
	t.Cleanup(watcher.Wait)
	return peak.Load
}

func TestAtTheQuotaOnlyWhatTheOtherClusterHoldsIsGivenUp(t *testing.T) {
	p := newPair(t, 3)
	const quota, size, count = 8 << 20, 10 << 10, 3000
	peak := watchSize(t, p.dir)
	p.b.Kill()
	w := p.open(func(o *dualwrite.Options) { o.MaxDisk, o.MaxMemory = quota, 1<<20 })
	w.send(0, count, size)
	w.await("a complete", func(s dualwrite.Status) bool { return s.Clusters[cluster.A].Backlog == 0 && s.GivenUp > 0 })

	// With a gone too, what is left for b may be the only copy.
	p.a.Kill()
	w.awaitState(cluster.A, dualwrite.Down)
	givenUp, n := w.Status().GivenUp, count
	for ; ; n++ {
		short, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		err := w.produce(short, n, message(n, size))
		cancel()
		if errors.Is(err, dualwrite.ErrFull) && strings.Contains(err.Error(), "MaxDisk") {
			break
		} else if err != nil {
			n-- // merely a slow disk
		} else if n > 2*count {
			t.Fatal("the quota was never reached")
		}
	}
	if s := w.Status(); s.GivenUp != givenUp || peak() > quota*3/2 {
		t.Fatalf("%d bytes at the peak; %+v", peak(), s)
	}

	p.restartBoth()
	s := w.awaitNoBacklog()
	inA, inB := numbers(t, p.a.Addr()), numbers(t, p.b.Addr())
	anywhere := map[int]bool{}
	copies := 0
	for partition := range int32(3) {
		for _, number := range append(inA[partition], inB[partition]...) {
			anywhere[number] = true
			copies++
		}
	}
	if len(anywhere) != n || copies < 2*n-int(s.GivenUp) {
		t.Fatalf("%d of %d records arrived, in %d copies; %+v", len(anywhere), n, copies, s)
	}
	w.await("the space back", func(s dualwrite.Status) bool { return dirSize(p.dir) < quota/4 && s.DiskBytes < quota/4 })
	rig.Must(t, w.Status().DiskErr)
}

func TestAFullDiskDoesNotStopTheReplayOfWhatIsOnIt(t *testing.T) {
	p := newPair(t, 1)
	d := p.mount(vfs.NewCrashableMem())
	w := p.open()
	w.write(0, 10)
	p.killBoth()
	w.send(10, 500, 10<<10)
	w.flush()
	d.fail(syscall.ENOSPC)
	w.send(500, 510, 20)
	w.await("the failure", func(s dualwrite.Status) bool { return errors.Is(s.DiskErr, syscall.ENOSPC) })
	p.restartBoth()
	w.awaitNoBacklog()
	p.wantInBoth(span(0, 510))
	d.fault.Store(nil)
}
