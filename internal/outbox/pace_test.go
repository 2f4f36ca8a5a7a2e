package outbox_test

import (
	"encoding/binary"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/outbox"
)

// flood appends to partition 0 until an entry is turned away, and returns how many were not.
func (w *world) flood() (n int) {
	for ; ; n++ {
		number := len(w.records)
		if !w.box.Append("t", outbox.Entry{At: w.now, Data: binary.BigEndian.AppendUint32(nil, uint32(number))}, outbox.Token(number)) {
			return n
		}
		w.records = append(w.records, &sample{epoch: w.epoch})
	}
}

func (w *world) exchange(c int) {
	for w.send(c); len(w.brokers[c].pending) > 0; {
		w.land(c, false)
	}
	w.deliver()
}

func pacedWorld(t *testing.T) *world {
	w := newWorld(0, outbox.Config{Clusters: 2})
	w.survey(0)
	w.survey(1)
	w.flood()
	for w.box.Status(w.now).Memory > 0 {
		w.exchange(0)
		w.exchange(1)
	}
	if w.flood() == 0 || w.box.WantsDisk(w.now) {
		t.Fatal("a flood should be held back before it needs the disk")
	}
	return w
}

func TestAFloodWaitsForClustersThatAreAtWork(t *testing.T) {
	w := pacedWorld(t)
	for range 100 {
		w.box.Wakeups()
		w.send(0)
		for _, send := range w.brokers[0].pending {
			for i := range send.Tickets {
				w.log(0, send.Queue, send.Entries[i])
				w.box.Confirmed(&send.Tickets[i], w.now)
			}
		}
		if w.brokers[0].pending = nil; !w.box.Wakeups().Room {
			t.Fatal("the flood is not woken")
		}
		for _, outcome := range w.box.TakeOutcomes(nil) {
			w.records[outcome.Token].settled = true
			w.box.Release(1)
		}
		w.exchange(1)
		if w.flood() == 0 || w.box.WantsDisk(w.now) {
			t.Fatal("the flood should go on, and stay off the disk")
		}
	}
}

func TestASlowClusterSetsNoPace(t *testing.T) {
	w := pacedWorld(t)
	for range 10 {
		w.exchange(0)
		w.flood()
	}
	if !w.box.WantsDisk(w.now) {
		t.Fatal("what b is owed should go to disk")
	}
}

func TestClustersThatPauseSetNoPace(t *testing.T) {
	w := pacedWorld(t)
	w.box.Wakeups()
	w.now += 100 * time.Millisecond
	if w.box.Tick(w.now); !w.box.Wakeups().Room || w.flood() == 0 || !w.box.WantsDisk(w.now) {
		t.Fatal("the flood should go on to disk")
	}
}

func TestABusyQueueBorrowsTheWindowsOfIdleOnes(t *testing.T) {
	w := newWorld(0, outbox.Config{Clusters: 1, Strategy: outbox.Block})
	w.survey(0)
	for _, topic := range []string{"t", "u", "v", "w", "x", "y", "z"} {
		w.records = append(w.records, &sample{})
		w.box.Append(topic, outbox.Entry{At: w.now, Data: []byte{0, 0, 0, byte(len(w.records) - 1)}}, outbox.Token(len(w.records)-1))
	}
	w.exchange(0)
	// An eighth of the memory is for flights. A seventh of that holds two entries, and half of it four.
	if w.flood(); w.sendAll() != 4 {
		t.Fatalf("%d entries are in flight", w.sendAll())
	}
}
