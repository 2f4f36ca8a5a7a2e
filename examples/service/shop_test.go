package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/dualtest"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/merge"
)

func TestNoOrderIsLostWhileAClusterIsDown(t *testing.T) {
	t.Parallel()
	for _, outage := range []struct {
		name       string
		ofA        bool
		begin, end func(*dualtest.Cluster)
	}{
		{"a is killed", true, (*dualtest.Cluster).Kill, (*dualtest.Cluster).Restart},
		{"b is killed", false, (*dualtest.Cluster).Kill, (*dualtest.Cluster).Restart},
		{"a is frozen", true, (*dualtest.Cluster).Freeze, (*dualtest.Cluster).Thaw},
	} {
		t.Run(outage.name, func(t *testing.T) {
			s := openShop(t)
			victim := s.pair.B
			if outage.ofA {
				victim = s.pair.A
			}
			outage.begin(victim)
			s.place("alice", "bob", "carol")
			s.awaitCharges()
			s.orders.expect("GET /readyz", "", http.StatusOK)
			s.billing.expect("GET /readyz", "", http.StatusOK)

			outage.end(victim)
			s.place("alice", "bob", "carol")
			s.awaitCharges()
			if !outage.ofA { // the group follows a, and a failover counts as a rebalance
				s.expectNoRebalance()
			}
		})
	}
}

func TestAnEphemeralReplicaTrustsNoDisk(t *testing.T) {
	s := openShop(t)
	s.orders = s.start(func(ctx context.Context, cfg config, listener net.Listener) error {
		cfg.ephemeral = true
		return runOrders(ctx, cfg, listener)
	}, "orders.eu")
	s.pair.B.Kill()
	s.place("alice", "bob", "carol")
	s.awaitCharges()
	must(t, s.billing.stop())
	s.pair.A.Kill()
	await(t, func() error {
		_, err := s.orders.ask("GET /readyz", "", http.StatusServiceUnavailable)
		return err
	})

	s.pair.A.Restart()
	s.orders.cancel()
	s.pair.B.Restart()
	must(t, s.orders.wait())
	c, err := merge.Open(merge.Options{A: s.pair.B.Config(), Topics: []string{"orders.eu"}, UntilEnd: true})
	must(t, err)
	must(t, c.Run(t.Context(), func(context.Context, *merge.Batch) error { return nil }))
	if n := c.Status().Delivered; n != 4 {
		t.Errorf("the replica has stopped with %d of the 4 orders in b", n)
	}
}

func TestOrdersAreTakenWhileBothClustersAreDown(t *testing.T) {
	s := openShop(t)
	must(t, s.billing.stop())
	s.pair.A.Kill()
	s.pair.B.Kill()
	s.place("alice", "bob", "carol")
	s.orders.expect("GET /readyz", "", http.StatusOK)
	s.billing = s.launch(runBilling, "")
	s.billing.expect("GET /readyz", "", http.StatusServiceUnavailable)

	s.pair.B.Restart()
	s.awaitCharges()
}

func TestAPoisonRecordBecomesADeadLetter(t *testing.T) {
	s := openShop(t)
	careless, err := dualwrite.Open(dualwrite.Options{Dir: s.pair.Dir, A: s.pair.A.Config(), B: s.pair.B.Config()})
	must(t, err)
	to := kafka.TopicPartition{Topic: new("orders.eu"), Partition: kafka.PartitionAny}
	poison, err := careless.ProduceSync(t.Context(), &kafka.Message{TopicPartition: to, Key: []byte("alice"), Value: []byte("<order/>")})
	must(t, err)
	must(t, config{}.closeWriter(careless))
	s.bank.answer("broke", http.StatusPaymentRequired)
	s.bank.answer("guest", http.StatusGone)
	s.orders.expect("POST /orders", `{"id":"b","customer":"broke","cents":1}`, http.StatusAccepted)
	s.orders.expect("POST /orders", `{"id":"g","customer":"guest","cents":1}`, http.StatusAccepted)

	s.place("alice", "bob")
	s.awaitCharges()
	s.billing.awaitMetric("dualkafka_consumer_dead_lettered_records_total", 2)
	s.billing.awaitMetric("dualkafka_consumer_skipped_records_total", 1)
	s.expectNoRebalance()

	must(t, s.billing.stop())
	dead := s.deadLetters()
	if h := dead["alice"]; h["dead-letter-stamp"] != poison.Stamp.String() || !strings.Contains(h["dead-letter-error"], errBadOrder.Error()) {
		t.Errorf("the poison record's dead letter has the headers %q", h)
	}
	if len(dead) != 2 || dead["broke"]["dead-letter-error"] != errDeclined.Error() {
		t.Errorf("the dead letters are %q", dead)
	}
}

func TestADeadBankIsWaitedOut(t *testing.T) {
	s := openShop(t)
	s.bank.answer("alice", http.StatusServiceUnavailable)
	s.bank.answer("bob", http.StatusServiceUnavailable)
	s.place("alice", "bob", "alice", "bob")
	await(t, func() error {
		// A handler that slept for this long would have been evicted.
		if down := s.bank.refusedFor(); down < maxPoll+time.Second {
			return fmt.Errorf("billing has tried for only %v", down)
		}
		return nil
	})
	s.billing.expect("GET /readyz", "", http.StatusOK)

	s.bank.answer("alice", http.StatusOK)
	s.bank.answer("bob", http.StatusOK)
	s.awaitCharges()
	s.expectNoRebalance()
}

func TestAnUnknownErrorStopsBillingAndLosesNothing(t *testing.T) {
	s := openShop(t)
	s.bank.answer("alice", http.StatusUnauthorized)
	s.place("alice")
	err := s.billing.wait()
	if f, ok := errors.AsType[*merge.Failure](err); !ok || string(f.Record.Key) != "alice" || !strings.Contains(err.Error(), f.Record.Stamp.String()) {
		t.Fatalf("billing ended with %v", err)
	}
	s.bank.answer("alice", http.StatusOK)
	s.start(runBilling, "")
	s.awaitCharges()
}

func TestAPausedPartitionHoldsUpNoOther(t *testing.T) {
	s := openShop(t)
	s.billing.expect("PUT /paused/orders.us/0", "", http.StatusOK)
	s.billing.awaitMetric(`dualkafka_consumer_paused_partitions{topic="orders.us"}`, 1)
	s.start(runOrders, "orders.us").expect("POST /orders", `{"id":"us-1","customer":"dave","cents":1}`, http.StatusAccepted)
	s.place("alice", "bob")
	s.awaitCharges() // and none of dave's

	s.billing.expect("DELETE /paused/orders.us/0", "", http.StatusOK)
	s.placed["dave"] = []string{"us-1"}
	s.awaitCharges()
	s.expectNoRebalance()
}

func TestARolloutRepeatsNothing(t *testing.T) {
	s := openShop(t)
	old := []*replica{s.orders, s.billing}
	s.place("alice", "bob", "carol")
	s.orders, s.billing = s.start(runOrders, "orders.eu"), s.start(runBilling, "")
	s.billing.awaitMetric("dualkafka_consumer_group_members", 2)

	// A client that had no answer from the old replica asks the new one.
	again := `{"id":"again","customer":"erin","cents":1}`
	old[0].expect("POST /orders", again, http.StatusAccepted)
	s.orders.expect("POST /orders", again, http.StatusAccepted)
	s.placed["erin"] = []string{"again"}
	s.awaitCharges()

	s.place("alice", "bob", "carol", "erin")
	for _, r := range old {
		must(t, r.stop())
	}
	s.place("alice", "bob", "carol", "erin")
	s.awaitCharges()
}

func TestABadRequestIsRefused(t *testing.T) {
	s := openShop(t)
	withID := func(length int) string {
		return fmt.Sprintf(`{"id":%q,"customer":"alice","cents":1}`, strings.Repeat("7", length))
	}
	for _, body := range []string{"", "{}", withID(dualwrite.MaxIDLen + 1), withID(maxOrderBytes)} {
		s.orders.expect("POST /orders", body, http.StatusBadRequest)
	}
	s.billing.expect("PUT /paused/orders.eu/first", "", http.StatusBadRequest)
}
