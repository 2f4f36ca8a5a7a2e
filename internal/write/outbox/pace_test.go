package outbox_test

import (
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/write/outbox"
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
		r.exchange(0)
		if !r.box.Wakeups().Room {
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
	r.box.Tick(r.now)
	if !r.box.Wakeups().Room || r.flood() == 0 || !r.box.WantsDisk(r.now) {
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
	r.flood()
	if r.sendAll() != 4 {
		t.Fatalf("%d entries are in flight", r.sendAll())
	}
}

func TestAQueueThatWaitsItsTurnAmongManyStillSetsThePace(t *testing.T) {
	r := newRig(outbox.Config{Clusters: 1, MaxMemory: 1 << 20})
	r.survey(0)
	r.box.Answered(0, "t", outbox.Answer{Partitions: 100}, r.now, r.now)
	appendTo := func(partition int32) bool {
		return r.box.Append("t", outbox.Entry{Partition: partition, At: r.now, Data: make([]byte, 4)}, 0) == outbox.None
	}
	for partition := range int32(100) {
		appendTo(partition)
	}
	r.exchange(0)
	r.tick(200 * time.Millisecond)
	appendTo(99)
	r.exchange(0)
	r.deliver()
	for n := int32(0); appendTo(n % 99); n++ {
	}
	if r.box.WantsDisk(r.now) {
		t.Fatal("a flood should be held back before it needs the disk")
	}
}
