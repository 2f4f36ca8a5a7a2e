package main

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/merge"
	"github.com/dualkafka/dualkafka/metrics"
)

const (
	maxConnections = 64
	maxHeaderBytes = 16 << 10
	requestTimeout = 10 * time.Second
)

// A monitor serves /metrics and /healthz. Without --listen it has no listener, and no one asks it.
type monitor struct {
	registry *prometheus.Registry
	// health is nil until there is something to watch. Anyone who can reach the port can read its error.
	health  atomic.Pointer[func() error]
	server  http.Server
	serving sync.WaitGroup
}

// startMonitor comes before a command's work, so that a wrong address changes nothing. The monitor can be used even
// if there is an error.
func (a *app) startMonitor() (*monitor, error) {
	m := &monitor{registry: prometheus.NewRegistry()}
	if a.listen == "" {
		return m, nil
	}
	listener, err := net.Listen("tcp", a.listen)
	_, malformed := errors.AsType[*net.AddrError](err)
	_, unknown := errors.AsType[*net.DNSError](err)
	switch {
	case malformed || unknown:
		return m, usagef("--listen takes HOST:PORT, such as 127.0.0.1:9464, or :9464 for every interface: %w", errors.Unwrap(err))
	case err != nil:
		return m, fmt.Errorf("--listen: %w; give another address, or port 0 for a free one", err)
	}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", m.serveHealth)
	m.server = http.Server{Handler: mux, ReadTimeout: requestTimeout, WriteTimeout: requestTimeout, MaxHeaderBytes: maxHeaderBytes}
	m.serving.Go(func() { _ = m.server.Serve(netutil.LimitListener(listener, maxConnections)) })
	a.stderr.Printf("serving /metrics and /healthz at http://%s", listener.Addr())
	return m, nil
}

func (m *monitor) serveHealth(w http.ResponseWriter, _ *http.Request) {
	err := errors.New("starting")
	if health := m.health.Load(); health != nil {
		err = (*health)()
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintln(w, "ok")
}

func (m *monitor) watchWriter(w *dualwrite.Writer) {
	m.registry.MustRegister(metrics.Writer(w.Status))
	m.health.Store(new(w.Ready))
}

func (m *monitor) watchConsumer(c *merge.Consumer) {
	m.registry.MustRegister(metrics.Consumer(c.Status))
	m.health.Store(new(c.Ready))
}

// watchNothing is for work that another process does, and has the metrics of.
func (m *monitor) watchNothing() { m.health.Store(new(func() error { return nil })) }

// close cuts off every client.
func (m *monitor) close() {
	_ = m.server.Close()
	m.serving.Wait()
}
