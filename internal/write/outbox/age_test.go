package outbox_test

import (
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

func TestWhatOnlyAReplacedClusterHadKeepsItsAge(t *testing.T) {
	for _, replaced := range [][]int{{0}, {1, 0}} {
		r := newRig(outbox.Config{Clusters: 2})
		r.survey(0)
		r.survey(1)
		accepted := r.now
		r.append("t")
		r.exchange(0)
		r.tick(spillAfter)
		r.append("t")
		r.tick(spillAfter)
		r.sync()
		for _, c := range replaced {
			r.box.Identify(c, "another"[c:], r.now)
		}
		if s := r.box.Status(r.now); s.OnlyOnDisk != 2 || s.OnlyOnDiskSince != accepted {
			t.Errorf("%v replaced: %d only on disk since %v, want 2 since %v", replaced, s.OnlyOnDisk, s.OnlyOnDiskSince, accepted)
		}
	}
}

func TestWhatOnlyAReplacedClusterHadKeepsItsAgeOverARestart(t *testing.T) {
	r := newRig(outbox.Config{Clusters: 2})
	id := outbox.QueueID{Topic: "t"}
	r.box = outbox.New(r.cfg, outbox.Stored{
		Meta:   outbox.Meta{Clusters: 2, ClusterIDs: [2]string{"cluster 0", "cluster 1"}},
		Queues: []outbox.State{{QueueID: id, Cursors: [2]uint64{1, 0}, End: 2}},
	})
	accepted := []outbox.Time{time.Minute, 2 * time.Minute}
	r.box.SetAges(id, func(pos uint64) outbox.Time { return accepted[pos] })
	if s := r.box.Status(r.now); s.OnlyOnDisk != 1 || s.OnlyOnDiskSince != accepted[1] {
		t.Errorf("%d only on disk since %v, want 1 since %v", s.OnlyOnDisk, s.OnlyOnDiskSince, accepted[1])
	}
	r.box.Identify(0, "another", r.now)
	if s := r.box.Status(r.now); s.OnlyOnDisk != 2 || s.OnlyOnDiskSince != accepted[0] {
		t.Errorf("after the replacement, %d only on disk since %v, want 2 since %v", s.OnlyOnDisk, s.OnlyOnDiskSince, accepted[0])
	}
}
