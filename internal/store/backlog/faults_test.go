package backlog_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/dualkafka/dualkafka/internal/store/backlog"
	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
	"github.com/dualkafka/dualkafka/sequencer"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

var queue = outbox.QueueID{Topic: "orders"}

// payloads do not compress, so that they fill logs and tables.
var payloads = sync.OnceValue(func() (all [64][]byte) {
	for i := range all {
		all[i] = rig.Noise(uint64(i), 6<<10)
	}
	return all
})

func payload(pos uint64) []byte { return payloads()[pos%64] }

// A workload spills, replays and reopens. Whatever fails it retries as the writer does.
type workload struct {
	dir string
	// Entries from replayed to acknowledged must be in the store; no stamp up to epoch may be given out again.
	replayed, acknowledged, epoch atomic.Uint64
}

func retry(op func() error) error {
	var err error
	for range 50 {
		if err = op(); err == nil || errors.Is(err, disk.ErrDamaged) {
			break
		}
	}
	return err
}

func (w *workload) run() error {
	state := outbox.State{QueueID: queue}
	for range 2 {
		var store *backlog.Store
		var seq *sequencer.Sequencer
		if err := errors.Join(
			retry(func() (err error) { store, _, err = backlog.Open(w.dir, 0); return err }),
			retry(func() (err error) { seq, err = sequencer.Open(w.dir); return err }),
		); err != nil {
			return err
		}
		if seq.Epoch() <= w.epoch.Swap(seq.Epoch()) {
			return errors.New("an epoch was given out twice")
		}
		for round := range 8 {
			if err := w.commit(store, seq.Stream("orders", 0), &state, round%3 == 2); err != nil {
				return err
			}
		}
		_ = store.Reclaim(context.Background())
		_, _ = store.Close(), seq.Close()
	}
	return nil
}

func (w *workload) commit(store *backlog.Store, stamps *sequencer.Stream, state *outbox.State, replay bool) error {
	update := outbox.Update{Old: *state}
	if replay {
		err := retry(func() error {
			err := checkEntries(store, state.Low(), state.End)
			if err != nil {
				_ = store.Reopen()
			}
			return err
		})
		if err != nil {
			return err
		}
		state.Cursors = [2]uint64{state.End - 7, state.End - 3}
		w.replayed.Store(state.Low())
	}
	for range 5 {
		update.Entries = append(update.Entries, outbox.Entry{Stamp: stamps.Next(), Data: payload(state.End)})
		state.End++
	}
	update.New = *state
	err := retry(func() error {
		err := store.Apply(&outbox.Commit{Updates: []outbox.Update{update}})
		if err != nil {
			_ = store.Reopen()
		}
		return err
	})
	if err == nil {
		w.acknowledged.Store(state.End)
	}
	return err
}

func checkEntries(store *backlog.Store, from, end uint64) error {
	var last stamp.Stamp
	for from < end {
		entries, err := store.Read(outbox.Span{Queue: queue, From: from, MaxBytes: 64 << 10})
		if err != nil {
			return err
		}
		for _, e := range entries {
			if !bytes.Equal(e.Data, payload(from)) || e.Stamp.Compare(last) <= 0 {
				return fmt.Errorf("entry %d is wrong: stamp %v after %v", from, e.Stamp, last)
			}
			from, last = from+1, e.Stamp
		}
	}
	return nil
}

// checkAfterPowerLoss opens what a power loss at this moment would leave.
func (w *workload) checkAfterPowerLoss(mem *vfs.MemFS, cfg vfs.CrashCloneCfg) error {
	acknowledged, epoch := w.acknowledged.Load(), w.epoch.Load()
	clone := mem.CrashClone(cfg)
	replayed := w.replayed.Load()

	// A second name for the same directory, so that the workload's own mount stays.
	dir := "/" + w.dir
	defer disk.Mount(dir, clone)()
	store, stored, err := backlog.Open(dir, 0)
	if err != nil {
		return err
	}
	defer func() { _ = store.Close() }()
	if acknowledged > 0 {
		if len(stored.Queues) != 1 || stored.Queues[0].End < acknowledged || stored.Queues[0].Low() > replayed {
			return fmt.Errorf("%d to %d were acknowledged, and the store has %+v", replayed, acknowledged, stored.Queues)
		}
		if err := checkEntries(store, stored.Queues[0].Low(), stored.Queues[0].End); err != nil {
			return err
		}
	}
	seq, err := sequencer.Open(dir)
	if err != nil {
		return err
	}
	if seq.Epoch() <= epoch {
		return fmt.Errorf("epoch %d came again", seq.Epoch())
	}
	return seq.Close()
}

// clonable is a MemFS that may be cloned while it is in use. MemFS's own ReuseForWrite takes a read lock twice, and
// deadlocks with a CrashClone that comes between.
type clonable struct{ *vfs.MemFS }

func (fs clonable) ReuseForWrite(oldname, newname string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if err := fs.Rename(oldname, newname); err != nil {
		return nil, err
	}
	return fs.OpenReadWrite(newname, category)
}

func TestPowerLossAtEveryOperation(t *testing.T) {
	t.Parallel()
	mem := vfs.NewCrashableMem()
	w := workload{dir: "power"}
	var mu sync.Mutex
	random, ops, created := rand.New(rand.NewPCG(1, 0)), 0, map[string]int{}
	unmount := disk.Mount(w.dir, errorfs.Wrap(clonable{mem}, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if op.Kind == errorfs.OpCreate || op.Kind == errorfs.OpReuseForWrite {
			created[op.Path[strings.LastIndex(op.Path, ".")+1:]]++
		}
		ops++
		// In turn: nothing that was not synced survives, or half of its blocks do.
		cfg := vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * (ops % 2), RNG: random}
		if err := w.checkAfterPowerLoss(mem, cfg); err != nil {
			t.Errorf("operation %d, %+v: %v", ops, op, err)
		}
		return nil
	})))
	defer unmount()
	rig.Must(t, w.run())
	t.Logf("%d operations; %d logs and %d tables created", ops, created["log"], created["sst"])
	if created["log"] < 10 || created["sst"] < 10 {
		t.Error("the workload is too small to rotate, flush and compact")
	}
}

func TestAnIOErrorAtEveryOperation(t *testing.T) {
	t.Parallel()
	for first := int64(1); ; first += stride {
		mem := vfs.NewCrashableMem()
		var ops atomic.Int64
		// In turn: one operation fails, or that one and the next few.
		last := first + 4*(first%2)
		w := workload{dir: "errors"}
		unmount := disk.Mount(w.dir, errorfs.Wrap(mem, errorfs.InjectorFunc(func(errorfs.Op) error {
			if n := ops.Add(1); first <= n && n <= last {
				return syscall.EIO
			}
			return nil
		})))
		err := w.run()
		unmount()
		if err = errors.Join(err, w.checkAfterPowerLoss(mem, vfs.CrashCloneCfg{})); err != nil {
			t.Errorf("operation %d: %v", first, err)
		}
		if ops.Load() < first {
			t.Logf("%d operations", first-1)
			return
		}
	}
}

// A failed sync leaves what a kill -9 leaves: bytes that can be read, but are not on the disk. Opening builds on them.
func TestPowerLossWhileRecoveringFromAnIOError(t *testing.T) {
	t.Parallel()
	const syncsToRecover = 10
	for failing := 1; ; failing += stride {
		mem, w := vfs.NewCrashableMem(), workload{dir: "recovery"}
		var mu sync.Mutex
		syncs := 0
		unmount := disk.Mount(w.dir, errorfs.Wrap(clonable{mem}, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind != errorfs.OpFileSync && op.Kind != errorfs.OpFileSyncData {
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			syncs++
			if syncs == failing {
				return syscall.EIO
			}
			if failing < syncs && syncs <= failing+syncsToRecover {
				if err := w.checkAfterPowerLoss(mem, vfs.CrashCloneCfg{}); err != nil {
					t.Errorf("sync %d failed, and power was lost before sync %d, of %s: %v", failing, syncs, op.Path, err)
				}
			}
			return nil
		})))
		err := w.run()
		unmount()
		if err != nil {
			t.Errorf("sync %d failed: %v", failing, err)
		}
		if syncs < failing {
			t.Logf("%d syncs", syncs)
			return
		}
	}
}
