package dualwrite_test

import (
	"errors"
	"testing"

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
