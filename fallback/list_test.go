package fallback_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

func TestListAndExportJoinThePartitionsQueues(t *testing.T) {
	s := newScript(t)
	s.spill(aside0, 2)
	s.spill(orders0, 3)
	s.spill(aside0, 1)
	s.spill(orders0, 1)
	s.advance(orders0, 3, 1, outbox.Refusal{Pos: 2})
	s.spill(unrouted, 4)
	s.close()

	at := time.UnixMilli(noon.UnixMilli())
	want := []fallback.Partition{
		{Topic: "new", Partition: -1, Backlog: []uint64{4, 4}, OnlyOnDisk: 4, Oldest: at},
		{Topic: "orders", Backlog: []uint64{4, 6}, OnlyOnDisk: 5, SetAside: 3, Oldest: at},
	}
	if got, err := fallback.List(t.Context(), s.dir); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v (%v)", got, err)
	}
	var seqs []uint64
	for _, r := range exported(t, s.dir, "orders") {
		seqs = append(seqs, r.Stamp.Seq)
	}
	if !slices.Equal(seqs, []uint64{1, 2, 4, 5, 6, 7}) {
		t.Errorf("exported %v", seqs)
	}
}
