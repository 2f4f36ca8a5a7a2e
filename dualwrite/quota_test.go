package dualwrite_test

import (
	"errors"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/dualkafka/dualkafka/dualwrite"
)

// Each commit here is a quarter of the quota, and so is the log that it goes through.
func TestASmallQuotaComesBackAfterADrain(t *testing.T) {
	p := newPair(t, 1).withStrictTopic()
	const quota, size, count = 4 << 20, 900 << 10, 3
	w := p.open(func(o *dualwrite.Options) { o.MaxDisk = quota })
	if err := w.sendStrict(2000); err != nil && !errors.Is(err, dualwrite.ErrRefused) { // the disk may answer first
		t.Fatal(err)
	}
	w.await("a dead letter", func(s dualwrite.Status) bool { return s.DeadLetters == 1 })
	w.write(0, 1)
	w.awaitNoBacklog()
	p.killBoth()
	for n := 1; n <= count; n++ {
		w.send(n, n+1, size)
		w.await("the record on disk, or the quota reached", func(s dualwrite.Status) bool { return s.Pending == 0 || s.DiskErr != nil })
	}
	p.restartBoth()
	w.awaitNoBacklog()
	w.await("the room back", func(s dualwrite.Status) bool {
		return s.DeadLetters == 1 && s.DiskRoom > quota*2/3 && dirSize(p.dir) < quota/8
	})
}

func TestDeadLettersThatOutrunTheDiskKeepToTheQuota(t *testing.T) {
	p := newPair(t, 1).withStrictTopic()
	d := p.mount(vfs.NewCrashableMem())
	const quota, size = 2 << 20, 100 << 10
	w := p.open(patient, func(o *dualwrite.Options) { o.MaxDisk = quota })
	w.write(0, 1)
	var hang sync.WaitGroup
	hang.Add(1)
	d.fault.Store(new(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSyncData {
			hang.Wait()
		}
		return nil
	}))
	for range 40 {
		if err := w.sendStrict(size); !errors.Is(err, dualwrite.ErrRefused) {
			t.Error(err)
		}
	}
	hang.Done()
	if s := w.Status(); s.DeadLetters == 0 || s.DeadLetters*size > quota {
		t.Fatalf("%d dead letters of %d bytes were kept", s.DeadLetters, size)
	}
}
