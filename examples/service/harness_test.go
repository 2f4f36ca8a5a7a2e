package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualtest"
	"github.com/dualkafka/dualkafka/merge"
)

const (
	// patience bounds each wait. Only a test that fails uses it up.
	patience = 90 * time.Second
	// maxPoll is how long a handler may be stuck here. It is the shortest session that brokers allow.
	maxPoll = 6 * time.Second
)

// A shop is two clusters, a bank, and a replica of each role.
type shop struct {
	t               *testing.T
	pair            *dualtest.Pair
	bank            *fakeBank
	orders, billing *replica
	placed          map[string][]string // the ids of each customer's orders
}

// openShop returns once the first order has been charged.
func openShop(t *testing.T) *shop {
	t.Parallel()
	pair := dualtest.Start(map[string]int32{"orders.eu": 3, "orders.us": 1, deadLetters: 1})
	t.Cleanup(pair.Close)
	s := &shop{t: t, pair: pair, bank: startBank(t), placed: map[string][]string{}}
	s.orders, s.billing = s.start(runOrders, "orders.eu"), s.start(runBilling, "")
	s.place("alice")
	s.awaitCharges()
	s.billing.awaitMetric("dualkafka_consumer_rebalances_total", 1)
	return s
}

// place orders something for each customer in turn.
func (s *shop) place(customers ...string) {
	s.t.Helper()
	for _, customer := range customers {
		id := fmt.Sprint(customer, len(s.placed[customer]))
		s.orders.expect("POST /orders", fmt.Sprintf(`{"id":%q,"customer":%q,"cents":250}`, id, customer), http.StatusAccepted)
		s.placed[customer] = append(s.placed[customer], id)
	}
}

// awaitCharges waits until the bank has had each order once, and each customer's in order.
func (s *shop) awaitCharges() {
	s.t.Helper()
	await(s.t, func() error {
		s.bank.mu.Lock()
		defer s.bank.mu.Unlock()
		if !maps.EqualFunc(s.bank.charged, s.placed, slices.Equal) {
			return fmt.Errorf("placed %q, but charged %q", s.placed, s.bank.charged)
		}
		return nil
	})
}

// expectNoRebalance allows only the one in which the member joined.
func (s *shop) expectNoRebalance() {
	s.t.Helper()
	if n := s.billing.metric("dualkafka_consumer_rebalances_total"); n != 1 {
		s.t.Errorf("there have been %v rebalances", n)
	}
}

// deadLetters returns the headers of each, by its key.
func (s *shop) deadLetters() map[string]map[string]string {
	c, err := merge.Open(merge.Options{A: s.pair.A.Config(), B: s.pair.B.Config(), Topics: []string{deadLetters}, UntilEnd: true})
	must(s.t, err)
	found := map[string]map[string]string{}
	must(s.t, c.Run(s.t.Context(), func(_ context.Context, batch *merge.Batch) error {
		for _, record := range batch.Records {
			headers := map[string]string{}
			for _, h := range record.Headers {
				headers[h.Key] = string(h.Value)
			}
			found[string(record.Key)] = headers
		}
		return nil
	}))
	return found
}

// A replica is a running role. It must stop cleanly when the test ends, unless the test has taken its error.
type replica struct {
	t      *testing.T
	url    string
	cancel context.CancelFunc
	ended  chan error
}

// start returns once the replica is ready.
func (s *shop) start(run role, topic string) *replica {
	r := s.launch(run, topic)
	await(s.t, func() error {
		_, err := r.ask("GET /readyz", "", http.StatusOK)
		return err
	})
	return r
}

func (s *shop) launch(run role, topic string) *replica {
	cfg := config{a: s.pair.A.Config(), b: s.pair.B.Config(), dir: s.t.TempDir(), topic: topic, bank: s.bank.URL}
	for _, c := range []cluster.Config{cfg.a, cfg.b} {
		c.Properties["session.timeout.ms"] = int(maxPoll.Milliseconds())
		c.Properties["max.poll.interval.ms"] = int(maxPoll.Milliseconds())
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(s.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	r := &replica{s.t, "http://" + listener.Addr().String(), cancel, make(chan error, 1)}
	go func() {
		r.ended <- run(ctx, cfg, listener)
		close(r.ended)
	}()
	s.t.Cleanup(func() { must(s.t, r.stop()) })
	return r
}

func (r *replica) stop() error {
	r.cancel()
	return r.wait()
}

func (r *replica) wait() error {
	select {
	case err := <-r.ended:
		return err
	case <-time.After(patience):
		return fmt.Errorf("%s is still running", r.url)
	}
}

// ask makes a request, such as "GET /readyz". Any status but the wanted one is an error.
func (r *replica) ask(route, body string, want int) (string, error) {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.url+path, strings.NewReader(body))
	must(r.t, err)
	response, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != want {
		return "", fmt.Errorf("%s: %s, want %d: %s", route, response.Status, want, answer)
	}
	return string(answer), err
}

func (r *replica) expect(route, body string, want int) string {
	r.t.Helper()
	answer, err := r.ask(route, body, want)
	must(r.t, err)
	return answer
}

// metric returns -1 for a series that is not there.
func (r *replica) metric(series string) float64 {
	for line := range strings.Lines(r.expect("GET /metrics", "", http.StatusOK)) {
		if text, found := strings.CutPrefix(line, series+" "); found {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			must(r.t, err)
			return value
		}
	}
	return -1
}

func (r *replica) awaitMetric(series string, want float64) {
	r.t.Helper()
	await(r.t, func() error {
		if got := r.metric(series); got != want {
			return fmt.Errorf("%s is %v, want %v", series, got, want)
		}
		return nil
	})
}

// A fakeBank ignores the idempotency key, so that the tests see every repeat.
type fakeBank struct {
	*httptest.Server

	mu                        sync.Mutex
	answers                   map[string]int // by customer
	charged                   map[string][]string
	firstRefusal, lastRefusal time.Time
}

func startBank(t *testing.T) *fakeBank {
	b := &fakeBank{answers: map[string]int{}, charged: map[string][]string{}}
	b.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var o order
		if err := json.NewDecoder(r.Body).Decode(&o); err != nil {
			t.Error(err)
		}
		w.WriteHeader(b.charge(o))
	}))
	t.Cleanup(b.Close)
	return b
}

func (b *fakeBank) charge(o order) (status int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if status, set := b.answers[o.Customer]; set && status != http.StatusOK {
		b.lastRefusal = time.Now()
		if b.firstRefusal.IsZero() {
			b.firstRefusal = b.lastRefusal
		}
		return status
	}
	b.charged[o.Customer] = append(b.charged[o.Customer], o.ID)
	return http.StatusOK
}

func (b *fakeBank) answer(customer string, status int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.answers[customer] = status
}

func (b *fakeBank) refusedFor() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.lastRefusal.Sub(b.firstRefusal)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// await calls check until it returns nil.
func await(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}
