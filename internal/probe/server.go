// Package probe serves /metrics and /healthz for a command that runs long.
package probe

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"
)

const (
	maxConnections = 64
	maxHeaderBytes = 16 << 10
	requestTimeout = 10 * time.Second
)

// A Server is unhealthy until SetHealth is called.
type Server struct {
	http     http.Server
	listener net.Listener
	health   atomic.Pointer[func() error]
	serving  sync.WaitGroup
}

// Listen serves at a TCP address until Close.
func Listen(address string, metrics http.Handler) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	s := &Server{listener: listener}
	s.SetHealth(func() error { return errors.New("starting") })
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics)
	mux.HandleFunc("GET /healthz", s.serveHealth)
	s.http = http.Server{Handler: mux, ReadTimeout: requestTimeout, WriteTimeout: requestTimeout, MaxHeaderBytes: maxHeaderBytes}
	s.serving.Go(func() { _ = s.http.Serve(netutil.LimitListener(listener, maxConnections)) })
	return s, nil
}

// Addr returns the address, with the port that was picked if it was 0.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// SetHealth gives the check behind /healthz. Anyone who can reach the port can read its error.
func (s *Server) SetHealth(check func() error) { s.health.Store(&check) }

func (s *Server) serveHealth(w http.ResponseWriter, _ *http.Request) {
	if err := (*s.health.Load())(); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintln(w, "ok")
}

// Close cuts off every client.
func (s *Server) Close() {
	_ = s.http.Close()
	s.serving.Wait()
}
