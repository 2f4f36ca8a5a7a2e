package outbox_test

import (
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/outbox"
)

// inFlight appends four entries to one partition, and returns how many are then sent without an answer.
func (w *world) inFlight() (n int) {
	for range 4 {
		w.records = append(w.records, &sample{})
		w.box.Append("t", outbox.Entry{At: w.now, Data: []byte{0, 0, 0, byte(len(w.records) - 1)}}, outbox.Token(len(w.records)-1))
	}
	return w.sendAll()
}

func (w *world) sendAll() (n int) {
	w.send(0)
	w.send(0)
	for _, send := range w.brokers[0].pending {
		n += len(send.Entries)
	}
	return n
}

func TestAProducerThatTheBrokerMayNotKnowSendsOneEntry(t *testing.T) {
	w := newWorld(0, outbox.Config{Clusters: 1, Strategy: outbox.Block})
	want := func(when string, got, want int) {
		t.Helper()
		if got != want {
			t.Fatalf("%s: %d entries in flight, want %d", when, got, want)
		}
	}
	w.survey(0)
	want("at first", w.inFlight(), 1)
	w.land(0, false)
	want("once proven", w.sendAll(), 3)
	w.land(0, false)
	w.tick(time.Hour)
	want("after a long pause", w.inFlight(), 1)
	w.land(0, false)
	want("proven again", w.sendAll(), 3)
	w.tick(time.Hour)
	want("after a long stall", w.sendAll(), 1)
}
