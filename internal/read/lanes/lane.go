package lanes

import (
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/codec/header"
)

// recordOverhead is what a record costs in memory beyond its Size.
const recordOverhead = 256

// mostSpare is how many records an idle lane keeps room for.
const mostSpare = 1500

func (r *Record[P]) cost() int { return r.Size + recordOverhead }

type lane[P any] struct {
	checkpoint.Identity
	inbox []Record[P] // pushed, and not yet read
	spare []Record[P] // the array that the inbox last began in
	bytes int         // cost of the inbox
	next  int64       // the offset after the last record read
	// end is the offset of the lane's end, if the inbox reaches it; else -1.
	end int64
	// trailing says that the last record that it was pushed was no news.
	trailing bool

	backlogEnd int64 // the records below it were fetched while the lane was short of its end
	// When it was last pushed one of those, and any record.
	backlogAt, pushedAt Time
	awaitedAt           Time // since when the other lane has waited for it to show a record, or 0
	// How many records were popped, and how many have been looked at for strays.
	popped, looked int
	latest         rank    // of those looked at
	strays         []stray // by rank

	unstampedFrom int64 // unstamped records below it were finished by an earlier consumer
	quietBelow    int64
	floor         int64
	adopted       int64 // the records below it are only scanned

	pins []pin[P] // the held records that the lane has shown, by offset
	held int      // their cost
	last *stream[P]

	waiting waitQueue[P]

	health Health
}

// A pin keeps a lane's offset from passing a record that is not delivered yet. Every lane that showed the record is
// pinned, since the other may be gone when the consumer resumes.
type pin[P any] struct {
	offset int64
	record *heldRecord[P]
}

// Health is what the caller knows of a lane that shows nothing.
type Health struct {
	// Lost says that its cluster has not answered since LostAt.
	Lost   bool
	LostAt Time
	// Throttled says that the caller itself is holding its records back, so that its silence means nothing.
	Throttled bool
	// Paused says that it is not fetched at all, for lack of room.
	Paused bool
	// Queued says that its records may be queued behind those of other partitions. QueuedAt is when that was last so, and
	// ResumedAt when its fetching was last started.
	Queued              bool
	QueuedAt, ResumedAt Time
	// BusyAt is when its cluster was last seen busy with other lanes' records from below their PlacedEnd.
	BusyAt Time
	// PlacedEnd is where it ended when it was placed.
	PlacedEnd int64
}

// SetHealth records a lane's health.
func (p *Partition[P]) SetHealth(c int, h Health) {
	was := p.lanes[c].health
	p.lanes[c].health = h
	if h.Lost != was.Lost || h.LostAt != was.LostAt {
		p.reschedule(c)
	}
}

// Place says where lane c goes on from, and discards what it has shown of another place. It returns the offset to
// fetch from. The missing head of a stream first met below quietBelow goes unreported.
func (p *Partition[P]) Place(c int, at checkpoint.Lane, quietBelow int64) int64 {
	if p.begun {
		at.Unscanned = 0
	}
	l := &p.lanes[c]
	l.moveTo(at)
	l.quietBelow = quietBelow
	p.forgetPlaces(c)
	p.steps++
	return l.next
}

func (l *lane[P]) moveTo(at checkpoint.Lane) {
	l.inbox, l.spare, l.bytes, l.end, l.pins = nil, nil, 0, -1, nil
	l.trailing, l.backlogEnd, l.looked = false, 0, 0
	l.Identity, l.next, l.adopted = at.Identity, at.Offset-at.Unscanned, at.Offset
	l.unstampedFrom, l.floor = at.Read, at.Floor
}

// jump follows a lane that skips offsets. What was there may have been lost, to retention or to damage.
func (l *lane[P]) jump(offset int64) {
	l.next = offset
	if offset > l.adopted {
		l.floor = max(l.floor, offset)
	}
}

// forgetPlaces keeps a batch that is left unfinished from taking lane c back to an offset of its former log.
func (p *Partition[P]) forgetPlaces(c int) {
	for i := range p.undo {
		p.undo[i].before[c] = p.lanes[c].position()
	}
}

// finished reports whether the record that a copy was made from is behind the lane.
func (l *lane[P]) finished(o *header.Origin) bool {
	return l.Same(checkpoint.Identity{ClusterID: o.ClusterID, TopicID: o.TopicID}) &&
		l.floor <= o.Offset && o.Offset < l.position().Offset
}

// Push adds records to lane c, whose offsets only rise. If the lane has no more for now, end is the offset after its last; else it is -1.
func (p *Partition[P]) Push(c int, records []Record[P], end int64, now Time) {
	l := &p.lanes[c]
	if n := len(records); n > 0 {
		l.pushedAt, l.awaitedAt, l.trailing = now, 0, p.met(c, &records[n-1])
		if l.end < 0 || end < 0 {
			l.backlogEnd, l.backlogAt = records[n-1].Offset+1, now
		}
	}
	for i := range records {
		records[i].fetchedAt = now
		l.bytes += records[i].cost()
		p.recall(c, &records[i]) // now, since a record that follows it may be taken first
	}
	l.end = end
	switch {
	case len(l.inbox) == 0:
		l.inbox = append(l.spare, records...)
		l.spare = nil
		if cap(l.inbox) <= mostSpare {
			l.spare = l.inbox[:0]
		}
	case len(records) > cap(l.inbox)-len(l.inbox):
		l.spare = nil // it would keep the records alive that are now copied out of it
		fallthrough
	default:
		l.inbox = append(l.inbox, records...)
	}
	p.reachEnd(c)
}

// reachEnd moves a lane that is read to its end past whatever is there but no record, such as transaction markers.
func (p *Partition[P]) reachEnd(c int) {
	l := &p.lanes[c]
	if !l.atEnd() || l.end <= l.next || p.stopped != nil {
		return
	}
	l.jump(l.end)
	p.steps++
}

// Offset returns how far lane c has been read.
func (p *Partition[P]) Offset(c int) int64 { return p.lanes[c].next }

// Passed reports whether all of lane c's records below an offset have been delivered or dropped.
func (p *Partition[P]) Passed(c int, offset int64) bool {
	return p.lanes[c].position().Offset >= offset
}

// Trailing reports whether the last record that lane c was pushed had already come from the other lane.
func (p *Partition[P]) Trailing(c int) bool { return p.lanes[c].trailing }

// AtEnd reports whether lane c has been read to its end.
func (p *Partition[P]) AtEnd(c int) bool { return p.lanes[c].atEnd() }

func (l *lane[P]) atEnd() bool { return len(l.inbox) == 0 && l.end >= 0 }

// silent reports whether lane c has had its chance to show a record by a deadline. Under steady traffic, some record
// is always waiting for the other lane.
func (p *Partition[P]) silent(c int, deadline Time) bool {
	l := &p.lanes[c]
	read := len(l.inbox) == 0 || p.waitsUntil != 0 && l.inbox[0].fetchedAt > deadline
	queued := l.health.Queued && l.health.QueuedAt < deadline+queuePatience // so its end is old news
	return read && (l.health.Lost || l.end >= 0 && !queued || !l.health.Throttled)
}

func (l *lane[P]) pop() Record[P] {
	r := l.inbox[0]
	l.inbox[0] = Record[P]{}
	l.inbox = l.inbox[1:]
	if len(l.inbox) == 0 {
		l.inbox = nil
	}
	l.bytes -= r.cost()
	l.popped++
	return r
}

func (l *lane[P]) position() checkpoint.Position {
	for len(l.pins) > 0 && l.pins[0].record.released {
		l.pins[0], l.pins = pin[P]{}, l.pins[1:]
	}
	at := checkpoint.Position{Offset: max(l.next, l.adopted), Read: max(l.next, l.unstampedFrom)}
	if len(l.pins) > 0 {
		at.Offset = l.pins[0].offset
	}
	return at
}
