package outbox_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// The counts that stand for a cluster that is silent, and for one that has no such topic.
const (
	silent  = -1
	missing = 0
)

// A router has a topic that it knows with six partitions, and notes the count by which it last routed.
type router struct {
	*rig
	count int32
}

func newRouter() *router {
	r := &router{}
	r.rig = newRig(outbox.Config{Clusters: 2, Route: func(_ string, _ []byte, count int32, _ outbox.Time) int32 {
		r.count = count
		return count - 1
	}})
	r.box = outbox.New(r.cfg, outbox.Stored{
		Meta:   outbox.Meta{Clusters: 2},
		Topics: map[string]outbox.StoredTopic{"known": {Partitions: 6, Widest: 6, IDs: [2]string{"old", "old"}}},
	})
	r.survey(0)
	r.survey(1)
	return r
}

func (r *router) produce(topic string) outbox.Rejection {
	return r.box.Append(topic, outbox.Entry{Partition: outbox.AnyPartition, At: r.now, Data: []byte{0}}, 0)
}

func (r *router) hear(topic, id string, counts ...int32) {
	for c, count := range counts {
		switch count {
		case silent:
		case missing:
			r.box.Answered(c, topic, outbox.Answer{Err: errors.New("missing"), Missing: true}, r.now, r.now)
		default:
			r.box.Answered(c, topic, outbox.Answer{Partitions: count, ID: id}, r.now, r.now)
		}
	}
}

func TestTheCountChangesOnlyOnTheWordOfEveryCluster(t *testing.T) {
	for _, c := range []struct{ a, b, want int32 }{
		{8, 8, 8}, {8, 12, 8}, {8, 6, 6}, {8, 2, 6}, {6, 2, 6}, {2, 2, 2}, {4, 2, 2},
		{8, silent, 6}, {2, silent, 6}, {2, missing, 6}, {silent, silent, 6}, {missing, missing, 6},
	} {
		r := newRouter()
		r.produce("known")
		if r.count != 0 {
			t.Fatal("it routes before it has asked")
		}
		r.hear("known", "new", c.a, c.b)
		r.tick(spillAfter)
		if r.count != c.want {
			t.Errorf("a has %d and b %d: routed by %d, want %d", c.a, c.b, r.count, c.want)
		}
	}
}

func TestABrokerThatLagsDoesNotLowerTheCount(t *testing.T) {
	r := newRouter()
	r.produce("known")
	r.hear("known", "old", 8, 8)
	r.hear("known", "old", 6, 6)
	r.produce("known")
	if r.count != 8 {
		t.Fatalf("at once: routed by %d", r.count)
	}
	r.tick(5 * time.Second)
	r.hear("known", "old", 6, 6)
	r.produce("known")
	if r.count != 6 {
		t.Fatalf("when it stays so: routed by %d", r.count)
	}
}

func TestADeletedTopicsCopiesNoLongerCount(t *testing.T) {
	r := newRouter()
	r.produce("known")
	r.hear("known", "old", 6, 6)
	r.exchange(0)
	r.tick(spillAfter)
	r.sync()
	for _, want := range []uint64{0, 1} {
		r.hear("known", "", missing)
		if r.box.Status(r.now).OnlyOnDisk != want {
			t.Fatalf("want %d only on disk: %+v", want, r.box.Status(r.now))
		}
		r.tick(5 * time.Second)
	}
}

func TestAnUnknownTopicStaysOffTheDiskAndCrowdsOutNoOther(t *testing.T) {
	r := newRouter()
	accepted := 0
	for ; r.produce("ordres") == outbox.None; accepted++ {
	}
	if r.produce("ordres") != outbox.Wait || r.produce("known") != outbox.None {
		t.Fatalf("the flood should wait, and leave room: %+v", r.box.Status(r.now))
	}
	r.hear("known", "old", 6, 6)
	r.exchange(0)
	r.exchange(1)
	r.deliver()
	for waited := time.Duration(0); waited < 5*time.Second; waited += 250 * time.Millisecond {
		r.hear("ordres", "", missing, missing)
		if r.box.WantsDisk(r.now) || r.deliver() > 0 {
			t.Fatalf("after %v: %+v", waited, r.box.Status(r.now))
		}
		r.tick(250 * time.Millisecond)
	}
	r.hear("ordres", "", missing, missing)
	if r.deliver() != accepted || r.box.Status(r.now).Memory != 0 {
		t.Fatalf("after the grace: %+v", r.box.Status(r.now))
	}
	// From now on a flood is turned away at once.
	for r.produce("ordres") == outbox.None {
	}
	r.tick(time.Millisecond)
	if r.deliver() != accepted {
		t.Fatalf("under pressure: %+v", r.box.Status(r.now))
	}
	r.tick(2 * time.Minute)
	if questions := r.box.Questions(0, r.now); slices.ContainsFunc(questions, func(q outbox.Question) bool { return q.Topic == "ordres" }) {
		t.Fatalf("it is never forgotten: %+v", questions)
	}
}

func TestAReceiptThatWaitsForAClusterGetsItsErrorAlsoFromTheDisk(t *testing.T) {
	r := newRouter()
	r.cfg.Ack = outbox.AckCluster
	r.box = outbox.New(r.cfg, outbox.Stored{})
	r.produce("ordres")
	r.tick(spillAfter)
	r.sync()
	for range 2 {
		r.hear("ordres", "", missing, missing)
		r.tick(5 * time.Second)
	}
	if out := r.box.TakeOutcomes(nil); len(out) != 1 || out[0].Rejected != outbox.NoTopic || !r.box.Drained(r.now) {
		t.Fatalf("%+v", out)
	}
}

func TestADrainWaitsForEntriesThatChangeTheirQueue(t *testing.T) {
	for name, change := range map[string]func(*router){
		"an operator moves them": func(r *router) {
			if _, err := r.box.Amend(outbox.Amendment{Action: outbox.Move, Topic: "known", To: "t"}, r.now); err != nil {
				t.Fatal(err)
			}
		},
		"their partition goes": func(r *router) { r.hear("known", "new", 2, 2) },
	} {
		r := newRouter()
		r.produce("known")
		r.hear("known", "old", 6, 6)
		until := r.now
		r.tick(time.Millisecond)
		change(r)
		for range 3 {
			r.tick(time.Millisecond)
			if r.box.Drained(until) || r.box.Debt(until).Owed != [2]uint64{1, 1} {
				t.Errorf("%s, and are no longer waited for: %+v", name, r.box.Debt(until))
			}
			if r.box.WantsDisk(r.now) {
				r.sync()
			}
		}
	}
}

func TestANewTopicThatEitherClusterCompactsIsRefused(t *testing.T) {
	r := newRouter()
	r.produce("table")
	r.hear("table", "id", 1)
	r.box.Answered(1, "table", outbox.Answer{Partitions: 1, Compacted: errors.New("compacted")}, r.now, r.now)
	if out := r.box.TakeOutcomes(nil); len(out) != 1 || out[0].Rejected != outbox.Compacted || r.produce("table") != outbox.Compacted {
		t.Fatalf("%+v", out)
	}
}

func TestAWriterAsksAboutTheTopicsThatItKnowsAsItOpens(t *testing.T) {
	r := newRouter()
	r.box.AskKnownTopics(r.now)
	asked := func() bool {
		return slices.ContainsFunc(r.box.Questions(1, r.now), func(q outbox.Question) bool { return q.Topic == "known" && !q.Owed })
	}
	if !asked() {
		t.Fatal("it does not ask")
	}
	r.hear("known", "old", 8, 8)
	r.sync()

	// What it heard of a topic that stays unused is not kept up to date, and so not relied on.
	r.tick(time.Hour)
	r.produce("known")
	if r.count != 0 {
		t.Fatalf("routed by %d without asking again", r.count)
	}
}
