package formats

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/store/backlog"
	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

func stored(t *testing.T, dir string) outbox.Stored {
	store, stored, err := backlog.OpenReadOnly(dir)
	rig.Must(t, err)
	rig.Must(t, store.Close())
	return stored
}

func TestFormat2DirectoryIsReadWhole(t *testing.T) {
	t.Parallel()
	dir := copyOf(t, 2, "closed")
	got := stored(t, dir)
	same(t, "topics", got.Topics, map[string]outbox.StoredTopic{
		"given-up": {Partitions: 1, Widest: 1, IDs: [2]string{"Htf1E60vdFGPVZ+NAW4SYg", ""}, OnlyIn: [2]uint64{1, 0}},
		"orders":   {Partitions: 2, Widest: 4, GoneFrom: 2, IDs: [2]string{"ZQrm2vxqT602a7JCMngIBA", "QX/m8GtcmHbKybPmE9K9NQ"}},
	})
	same(t, "holes", got.Holes, []outbox.Hole{{Queue: outbox.QueueID{Topic: "torn"}, To: 1, OnlyOnDisk: 1, Since: newYear * time.Millisecond}})

	var exported []string
	err := fallback.Export(t.Context(), dir, nil, func(r fallback.Record) error {
		exported = append(exported, spell(r, r.Stamp.String()))
		return nil
	})
	same(t, "the hole is told of", errors.Is(err, fallback.ErrDamaged), true)
	same(t, "export", exported, []string{
		`orders/1 1:ec3add05e33f:2:d71f2805ffbf:1 1767225600000 "k1" "routed by its key"`,
		`orders/3 1:ec3add05e33f:2:d71f2805ffbf:1 1767225600000 null "asked for 3"`,
		`orders/3 1:ec3add05e33f:2:d71f2805ffbf:2 1767225600000 null "asked for 3 again"`,
		`orders/9  1767225600000 null "asked for 9"`,
		`torn/0 1:ec3add05e33f:3:d9b70bb321ed:2 1767225600000 null "behind the hole"`,
	})
}

func TestFormat2DirectoryIsSalvagedAndFinishesItsRerouting(t *testing.T) {
	t.Parallel()
	s, dir := newSite(t), copyOf(t, 2, "closed")
	if r, err := fallback.Salvage(t.Context(), dir); err != nil || r.Records != 6 || len(r.Losses) > 0 {
		t.Fatalf("got %+v, %v", r, err)
	}
	s.create("orders", 10, anySize, s.a, s.b)
	s.create("torn", 1, anySize, s.a, s.b)
	w := s.open(dir, dualwrite.Breaker)
	rig.Must(t, errors.Join(w.DrainAll(rig.Context(t)), w.Close(rig.Context(t))))

	var got []string
	for _, record := range s.holds(s.b, "orders", "torn") {
		got = append(got, thisRun.ReplaceAllString(record, ":4:RUN:"))
	}
	same(t, "cluster b", got, []string{
		`orders/1 1:ec3add05e33f:2:d71f2805ffbf:1 1767225600000 "k1" "routed by its key"`,
		`orders/1 1:ec3add05e33f:4:RUN:1 1767225600000 null "asked for 3"`,
		`orders/1 1:ec3add05e33f:4:RUN:2 1767225600000 null "asked for 3 again"`,
		`orders/9 1:ec3add05e33f:4:RUN:1 1767225600000 null "asked for 9"`,
		`torn/0 1:ec3add05e33f:3:d9b70bb321ed:1 1767225600000 null "passed over"`,
		`torn/0 1:ec3add05e33f:3:d9b70bb321ed:2 1767225600000 null "behind the hole"`,
	})
}

var thisRun = regexp.MustCompile(`:4:[0-9a-f]{12}:`)

func TestFormat1BecomesFormat2WithItsFirstCommit(t *testing.T) {
	t.Parallel()
	s, dir := newSite(t), copyOf(t, 1, "killed")
	opensAsFormat1 := func() error {
		store, err := disk.Open(disk.Options{Dir: filepath.Join(dir, "fallback"), Format: 1, ReadOnly: true})
		if err != nil {
			return err
		}
		return store.Close()
	}
	before := stored(t, dir)
	same(t, "a topic of format 1", before.Topics["orders"], outbox.StoredTopic{Partitions: 2, Widest: 2})
	rig.Must(t, opensAsFormat1())

	s.create("orders", 2, anySize, s.a, s.b)
	w := s.open(dir, dualwrite.Breaker)
	s.write(w, message("orders", 0, "new"))
	rig.Must(t, leave(w))
	after := stored(t, dir)
	if ids := after.Topics["orders"].IDs; ids == [2]string{} || !errors.Is(opensAsFormat1(), disk.ErrNewerFormat) {
		t.Errorf("the ids are %q, and the last release gets %v", ids, opensAsFormat1())
	}
	same(t, "the backlog", slices.DeleteFunc(after.Queues, func(q outbox.State) bool { return q.Topic == "orders" }), before.Queues)
}
