// Package proxy is a TCP link that a test can break, to part one client from a server that others still reach.
package proxy

import (
	"errors"
	"net"
	"sync"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/latency"
)

const (
	dialTimeout = 5 * time.Second
	acceptRetry = 10 * time.Millisecond
	bufferSize  = 32 << 10
)

type state int

const (
	whole state = iota
	stalled
	cut
)

// A Proxy passes connections on to one server. Its methods are safe from several goroutines.
type Proxy struct {
	listener net.Listener
	server   string
	tasks    sync.WaitGroup
	link     latency.Link

	mu      sync.Mutex
	changed sync.Cond
	state   state
	closed  bool
	conns   map[net.Conn]bool
}

// Start listens on addr. The server need not be running.
func Start(addr, server string) (*Proxy, error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, server: server, conns: map[net.Conn]bool{}}
	p.changed.L = &p.mu
	p.tasks.Go(p.accept)
	return p, nil
}

// Addr returns the address that clients connect to.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Cut closes every connection, and each new one at once: both ends learn that the link is down.
func (p *Proxy) Cut() { p.set(cut) }

// Stall passes nothing on, not even a close, as a network that drops packets does. What was sent meanwhile arrives
// after Heal.
func (p *Proxy) Stall() { p.set(stalled) }

// Heal ends a Cut or a Stall.
func (p *Proxy) Heal() { p.set(whole) }

// Delay makes each later answer of the server take that much longer.
func (p *Proxy) Delay(roundTrip time.Duration) { p.link.Set(roundTrip) }

// Close cuts the link for good.
func (p *Proxy) Close() {
	_ = p.listener.Close() // It fails only the second time.
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.Cut()
	p.tasks.Wait()
}

func (p *Proxy) set(s state) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state = s
	if s == cut {
		for conn := range p.conns {
			_ = conn.Close()
		}
		clear(p.conns)
	}
	p.changed.Broadcast()
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(acceptRetry) // Out of descriptors, most likely, which passes.
		default:
			p.tasks.Go(func() { p.serve(p.link.Wrap(client)) })
		}
	}
}

func (p *Proxy) serve(client net.Conn) {
	defer p.drop(client)
	if !p.admit(client) || !p.pass(client) {
		return
	}
	server, err := net.DialTimeout("tcp", p.server, dialTimeout)
	if err != nil {
		return
	}
	defer p.drop(server)
	if p.admit(server) {
		p.tasks.Go(func() { p.copy(client, server) })
		p.copy(server, client)
	}
}

func (p *Proxy) copy(to, from net.Conn) {
	defer p.drop(to)
	buffer := make([]byte, bufferSize)
	for {
		n, readErr := from.Read(buffer)
		if !p.pass(to) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}

func (p *Proxy) admit(conn net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conns[conn] = true
	return p.state != cut && !p.closed
}

// pass waits out a stall, and reports whether the connection is still open.
func (p *Proxy) pass(conn net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.state == stalled && p.conns[conn] {
		p.changed.Wait()
	}
	return p.conns[conn]
}

func (p *Proxy) drop(conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = conn.Close()
	delete(p.conns, conn)
	p.changed.Broadcast()
}
