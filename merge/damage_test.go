package merge_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/dualkafka/dualkafka/internal/testkit/audittest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/merge"
)

// newDamagedStage has three payments in each cluster, of which the second is damaged in the clusters named.
func newDamagedStage(t *testing.T, clusters string) *stage {
	t.Parallel()
	s := &stage{t: t, topic: "orders"}
	for c := range s.addrs {
		disk := rig.OnDisk(t, map[string]int32{s.topic: 1})
		s.embedded[c], s.addrs[c] = disk.Cluster, disk.Addr()
		payments := audittest.Messages(s.topic, 0, "x1-3")
		for i, value := range []string{"pay 100", "pay 200", "pay 300"} {
			payments[i].Value = []byte(value)
		}
		rig.Write(t, disk.Addr(), rig.BatchesOf(1), payments...)
		if strings.ContainsRune(clusters, rune('a'+c)) {
			rig.Damage(t, disk.Segment(s.topic, 0), 1, rig.Rewrite("pay 200", "pay 900"))
		}
	}
	return s
}

func TestTheWholeCopyIsDeliveredThoughTheDamagedOneComesFirst(t *testing.T) {
	s := newDamagedStage(t, "a")
	s.embedded[1].Kill()
	c := s.start(func(o *merge.Options) { o.GapTimeout, o.Group = rig.Patience, "" })
	c.awaitCount(1)
	rig.Must(t, s.embedded[1].Restart())
	c.awaitCount(3)
	// Only a's lane can bring this one.
	rig.Write(t, s.addrs[0], nil, audittest.Messages(s.topic, 0, "x4")...)
	got := c.awaitCount(4)
	c.stop()
	if want := []string{"pay 100", "pay 200", "pay 300", "x4"}; !slices.Equal(got, want) || len(c.gaps) > 0 {
		t.Fatalf("got %q with the gaps %v, want %q", got, c.gaps, want)
	}
}

func TestARecordWithNoWholeCopyIsAGap(t *testing.T) {
	c := newDamagedStage(t, "ab").start(untilEnd)
	rig.Must(t, c.wait())
	if !slices.Equal(c.words, []string{"pay 100", "pay 300"}) || len(c.gaps) != 1 || c.gaps[0].First.Seq != 2 || c.gaps[0].Last.Seq != 2 {
		t.Fatalf("got %q with the gaps %+v", c.words, c.gaps)
	}
}
