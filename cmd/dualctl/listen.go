package main

import (
	"errors"
	"fmt"
	"net"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/probe"
	"github.com/dualkafka/dualkafka/merge"
	"github.com/dualkafka/dualkafka/metrics"
)

// A monitor is what --listen asks for. It is nil without the flag, and then does nothing.
type monitor struct {
	server   *probe.Server
	registry *prometheus.Registry
}

// startMonitor comes before a command's work, so that a wrong address changes nothing.
func (a *app) startMonitor() (*monitor, error) {
	if a.listen == "" {
		return nil, nil
	}
	m := &monitor{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	var err error
	m.server, err = probe.Listen(a.listen, promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	_, malformed := errors.AsType[*net.AddrError](err)
	_, unknown := errors.AsType[*net.DNSError](err)
	switch {
	case malformed || unknown:
		return nil, usagef("--listen takes HOST:PORT, such as 127.0.0.1:9464, or :9464 for every interface: %w", errors.Unwrap(err))
	case err != nil:
		return nil, fmt.Errorf("--listen: %w; give another address, or port 0 for a free one", err)
	}
	a.stderr.Printf("serving /metrics and /healthz at http://%s", m.server.Addr())
	return m, nil
}

func (m *monitor) watchWriter(w *dualwrite.Writer) {
	if m != nil {
		m.registry.MustRegister(metrics.Writer(w.Status))
		m.server.SetHealth(func() error { return probe.WriterHealth(w.Status()) })
	}
}

func (m *monitor) watchConsumer(c *merge.Consumer) {
	if m != nil {
		m.registry.MustRegister(metrics.Consumer(c.Status))
		m.server.SetHealth(func() error { return probe.ConsumerHealth(c.Status()) })
	}
}

// watchNothing is for work that another process does, and has the metrics of.
func (m *monitor) watchNothing() {
	if m != nil {
		m.server.SetHealth(func() error { return nil })
	}
}

func (m *monitor) close() {
	if m != nil {
		m.server.Close()
	}
}
