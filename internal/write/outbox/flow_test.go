package outbox_test

import (
	"slices"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/write/outbox"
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
	r.confirm(0)
	want("once proven", r.sendAll(), 3)
	r.confirm(0)
	r.tick(time.Hour)
	want("after a long pause", r.inFlight(), 1)
	r.confirm(0)
	want("proven again", r.sendAll(), 3)
	r.tick(time.Hour)
	want("after a long stall", r.sendAll(), 1)
}

func TestASendIsConfirmedInRunsAndOnlyInOrder(t *testing.T) {
	r := newRig(outbox.Config{Clusters: 1, Strategy: outbox.Block, MaxMemory: 1 << 20})
	r.survey(0)
	r.append("t")
	r.exchange(0)
	r.deliver()
	r.inFlight()
	ticket := r.pending[0][0].Ticket
	r.box.Confirmed(ticket, 0, 2, r.now)
	if n := r.deliver(); n != 2 {
		t.Fatalf("%d receipts for a run of 2", n)
	}
	r.box.Confirmed(ticket, 3, 1, r.now)
	r.tick(0)
	r.box.Confirmed(ticket, 2, 1, r.now)
	if receipts, again := r.deliver(), r.sendAll(); receipts != 0 || again != 1 {
		t.Fatalf("after a run that overtook another: %d receipts, and %d entries sent again", receipts, again)
	}
}

func TestASendKeepsItsEntriesWhenTheyLeaveMemory(t *testing.T) {
	r := newRig(outbox.Config{Clusters: 1})
	r.survey(0)
	r.inFlight()
	r.tick(spillAfter)
	r.sync()
	if e := r.pending[0][0].Entries[0]; r.deliver() != 4 || r.box.Status(r.now).Memory != 0 || e.Stamp.Seq != 1 {
		t.Fatalf("the Send has %+v: %+v", e, r.box.Status(r.now))
	}
}

func TestASendThatIsLoadedLeavesTheNextAlone(t *testing.T) {
	r, buf := newRig(outbox.Config{Clusters: 1}), new(outbox.SendBuffer)
	r.survey(0)
	r.append("t")
	first := r.box.NextSends(0, buf, r.now)[0]
	stored := first.Entries[0]
	buf.Reset()
	r.box.Failed(first.Ticket, 0, 1, outbox.Outage, 0, nil, r.now)
	r.tick(spillAfter)
	r.sync()
	r.append("u")
	sends := r.box.NextSends(0, buf, r.now)
	r.box.Loaded(&sends[0], []outbox.Entry{stored}, nil, r.now)
	if len(sends[0].Entries) != 1 || sends[0].Producer != outbox.Exact || sends[1].Entries[0].At != r.now {
		t.Fatalf("the sends are %+v", sends)
	}
}

func TestARefillOfManyPartitionsKeepsToTheBudget(t *testing.T) {
	const partitions, memory = 500, 64 << 20
	r := newRig(outbox.Config{Clusters: 2, MaxMemory: memory})
	stored := outbox.Stored{Meta: outbox.Meta{Clusters: 2}, Topics: map[string]outbox.StoredTopic{"wide": {Partitions: partitions, Widest: partitions}}}
	for p := range int32(partitions) {
		stored.Queues = append(stored.Queues, outbox.State{QueueID: outbox.QueueID{Topic: "wide", Partition: p}, End: 1000})
	}
	r.box = outbox.New(r.cfg, stored)
	r.survey(0)
	r.box.Answered(0, "wide", outbox.Answer{Partitions: partitions}, r.now, r.now)
	onDisk := slices.Repeat([]outbox.Entry{{Data: make([]byte, 1000)}}, 600)
	for round := range 2 { // the first only probes
		sends, bytes := r.box.NextSends(0, new(outbox.SendBuffer), r.now), 0
		for i := range sends {
			r.box.Loaded(&sends[i], onDisk, nil, r.now)
			bytes += 1000 * len(sends[i].Entries)
		}
		if len(sends) != partitions || bytes > memory/2 {
			t.Fatalf("round %d has %d sends, of %d bytes", round, len(sends), bytes)
		}
		for _, send := range sends {
			r.box.Confirmed(send.Ticket, 0, len(send.Entries), r.now)
		}
	}
}

func TestADrainWaitsForEntriesBehindOneFromTheFuture(t *testing.T) {
	r := newRig(outbox.Config{Clusters: 2})
	r.box = outbox.New(r.cfg, outbox.Stored{
		Meta: outbox.Meta{Clusters: 2}, Topics: map[string]outbox.StoredTopic{"t": {Partitions: 1, Widest: 1}},
		Queues: []outbox.State{{QueueID: outbox.QueueID{Topic: "t"}, End: 1}},
	})
	r.survey(0)
	r.survey(1)
	for r.append("t") {
		r.tick(spillAfter)
		r.sync()
		r.deliver()
		if r.box.Status(r.now).OnlyOnDisk > 200 { // more than memory holds
			break
		}
	}
	until := r.now
	r.tick(time.Millisecond)
	r.send(0)
	r.box.Loaded(&r.pending[0][0], []outbox.Entry{{At: r.now + time.Hour}}, nil, r.now) // the clock was set back
	r.confirm(0)
	if status := r.box.Status(r.now); r.box.Drained(until) || status.OnlyOnDisk != 200 {
		t.Errorf("drained: %t, with %+v", r.box.Drained(until), status)
	}
}
