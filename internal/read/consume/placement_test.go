package consume_test

import (
	"sync"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/defaults"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

// Cluster b lists its end as 90. The last owner then reads it up to 100, and commits that to cluster a alone.
func TestALogHasGoneBackOnlyByAnEndListedAfterTheCheckpointWasRead(t *testing.T) {
	for laterEnd, want := range map[int64]int64{100: 100, 90: 0} {
		const now = time.Hour
		p := &replayed{replay: &replay{t: t}}
		budget := consume.NewBudget(consume.Divide(defaults.ConsumerMemory, 1), new(sync.Mutex))
		core := consume.New[struct{}](consume.Config{Merge: lanes.Config{Lanes: 2}, Budget: budget}, ownership.Partition{}, p, now)
		cp := checkpoint.Checkpoint{Version: checkpoint.Version{Claim: checkpoint.Claim{Term: 1}, Counter: 1, Released: true}}
		for c := range cp.Lanes {
			cp.Lanes[c] = checkpoint.Lane{Identity: p.View(c).Identity, Position: checkpoint.Position{Offset: 100, Read: 100}}
		}
		metadata, _ := cp.Encode(checkpoint.MaxMetadata)
		commits := [2]consume.Commit{{Offset: 100, Metadata: metadata}, {Offset: checkpoint.NoOffset}}

		core.Step(now, time.Unix(1, 0))
		for _, ends := range [][2]int64{{100, 90}, {100, laterEnd}} {
			for c, commit := range commits {
				response := consume.NewResponse(commit)
				if view := p.View(c); core.Request(c, view, now).Lookup {
					found := checkpoint.Commit{Identity: view.Identity, Offset: commit.Offset, Metadata: commit.Metadata}
					response.Lookup = &consume.Lookup{Commit: found, Revision: 1, End: ends[c]}
				}
				core.Refreshed(c, response, consume.Refresh{Began: now}, now, now)
			}
			core.Step(now, time.Unix(1, 0))
		}
		if got := core.Merge().Offset(1); got != want {
			t.Errorf("with a later end of %d, b is read from %d, want %d", laterEnd, got, want)
		}
	}
}
