package outbox_test

import (
	"encoding/binary"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

const (
	codeTooOld  = 32
	codeInvalid = 87
)

var errRefused = errors.New("refused")

// A broker answers cluster 0's batches one round trip later. Each entry's data is its timestamp.
type broker struct {
	*rig
	trip    time.Duration
	each    time.Duration // what an entry adds to its batch's trip
	names   bool
	refuses func(timestamp, arrival outbox.Time) (code int)

	taken []outbox.Time
	next  outbox.Time // the timestamp of the next entry
	every time.Duration
}

func timestampOf(data []byte) outbox.Time { return outbox.Time(binary.BigEndian.Uint64(data)) }

func newBroker(cfg outbox.Config, trip, every time.Duration, names bool) *broker {
	cfg.Strategy, cfg.MaxMemory, cfg.Timestamp = outbox.Block, 64<<20, timestampOf
	r := newRig(cfg)
	r.survey(0)
	return &broker{rig: r, trip: trip, names: names, next: r.now, every: every}
}

// wait lets time pass, while entries come at a steady rate.
func (b *broker) wait(d time.Duration) {
	for b.now += d; b.next <= b.now; b.next += b.every {
		b.box.Append("t", outbox.Entry{At: b.next, Data: binary.BigEndian.AppendUint64(nil, uint64(b.next))}, 0)
	}
	b.tick(0)
}

// serve goes on for a time.
func (b *broker) serve(d time.Duration) {
	for end := b.now + d; b.now < end; {
		b.send(0)
		sends := b.pending[0]
		b.pending[0] = nil
		for _, send := range sends {
			b.now += b.each * time.Duration(len(send.Entries))
		}
		arrival := b.now + b.trip/2
		b.now += b.trip
		for _, send := range sends {
			if !b.answer(send, arrival) && send.Producer == outbox.Gapless {
				break
			}
		}
		if commit := b.box.NextCommit(1<<30, b.now); commit != nil {
			b.box.Committed(commit, b.now)
		}
		b.wait(0)
	}
}

func (b *broker) answer(send outbox.Send, arrival outbox.Time) (taken bool) {
	var codes []int
	for _, e := range send.Entries {
		codes = append(codes, b.refuses(timestampOf(e.Data), arrival))
	}
	code := slices.Max(codes)
	guilty := len(slices.DeleteFunc(slices.Clone(codes), func(code int) bool { return code == 0 }))
	for i := range send.Entries {
		switch t := send.Ticket; {
		case code == 0:
			b.taken = append(b.taken, timestampOf(send.Entries[i].Data))
			b.box.Confirmed(t, i, 1, b.now)
		case b.names && codes[i] == 0:
			b.box.Failed(t, i, 1, outbox.Aborted, 0, errRefused, b.now)
		case b.names && guilty > 1:
			b.box.Failed(t, i, 1, outbox.Refused, codeInvalid, errRefused, b.now)
		default:
			b.box.Failed(t, i, 1, outbox.Refused, code, errRefused, b.now)
		}
	}
	return code == 0
}

func TestAStreamThatHasFallenPastTheAgeLimitIsSoonCurrent(t *testing.T) {
	const limit, outage = 10 * time.Second, 15 * time.Second
	for _, c := range []struct {
		trip, each, every, within, spared time.Duration
		names                             bool
	}{
		{3 * time.Millisecond, 0, 2 * time.Millisecond, time.Second, 20 * time.Millisecond, true},
		{3 * time.Millisecond, 0, 2 * time.Millisecond, time.Second, 100 * time.Millisecond, false},
		{3 * time.Millisecond, 0, 200 * time.Microsecond, time.Second, 100 * time.Millisecond, true},
		{80 * time.Millisecond, 0, 2 * time.Millisecond, 10 * time.Second, 320 * time.Millisecond, true},
		{80 * time.Millisecond, 0, 2 * time.Millisecond, 10 * time.Second, 320 * time.Millisecond, false},
		// A full batch takes far longer than one entry.
		{120 * time.Millisecond, 100 * time.Microsecond, time.Millisecond, 15 * time.Second, 700 * time.Millisecond, true},
		{time.Millisecond, 200 * time.Microsecond, 2 * time.Millisecond, 10 * time.Second, 700 * time.Millisecond, true},
		{time.Millisecond, 200 * time.Microsecond, 2 * time.Millisecond, 20 * time.Second, 700 * time.Millisecond, false},
	} {
		b := newBroker(outbox.Config{Clusters: 1}, c.trip, c.every, c.names)
		b.each, b.refuses = c.each, olderThan(limit)
		b.wait(outage)
		var firstTakenAt outbox.Time
		for end := b.now + c.within; b.now < end; b.serve(c.trip) {
			if len(b.taken) == 0 {
				firstTakenAt = b.now
			}
		}
		if len(b.taken) == 0 || b.now-b.taken[len(b.taken)-1] > 10*c.trip {
			t.Errorf("%+v: not current, with %d taken and %d owed", c, len(b.taken), b.box.Status(b.now).Clusters[0].Backlog)
			continue
		}
		if young := limit - (firstTakenAt - b.taken[0]); young > c.spared {
			t.Errorf("%+v: entries were refused with %v to spare", c, young)
		}
		for i := range b.taken[1:] {
			if b.taken[i+1]-b.taken[i] != c.every {
				t.Fatalf("%+v: entry %d after the first that was taken is missing, or out of order", c, i+1)
			}
		}
		for _, out := range b.box.TakeOutcomes(nil) {
			if out.Dead != nil && out.Dead.Codes[0] != codeTooOld {
				t.Fatalf("%+v: a dead letter has the code %d", c, out.Dead.Codes[0])
			}
		}
	}
}

func TestAnHourOfBacklogPastTheAgeLimitIsSoonSkipped(t *testing.T) {
	const limit = time.Minute
	for stated, within := range map[time.Duration]time.Duration{limit: 2 * time.Second, 0: 70 * time.Second} {
		b := newBroker(outbox.Config{Clusters: 1}, 25*time.Millisecond, 100*time.Millisecond, true)
		b.box.Answered(0, "t", outbox.Answer{Partitions: 1, MaxAge: stated}, b.now, b.now)
		b.refuses = olderThan(limit)
		b.wait(time.Hour)
		b.serve(within)
		if len(b.taken) == 0 || b.now-b.taken[0] < limit-within/10 || b.now-b.taken[len(b.taken)-1] > time.Second {
			t.Errorf("with %v stated, these were taken by %v: %v", stated, b.now, b.taken)
		}
	}
}

func olderThan(limit time.Duration) func(timestamp, arrival outbox.Time) int {
	return func(timestamp, arrival outbox.Time) int {
		if arrival-timestamp > limit {
			return codeTooOld
		}
		return 0
	}
}

func oneIn(n int) func(timestamp, _ outbox.Time) int {
	return func(timestamp, _ outbox.Time) int {
		if int(timestamp/time.Millisecond)%n == 0 {
			return codeInvalid
		}
		return 0
	}
}

func TestGoodEntriesKeepUpWithASteadyShareOfInvalidOnes(t *testing.T) {
	for _, c := range []struct {
		share int
		names bool
	}{{100, false}, {100, true}, {2, true}} {
		b := newBroker(outbox.Config{Clusters: 1}, 3*time.Millisecond, time.Millisecond, c.names)
		b.refuses = oneIn(c.share)
		b.wait(time.Second)
		b.serve(10 * time.Second)
		s := b.box.Status(b.now)
		if s.Clusters[0].Backlog > 100 || !slices.IsSorted(b.taken) || int(s.Refused[0]) > 11_000/c.share+1 {
			t.Errorf("%+v: %+v", c, s)
		}
	}
}

func TestRefusalsDoNotMakeOneClusterWaitForTheOther(t *testing.T) {
	b := newBroker(outbox.Config{Clusters: 2, MaxRefusals: 5}, time.Millisecond, time.Millisecond, true)
	b.box.SetReachable(1, false, b.now)
	b.refuses = oneIn(10)
	b.wait(0)
	b.box.Committed(b.box.NextCommit(1<<30, b.now), b.now)
	b.serve(time.Second)
	if len(b.taken) < 850 {
		t.Fatalf("%d taken: %+v", len(b.taken), b.box.Status(b.now))
	}
}

func TestABacklogThatGrowsIsToldFromOneThatShrinks(t *testing.T) {
	for every, want := range map[time.Duration]bool{time.Millisecond: true, 10 * time.Millisecond: false} {
		b := newBroker(outbox.Config{Clusters: 1}, 10*time.Millisecond, time.Millisecond, false)
		b.refuses = oneIn(1) // at two round trips each
		b.wait(2 * time.Second)
		b.every = 10 * every
		b.serve(7 * time.Second)
		if s := b.box.Status(b.now).Clusters[0]; s.Growing != want || s.Open == 0 {
			t.Errorf("an entry every %v: %+v", b.every, s)
		}
	}
}
