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
	// cautionLife is how long after a verdict a topic goes by Batches. Each refusal by Stream costs the cluster's other
	// topics a producer.
	cautionLife = time.Minute
	// limitLife is how long a limit that was found by refusals holds before twice as much is tried.
	limitLife = time.Minute
	// precedentLife is how long a verdict is applied to other entries, before the broker is asked again.
	precedentLife = time.Second
	// leastOld is how far in the past a refused timestamp must be to count as too old. The same code can mean too new,
	// by a broker's clock that is behind ours.
	leastOld = time.Second
	// mostMargin bounds a suspicion's margin while searches are short.
	mostMargin = 100 * time.Millisecond
)

// A caution is what one cluster's verdicts have shown of a topic.
type caution struct {
	until Time // it goes by Batches; 0 if it does not

	limit      int // on the cost of a batch; 0 for none
	limitUntil Time
	stated     int // the same, by the topic's settings, if a stream could outgrow that

	// An entry of at least this size shares the verdict tooLarge.
	tooLarge precedent
	size     int
}

// A precedent is a verdict on an entry that went alone. It holds only for the entries that the broker could have
// been sent in that one's place, since the topic's settings may change.
type precedent struct {
	code int
	at   Time
}

func (p precedent) covers(e *Entry, now Time) bool { return e.At <= p.at && now-p.at < precedentLife }

// clip returns bytes, or the most that a batch may cost if that is less.
func (t *caution) clip(bytes int) int {
	return min(bytes, cmp.Or(t.limit, bytes), cmp.Or(t.stated, bytes))
}

// shrink follows a batch that was too large. An entry above the limit goes alone, so this also isolates one that is
// too large by itself.
func (t *caution) shrink(bytes int, now Time) {
	t.limit, t.limitUntil = t.clip(bytes/2), now+limitLife
}

// relax lets time pass.
func (t *caution) relax(now Time) {
	if now >= t.until {
		t.until = 0
	}
	if t.limit > 0 && now >= t.limitUntil {
		t.limit, t.limitUntil = 2*t.limit, now+limitLife
	}
	if t.limit >= maxWindow {
		t.limit = 0
	}
}

// A suspicion is one flow's search for the entries that had a batch refused. Only a verdict on one that went alone
// is taken at its word.
type suspicion struct {
	began Time // when that batch was sent
	// The entries below end were in it, and go no more than most at a time.
	end  uint64
	most int
	// accused are those that failed with the verdict. The first of them goes alone. A broker that names the invalid
	// records of a batch clears the rest; the others accuse them all.
	accused []uint64
	named   bool

	// convicted were named together with one that was then refused alone, with this code. librdkafka reports them all
	// as merely invalid.
	convicted     []uint64
	convictedCode int

	// An entry that is at least age old shares the verdict tooOld.
	tooOld precedent
	age    time.Duration
	// margin lowers age. In a steady stream the oldest entry that is not too old yet is so by the time it arrives, and
	// takes its batch with it. So each such refusal in a row doubles the margin, until a batch gets through.
	margin time.Duration
	spent  time.Duration // on the searches of that row
}

// bounds returns how many entries may go in a batch that starts at pos, and the position that it must end by.
func (s *suspicion) bounds(pos uint64) (most int, end uint64) {
	passed, _ := slices.BinarySearch(s.accused, pos)
	s.accused = s.accused[passed:]
	switch {
	case len(s.accused) > 0:
		return BatchSizes[len(BatchSizes)-1], max(s.accused[0], pos+1)
	case pos < s.end:
		return s.most, s.end
	default:
		return BatchSizes[len(BatchSizes)-1], math.MaxUint64
	}
}

// accuse narrows the search to a batch that was refused. If the broker names no entry, the first is the likeliest,
// being the oldest, but that guess is made only once in a search.
func (s *suspicion) accuse(b *batch) {
	if s.named = b.bystanders > 0; s.named || b.from >= s.end {
		s.accused, s.began = b.accused, b.sentAt
	}
	s.end, s.most = b.from+uint64(len(b.entries)), b.sent/4
	s.tooOld = precedent{} // it fell short, and would keep the first from the broker, whose verdict widens the margin
}

// acquit follows a batch that was taken. If it had the first of the accused, nothing speaks against the others.
func (s *suspicion) acquit(b *batch) {
	if s.margin, s.spent = 0, 0; len(s.accused) > 0 && s.accused[0] == b.from {
		s.accused = nil
	}
}

// size is what differs between entries on the wire.
func (e *Entry) size() int { return len(e.Data) + len(e.Stamp.String()) }

// learn draws from the refusal of an entry that went alone what holds for others.
func (o *Outbox) learn(q *queue, c int, b *batch, now Time) {
	s, e := &q.flows[c].suspicion, &b.entries[0]
	named := s.named && len(s.accused) > 0 && s.accused[0] == b.from
	if named {
		s.convicted, s.convictedCode = s.accused[1:], b.code
	}
	if b.from >= s.end {
		s.began = b.sentAt
	}
	s.accused, s.end = nil, 0

	switch age := now - o.cfg.Timestamp(e.Data); {
	case aboutSize(b.code):
		t := &q.topic.cautions[c]
		t.shrink(2*(e.cost()-1), now)
		if !o.cfg.Compresses[c] {
			t.tooLarge, t.size = precedent{b.code, now}, e.size()
		}
	case b.code == codeInvalidTimestamp && age >= leastOld:
		// The stream has aged during the search, so only a margin of more than that gains on the limit.
		most := 2 * (now - s.began)
		// With nothing to go by, it is also the stride through a backlog. Each second spent there costs a second of
		// entries, so a long search risks a tenth of that to end sooner.
		if s.spent += now - s.began; !named {
			most = max(most, mostMargin, s.spent/10)
		}
		s.tooOld, s.age = precedent{b.code, now}, age-min(s.margin, most, age/2)
		s.margin = min(max(2*s.margin, 2*time.Millisecond), 2*most)
		if stated := q.topic.answers[c].MaxAge; stated > 0 { // that skips a long backlog in one step
			s.age = min(s.age, stated+leastOld)
		}
	}
}

// knownRefusal returns the code with which cluster c would refuse the entry at pos, if that is known, or else 0.
func (o *Outbox) knownRefusal(q *queue, c int, pos uint64, e *Entry, now Time) int {
	s, t := &q.flows[c].suspicion, &q.topic.cautions[c]
	if _, convicted := slices.BinarySearch(s.convicted, pos); convicted {
		return s.convictedCode
	}
	if t.tooLarge.covers(e, now) && len(e.Data)+stamp.MaxLen >= t.size && e.size() >= t.size {
		return t.tooLarge.code
	}
	if s.tooOld.covers(e, now) && now-o.cfg.Timestamp(e.Data) >= s.age {
		return s.tooOld.code
	}
	return 0
}
