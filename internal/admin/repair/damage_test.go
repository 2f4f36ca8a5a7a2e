package repair_test

import (
	"slices"
	"testing"

	"github.com/dualkafka/dualkafka/internal/admin/audit"
	"github.com/dualkafka/dualkafka/internal/testkit/audittest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func wantCounts(t *testing.T, opts audit.Options, want audit.Counts) audit.Report {
	t.Helper()
	report, err := audit.Run(rig.Context(t), opts)
	if err != nil || report.Counts != want {
		t.Fatalf("got %+v and %v, want %+v", report.Counts, err, want)
	}
	return report
}

func TestDamageIsMendedFromTheWholeCopy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		logs    [2]string  // in batches of two
		damaged [2][]int64 // an offset of each batch
		trimA   int64
		inA     []audit.Damage
		before  audit.Counts
		after   audit.Counts
	}{
		"different batches": {
			logs: [2]string{"x1-8", "x1-8"}, damaged: [2][]int64{{2, 4}, {6}}, inA: []audit.Damage{{First: 2, Last: 5}},
			before: audit.Counts{Both: 2, OnlyA: 2, OnlyB: 4, Damaged: 6}, after: audit.Counts{Both: 8, Damaged: 6},
		},
		"the same batch": {
			logs: [2]string{"x1-6", "x1-6"}, damaged: [2][]int64{{2}, {2}}, inA: []audit.Damage{{First: 2, Last: 3}},
			before: audit.Counts{Both: 4, Missing: 2, Damaged: 4}, after: audit.Counts{Both: 4, Missing: 2, Damaged: 4},
		},
		"the same last batch": {
			logs: [2]string{"x1-4", "x1-4"}, damaged: [2][]int64{{2}, {2}}, inA: []audit.Damage{{First: 2, Last: 3}},
			before: audit.Counts{Both: 2, Damaged: 4, Unaccounted: 4}, after: audit.Counts{Both: 2, Damaged: 4, Unaccounted: 4},
		},
		"a batch that the other has half of, after earlier copies": {
			logs: [2]string{"x1-2r x3-4", "x1-3 x3"}, damaged: [2][]int64{{2}, nil}, inA: []audit.Damage{{First: 2, Last: 3}},
			before: audit.Counts{Both: 2, OnlyB: 1, Damaged: 2, Unaccounted: 1}, after: audit.Counts{Both: 3, Damaged: 2, Unaccounted: 1},
		},
		"the start of a trimmed log": {
			logs: [2]string{"y1-2 x3-6", "x3-6"}, damaged: [2][]int64{{2}, nil}, trimA: 2, inA: []audit.Damage{{First: 2, Last: 3}},
			before: audit.Counts{Both: 2, OnlyB: 2, Damaged: 2}, after: audit.Counts{Both: 4, Damaged: 2},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var disks [2]rig.DiskCluster
			for i := range disks {
				disks[i] = rig.OnDisk(t, map[string]int32{topic: 1})
				rig.Write(t, disks[i].Addr(), rig.BatchesOf(2), audittest.Messages(topic, 0, c.logs[i])...)
				for _, offset := range c.damaged[i] {
					rig.Damage(t, disks[i].Segment(topic, 0), offset, rig.Rewrite("x", "z"))
				}
			}
			rig.Must(t, disks[0].Fake().DeleteRecords(topic, 0, c.trimA))
			opts := audittest.Options(t, disks[0].Addr(), disks[1].Addr())
			if got := wantCounts(t, opts, c.before).Partitions[0].A.Damage; !slices.Equal(got, c.inA) {
				t.Errorf("got %v in a, want %v", got, c.inA)
			}
			wantCopies(t, opts, c.before.OnlyB, c.before.OnlyA)
			if sound := wantCounts(t, opts, c.after).Sound(); sound != (c.after.Missing+c.after.Unaccounted == 0) {
				t.Errorf("sound is %v", sound)
			}
			for _, disk := range disks {
				for _, m := range rig.Read(t, disk.Addr(), topic) {
					if m.TopicPartition.Offset >= 8 && m.Value[0] != 'x' {
						t.Errorf("%q was copied", m.Value)
					}
				}
			}
		})
	}
}
