package fallback_test

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/store/directory"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// deadIDs also requires the stored count to agree.
func deadIDs(t *testing.T, dir string) (ids []uint64) {
	t.Helper()
	rig.Must(t, fallback.DeadLetters(t.Context(), dir, fallback.Selection{}, func(l fallback.DeadLetter) error {
		if !l.Acknowledged || !reflect.DeepEqual(l.Reasons, []kafka.ErrorCode{kafka.ErrMsgSizeTooLarge, kafka.ErrInvalidRecord}) {
			t.Errorf("got %+v", l)
		}
		ids = append(ids, l.ID)
		return nil
	}))
	if summary, err := fallback.Inspect(t.Context(), dir); err != nil || summary.DeadLetters != uint64(len(ids)) {
		t.Errorf("there are %d dead letters, and the summary is %+v (%v)", len(ids), summary, err)
	}
	return ids
}

func TestRetryJoinsWhatIsSetAsideAndKeepsTheStamps(t *testing.T) {
	s := newScript(t)
	s.spill(aside0, 3)
	s.advance(aside0, 2, 1)
	first := s.bury(orders0)
	s.bury(outbox.QueueID{Topic: "other"})
	second, third := s.bury(orders0), s.bury(orders1)
	s.close()

	if n, err := fallback.RetryDeadLetters(t.Context(), s.dir, fallback.Selection{Topics: []string{"orders"}}); n != 3 || err != nil {
		t.Fatalf("moved %d (%v)", n, err)
	}
	got := exported(t, s.dir)
	if len(got) != 5 || got[2].Stamp != first || got[3].Stamp != second || got[4].Stamp != third || got[4].Partition != 1 || !got[4].SetAside {
		t.Errorf("got %+v", got)
	}
	if summary, _ := fallback.Inspect(t.Context(), s.dir); !slices.Equal(summary.Backlog, []uint64{4, 5}) {
		t.Errorf("got %+v", summary)
	}
	if ids := deadIDs(t, s.dir); !slices.Equal(ids, []uint64{2}) {
		t.Errorf("left %v", ids)
	}
}

func TestPurgeTakesAllThatIsSelectedOrNothing(t *testing.T) {
	s := newScript(t)
	for range 4 {
		s.bury(orders0)
	}
	s.close()
	for _, step := range []struct {
		selection fallback.Selection
		err       error
		left      []uint64
	}{
		{fallback.Selection{IDs: []uint64{1, 9}}, fallback.ErrNoDeadLetter, []uint64{1, 2, 3, 4}},
		{fallback.Selection{IDs: []uint64{1}, Topics: []string{"other"}}, fallback.ErrNoDeadLetter, []uint64{1, 2, 3, 4}},
		{fallback.Selection{IDs: []uint64{}}, fallback.ErrNoSelection, []uint64{1, 2, 3, 4}},
		{fallback.Selection{Topics: []string{"orders"}}, fallback.ErrNoSelection, []uint64{1, 2, 3, 4}},
		{fallback.Selection{Topics: []string{"other"}, All: true}, nil, []uint64{1, 2, 3, 4}},
		{fallback.Selection{IDs: []uint64{3, 1, 3}}, nil, []uint64{2, 4}},
		{fallback.Selection{All: true}, nil, nil},
	} {
		_, err := fallback.PurgeDeadLetters(t.Context(), s.dir, step.selection)
		if left := deadIDs(t, s.dir); !errors.Is(err, step.err) || !slices.Equal(left, step.left) {
			t.Errorf("%+v left %v (%v)", step.selection, left, err)
		}
	}
}

// The store keeps the entries of a hole for a salvage, so a queue that starts again must start after it.
func TestARetryKeepsClearOfAHole(t *testing.T) {
	s := newScript(t)
	s.bury(orders0)
	rig.Must(t, s.store.Apply(&outbox.Commit{Holes: []outbox.Hole{{Queue: aside0, From: 0, To: 3}}}))
	s.close()

	_, err := fallback.RetryDeadLetters(t.Context(), s.dir, fallback.Selection{})
	rig.Must(t, err)
	rig.Must(t, directory.Read(t.Context(), s.dir, func(v *directory.View) error {
		if len(v.Queues) != 1 || v.Queues[0].Low() != 3 || v.Queues[0].End != 4 {
			t.Errorf("got %+v, want one entry, at position 3", v.Queues)
		}
		return nil
	}))
}
