package demo

import (
	"context"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
)

const (
	// viewingTime is how long a phase stays on view once its condition is met.
	viewingTime = 3 * time.Second
	// downtime is how long the killed writer stays dead.
	downtime = time.Second
	// inFlight is the largest backlog that is still only the records on their way.
	inFlight = rate / 10
)

// A phase is one step of the story.
type phase struct {
	name, caption string
	// pauseReason says why a pause is to be expected, if one is.
	pauseReason string
	begin       func(*show, context.Context) error
	// reached reports whether the phase has shown what it is for.
	reached func(scene) bool
}

// The script kills the writer only when all that one cluster alone was sent has had time to reach the disk.
// Earlier, those records would arrive flagged late, and the other cluster would never get them.
var script = []phase{
	{
		name:    "healthy",
		caption: "Each record goes to both clusters. The consumer drops the second copy.",
		begin:   func(*show, context.Context) error { return nil },
		reached: scene.healthy,
	},
	{
		name:    "A dies",
		caption: "B carries the stream alone. What A is owed piles up on the writer's disk.",
		begin:   applying(kill, cluster.A),
		reached: func(now scene) bool { return now.writer.Backlog[cluster.A] > rate },
	},
	{
		name:    "A returns",
		caption: "The writer refills A from disk, in order. Nobody has to do anything.",
		begin:   applying(restart, cluster.A),
		reached: scene.healthy,
	},
	{
		name:    "B freezes",
		caption: "Worse than dead: B accepts connections, and never answers. A carries on.",
		begin:   applying(freeze, cluster.B),
		reached: func(now scene) bool { return now.writer.States[cluster.B] >= dualwrite.Stalled },
	},
	{
		name:    "B thaws",
		caption: "B catches up. The consumer has seen those records, and skips them.",
		begin:   applying(thaw, cluster.B),
		reached: scene.healthy,
	},
	{
		name:        "both die",
		caption:     "There is nothing to read from, but receipts go on: now they come from the disk.",
		pauseReason: "no cluster",
		begin:       applying(kill, both...),
		reached:     func(now scene) bool { return now.writer.OnlyOnDisk > rate },
	},
	{
		name:        "writer is killed",
		caption:     "kill -9, with the only copies on its disk. A new process opens the directory.",
		pauseReason: "no cluster, no writer",
		begin:       (*show).replaceWriter,
		reached:     func(now scene) bool { return now.writer.Epoch > 1 },
	},
	{
		name:        "both return",
		caption:     "The new writer ships the old one's records first, then its own.",
		pauseReason: "reconnecting, then the backlog",
		begin:       applying(restart, both...),
		reached:     func(now scene) bool { return now.healthy() && now.counts.Lost <= inFlight },
	},
}

// healthy reports whether both clusters are keeping up with the writer, and the consumer can read both.
func (now scene) healthy() bool {
	for _, c := range both {
		if now.writer.States[c] != dualwrite.Healthy || now.writer.Backlog[c] > inFlight || !now.readable[c] {
			return false
		}
	}
	return true
}

func applying(do action, on ...cluster.Name) func(*show, context.Context) error {
	return func(s *show, ctx context.Context) error {
		err := s.opts.Stage.apply(ctx, do, on...)
		s.update(func(now *scene) {
			for _, c := range on {
				now.brokers[c] = map[action]processState{kill: killed, freeze: frozen, restart: running, thaw: running}[do]
			}
		})
		return err
	}
}

func (s *show) replaceWriter(ctx context.Context) error {
	s.writer.kill()
	s.update(func(now *scene) { now.child = killed })
	sleep(ctx, downtime)
	return s.startWriter()
}
