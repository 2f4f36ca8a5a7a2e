package demo

import (
	"time"
)

// A processState is what has really been done to a process, whatever the others believe.
type processState string

const (
	starting processState = "starting"
	running  processState = "running"
	frozen   processState = "frozen"
	killed   processState = "killed"
	stopped  processState = "stopped"
)

// A scene is all that there is to see at one moment.
type scene struct {
	stage   string
	gateway bool
	// began is when the script did, and zero before that.
	began time.Time
	// phases are those that have begun. Unless over is set, the last is under way.
	phases []PhaseReport
	over   bool

	brokers [2]processState
	child   processState
	pid     int
	writer  writerStatus
	// readable says which clusters the consumer can reach.
	readable [2]bool
	// lag is the offsets that it has yet to read, in both.
	lag    int64
	counts Counts
}

// opening says what is being started.
func (now scene) opening() string {
	if now.gateway {
		return "Starting two " + now.stage + ", and two unchanged Kafka clients with a gateway each…"
	}
	return "Starting two " + now.stage + ", a writer and a consumer…"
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
