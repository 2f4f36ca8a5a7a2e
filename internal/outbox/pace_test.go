package outbox_test

import (
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/outbox"
)

// flood appends to partition 0 until an entry is turned away, and returns how many were not.
func (r *rig) flood() (n int) {
	for r.append("t") {
		n++
	}
	return n
}

func pacedRig(t *testing.T) *rig {
	r := newRig(outbox.Config{Clusters: 2})
	r.survey(0)
	r.survey(1)
	r.flood()
	for r.box.Status(r.now).Memory > 0 {
		r.exchange(0)
		r.exchange(1)
		r.deliver()
	}
	if r.flood() == 0 || r.box.WantsDisk(r.now) {
		t.Fatal("a flood should be held back before it needs the disk")
	}
	return r
}

func TestAFloodWaitsForClustersThatAreAtWork(t *testing.T) {
	r := pacedRig(t)
	for range 100 {
		r.box.Wakeups()
		if r.exchange(0); !r.box.Wakeups().Room {
			t.Fatal("the flood is not woken")
		}
		r.exchange(1)
		r.deliver()
		if r.flood() == 0 || r.box.WantsDisk(r.now) {
			t.Fatal("the flood should go on, and stay off the disk")
		}
	}
}

func TestASlowClusterSetsNoPace(t *testing.T) {
	r := pacedRig(t)
	for range 10 {
		r.exchange(0)
		r.deliver()
		r.flood()
	}
	if !r.box.WantsDisk(r.now) {
		t.Fatal("what b is owed should go to disk")
	}
}

func TestClustersThatPauseSetNoPace(t *testing.T) {
	r := pacedRig(t)
	r.box.Wakeups()
	r.now += 100 * time.Millisecond
	if r.box.Tick(r.now); !r.box.Wakeups().Room || r.flood() == 0 || !r.box.WantsDisk(r.now) {
		t.Fatal("the flood should go on to disk")
	}
}

func TestABusyQueueBorrowsTheWindowsOfIdleOnes(t *testing.T) {
	r := newRig(outbox.Config{Clusters: 1, Strategy: outbox.Block})
	r.survey(0)
	for _, topic := range []string{"t", "u", "v", "w", "x", "y", "z"} {
		r.append(topic)
	}
	r.exchange(0)
	r.deliver()
	// An eighth of the memory is for flights. A seventh of that holds two entries, and half of it four.
	if r.flood(); r.sendAll() != 4 {
		t.Fatalf("%d entries are in flight", r.sendAll())
	}
}
