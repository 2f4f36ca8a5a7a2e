package outbox_test

import (
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/outbox"
)

// inFlight appends four entries to one partition, and returns how many are then sent without an answer.
func (r *rig) inFlight() (n int) {
	for range 4 {
		r.append("t")
	}
	return r.sendAll()
}

func (r *rig) sendAll() (n int) {
	r.send(0)
	r.send(0)
	for _, send := range r.pending[0] {
		n += len(send.Entries)
	}
	return n
}

func TestAProducerThatTheBrokerMayNotKnowSendsOneEntry(t *testing.T) {
	r := newRig(outbox.Config{Clusters: 1, Strategy: outbox.Block})
	want := func(when string, got, want int) {
		t.Helper()
		if got != want {
			t.Fatalf("%s: %d entries in flight, want %d", when, got, want)
		}
	}
	r.survey(0)
	want("at first", r.inFlight(), 1)
	r.land(0)
	want("once proven", r.sendAll(), 3)
	r.land(0)
	r.tick(time.Hour)
	want("after a long pause", r.inFlight(), 1)
	r.land(0)
	want("proven again", r.sendAll(), 3)
	r.tick(time.Hour)
	want("after a long stall", r.sendAll(), 1)
}
