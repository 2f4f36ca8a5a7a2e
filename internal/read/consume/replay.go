package consume

import "github.com/dualkafka/dualkafka/internal/read/lanes"

// replayStrides is how many strides make up a cluster's part of the Budget.
const replayStrides = 32

// A replayProgress follows how one cluster sends the records that were there when their lanes were placed. While it is
// busy with those, a lane that shows nothing is only waiting for its place in a fetch. A cluster that dribbles is not
// busy, or it would be waited for in every turn.
type replayProgress struct {
	at    lanes.Time // when it last sent a stride of bytes, or the last of one lane's
	bytes int        // since then
}

// note takes a change in one of the cluster's lanes.
func (p *replayProgress) note(was, is laneUsage, stride int, now lanes.Time) {
	if !was.replaying || is.fetched <= was.fetched {
		return
	}
	p.bytes += is.fetched - was.fetched
	if p.bytes > stride || !is.replaying {
		*p = replayProgress{at: now}
	}
}
