package consume

import (
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
)

// A member that has claimed one partition may look up the next only afterwards. Its own checkpoint is then all that is left to
// say when the group began, and without it Latest would skip what has been written since.
func TestAMembersOwnCheckpointSaysWhenTheGroupBeganIfThatWasBeforeIt(t *testing.T) {
	const opened = 500 * time.Millisecond
	for _, test := range []struct {
		owner string
		since int64
		news  bool
	}{{"self", 100, true}, {"self", 500, false}, {"other", 700, true}} {
		r := Response{Checkpoint: checkpoint.Checkpoint{Since: test.since, Width: 2}}
		r.Checkpoint.Owner = test.owner
		if got := r.GroupStart("self", opened); (got != nil) != test.news || got != nil && *got != (GroupStart{test.since, 2}) {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}
