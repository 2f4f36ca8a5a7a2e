package demo

import (
	"time"

	"github.com/dualkafka/dualkafka/internal/verdict"
)

// A fate is what has really been done to a process, whatever the others believe.
type fate string

const (
	starting fate = "starting"
	running  fate = "running"
	frozen   fate = "frozen"
	killed   fate = "killed"
	stopped  fate = "stopped"
)

// A scene is all that there is to see at one moment.
type scene struct {
	stage string
	// began is when the script did, and zero before that.
	began time.Time
	// phases are those that have begun. Unless over is set, the last is under way.
	phases []PhaseReport
	over   bool

	fates      [2]fate
	writerFate fate
	pid        int
	writer     writerStatus
	// readable says which clusters the consumer can reach.
	readable [2]bool
	// lag is the offsets that it has yet to read, in both.
	lag    int64
	counts verdict.Counts
}

func (now scene) elapsed() time.Duration {
	if now.began.IsZero() {
		return 0
	}
	return time.Since(now.began)
}

// ended counts the phases whose pauses have been measured.
func (now scene) ended() int {
	if now.over {
		return len(now.phases)
	}
	return max(len(now.phases)-1, 0)
}

// A View shows a run as it goes.
type View interface {
	// draw is called at each frameInterval.
	draw(scene)
	// close is called once, with the last scene.
	close(scene)
}

const frameInterval = 100 * time.Millisecond
