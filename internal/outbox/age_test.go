package outbox_test

import (
	"testing"

	"github.com/dualkafka/dualkafka/internal/outbox"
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
