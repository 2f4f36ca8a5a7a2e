package outbox

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// Kafka's codes for the refusals that say something of other entries too.
const (
	codeMessageTooLarge    = 10
	codeRecordListTooLarge = 18
	codeInvalidTimestamp   = 32
)

func aboutSize(code int) bool { return code == codeMessageTooLarge || code == codeRecordListTooLarge }

const (
	// exactLife is how long after a refusal a topic goes in Exact batches. Each refusal that ends the Gapless producer
	// holds up the cluster's other topics.
	exactLife = time.Minute
	// limitLife is how long a limit that was found by refusals holds before twice as much is tried.
	limitLife = time.Minute
	// refusalLife is how long a refusal is applied to other entries, before the broker is asked again.
	refusalLife = time.Second
	// leastOld is how far in the past a refused timestamp must be to count as too old. The same code can mean too new,
	// by a broker's clock that is behind ours.
	leastOld = time.Second
	// mostMargin bounds a search's margin while searches are short.
	mostMargin = 100 * time.Millisecond
)

// A recentRefusal is that of an entry that went alone. It holds only for the entries that the broker could have
// been sent in that one's place, since the topic's settings may change.
type recentRefusal struct {
	code int
	at   Time
}

func (r recentRefusal) covers(e *Entry, now Time) bool { return e.At <= r.at && now-r.at < refusalLife }

// limits are what one cluster's refusals have shown of a topic.
type limits struct {
	exactUntil Time // 0 unless it goes in Exact batches

	found      int // on the cost of a batch; 0 for none
	foundUntil Time
	stated     int // the same, by the topic's settings, if the Gapless producer could outgrow that

	tooLarge recentRefusal // for entries of at least size
	size     int
}

// clip returns bytes, or the most that a batch may cost if that is less.
func (l *limits) clip(bytes int) int {
	return min(bytes, cmp.Or(l.found, bytes), cmp.Or(l.stated, bytes))
}

// shrink follows a batch that was too large. An entry above the limit goes alone, so this also isolates one that is
// too large by itself.
func (l *limits) shrink(bytes int, now Time) { l.found, l.foundUntil = l.clip(bytes/2), now+limitLife }

func (l *limits) tick(now Time) {
	if now >= l.exactUntil {
		l.exactUntil = 0
	}
	if l.found > 0 && now >= l.foundUntil {
		l.found, l.foundUntil = 2*l.found, now+limitLife
	}
	if l.found >= maxWindow {
		l.found = 0
	}
}

// A search finds the entries that had one flow's batch refused.
type search struct {
	began Time // when that batch was sent
	// The entries below end were in it, and go no more than most at a time.
	end  uint64
	most int
	// candidates failed with the refusal's code, and the first of them goes alone. They are all of the batch, unless the
	// broker named its invalid records.
	candidates []uint64
	named      bool

	// invalid were named together with one that was then refused alone, with this code. librdkafka reports them all
	// as merely invalid.
	invalid     []uint64
	invalidCode int

	tooOld recentRefusal // for entries of at least age
	age    time.Duration
	// margin lowers age. In a steady stream the oldest entry that is not too old yet is so by the time it arrives, and
	// takes its batch with it. So each such refusal in a row doubles the margin, until a batch gets through.
	margin time.Duration
	spent  time.Duration // on the searches of that row
}

// bounds returns how many entries may go in a batch that starts at pos, and the position that it must end by.
func (s *search) bounds(pos uint64) (most int, end uint64) {
	passed, _ := slices.BinarySearch(s.candidates, pos)
	s.candidates = s.candidates[passed:]
	switch {
	case len(s.candidates) > 0:
		return BatchSizes[len(BatchSizes)-1], max(s.candidates[0], pos+1)
	case pos < s.end:
		return s.most, s.end
	default:
		return BatchSizes[len(BatchSizes)-1], math.MaxUint64
	}
}

// narrow follows a batch that was refused. If the broker names no entry, the first is the likeliest, being the oldest,
// but that guess is made only once in a search.
func (s *search) narrow(b *batch) {
	s.named = b.aborted
	if s.named || b.from >= s.end {
		s.candidates, s.began = b.refused, b.sentAt
	}
	s.end, s.most = b.end(), b.sent/4
	s.tooOld = recentRefusal{} // it fell short, and would keep the first from the broker, whose refusal widens the margin
}

// taken follows a batch that was taken. If it had the first candidate, nothing speaks against the others.
func (s *search) taken(b *batch) {
	s.margin, s.spent = 0, 0
	if len(s.candidates) > 0 && s.candidates[0] == b.from {
		s.candidates = nil
	}
}

// size is what differs between entries on the wire.
func (e *Entry) size() int { return len(e.Data) + len(e.Stamp.String()) }

// learn draws from the refusal of an entry that went alone what holds for others.
func (f *flow) learn(b *batch, now Time) {
	s, v, e := &f.search, f.view(), &b.entries[0]
	named := s.named && len(s.candidates) > 0 && s.candidates[0] == b.from
	if named {
		s.invalid, s.invalidCode = s.candidates[1:], b.code
	}
	if b.from >= s.end {
		s.began = b.sentAt
	}
	s.candidates, s.end = nil, 0

	switch age := now - f.cfg.Timestamp(e.Data); {
	case aboutSize(b.code):
		v.limits.shrink(2*(e.cost()-1), now)
		if !f.cfg.Compresses[f.c] {
			v.limits.tooLarge, v.limits.size = recentRefusal{b.code, now}, e.size()
		}
	case b.code == codeInvalidTimestamp && age >= leastOld:
		// The stream has aged during the search, so only a margin of more than that gains on the limit.
		most := 2 * (now - s.began)
		// With nothing to go by, it is also the stride through a backlog. Each second spent there costs a second of
		// entries, so a long search risks a tenth of that to end sooner.
		s.spent += now - s.began
		if !named {
			most = max(most, mostMargin, s.spent/10)
		}
		s.tooOld, s.age = recentRefusal{b.code, now}, age-min(s.margin, most, age/2)
		s.margin = min(max(2*s.margin, 2*time.Millisecond), 2*most)
		if v.MaxAge > 0 { // that skips a long backlog in one step
			s.age = min(s.age, v.MaxAge+leastOld)
		}
	}
}

// knownRefusal returns the code with which the cluster would refuse the entry at pos, if that is known, or else 0.
func (f *flow) knownRefusal(pos uint64, e *Entry, now Time) int {
	s, l := &f.search, &f.view().limits
	switch _, invalid := slices.BinarySearch(s.invalid, pos); {
	case invalid:
		return s.invalidCode
	case l.tooLarge.covers(e, now) && len(e.Data)+stamp.MaxLen >= l.size && e.size() >= l.size:
		return l.tooLarge.code
	case s.tooOld.covers(e, now) && now-f.cfg.Timestamp(e.Data) >= s.age:
		return s.tooOld.code
	}
	return 0
}
