package chaos

import (
	"fmt"
	"time"
)

// A harm is what a fault does.
type harm string

const (
	killed      harm = "killed"
	killedTwice harm = "killed, and again as it starts"
	stopped     harm = "stopped cleanly"
	frozen      harm = "frozen"
	linkCut     harm = "link cut"
	linkStalled harm = "link stalled"
)

// broker stands in for a role in a fault that strikes a cluster.
const broker = -1

// A cue ties one end of a fault to the outage of its act.
type cue string

const (
	beginsAsItFails cue = "begins as the cluster fails"
	endsAsItFails   cue = "ends as the cluster fails"
	// A broker takes its own time to start, so with these two After or Lasts counts from when it is back.
	beginsAsItReturns cue = "begins as the cluster returns"
	endsAsItReturns   cue = "ends as the cluster returns"
)

// A fault is timed from the start of its act. Its cluster counts only if it strikes a broker or a link.
type fault struct {
	Harm          harm
	Role, Cluster int
	After, Lasts  time.Duration
	Cue           cue `json:",omitzero"`
}

func (f fault) onLink() bool { return f.Harm == linkCut || f.Harm == linkStalled }

func (f fault) kind() string {
	switch {
	case f.Role == broker:
		return "broker " + string(f.Harm)
	case cast[f.Role].member:
		return "member " + string(f.Harm)
	default:
		return "writer " + string(f.Harm)
	}
}

// target names what the fault strikes.
func (f fault) target() string {
	switch {
	case f.Role == broker:
		return fmt.Sprintf("cluster %c", 'a'+f.Cluster)
	case f.onLink():
		return fmt.Sprintf("%s to %c", cast[f.Role].name, 'a'+f.Cluster)
	default:
		return cast[f.Role].name
	}
}

func (f fault) String() string {
	text := fmt.Sprintf("%s: %s at %v for %v", f.target(), f.Harm, f.After, f.Lasts)
	if f.Cue != "" {
		text += " (" + string(f.Cue) + ")"
	}
	return text
}
