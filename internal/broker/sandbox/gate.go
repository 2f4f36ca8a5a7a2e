package sandbox

import (
	"errors"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/latency"
)

const (
	listenPatience = time.Second
	retryInterval  = 10 * time.Millisecond
)

// gate is the listener that the broker sees. kfake stops accepting for good at
// its first error, so the gate outlives the real listeners that come and go
// behind it. The Cluster's lock orders calls of open, shut, freeze and thaw.
type gate struct {
	port      *Port
	accepted  chan net.Conn
	closed    chan struct{}
	closeOnce sync.Once
	accepting sync.WaitGroup
	link      latency.Link

	mu       sync.Mutex
	changed  sync.Cond
	listener net.Listener // nil while shut
	conns    map[*gatedConn]struct{}
	frozen   bool
}

func newGate(port *Port) *gate {
	g := &gate{
		port:     port,
		accepted: make(chan net.Conn),
		closed:   make(chan struct{}),
		conns:    make(map[*gatedConn]struct{}),
	}
	g.changed.L = &g.mu
	return g
}

func (g *gate) Accept() (net.Conn, error) {
	select {
	case conn := <-g.accepted:
		return conn, nil
	case <-g.closed:
		return nil, net.ErrClosed
	}
}

func (g *gate) Close() error {
	g.closeOnce.Do(func() { close(g.closed) })
	return nil
}

func (g *gate) Addr() net.Addr {
	return &net.TCPAddr{IP: net.ParseIP(Host), Port: g.port.Number()}
}

func (g *gate) open() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.listener != nil {
		return nil
	}
	listener, err := listen(g.port.Addr())
	if err != nil {
		return err
	}
	g.listener = listener
	g.accepting.Go(func() { g.acceptFrom(listener) })
	return nil
}

// listen retries for a moment, because a child process that is between fork
// and exec keeps the previous listener alive after it was closed here.
func listen(addr string) (net.Listener, error) {
	deadline := time.Now().Add(listenPatience)
	for {
		listener, err := net.Listen("tcp", addr)
		if !errors.Is(err, syscall.EADDRINUSE) || time.Now().After(deadline) {
			return listener, err
		}
		time.Sleep(retryInterval)
	}
}

func (g *gate) acceptFrom(listener net.Listener) {
	for {
		raw, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(retryInterval) // Out of descriptors, most likely, which passes.
			continue
		}
		conn := &gatedConn{Conn: g.link.Wrap(raw), gate: g}
		if !g.admit(conn) {
			_ = conn.Close()
			return
		}
		select {
		case g.accepted <- conn:
		case <-g.closed:
			_ = conn.Close()
		}
	}
}

func (g *gate) admit(conn *gatedConn) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.listener == nil {
		return false
	}
	g.conns[conn] = struct{}{}
	return true
}

func (g *gate) shut() {
	g.mu.Lock()
	if g.listener != nil {
		_ = g.listener.Close()
		g.listener = nil
	}
	for conn := range g.conns {
		_ = conn.Conn.Close()
	}
	clear(g.conns)
	g.frozen = false
	g.changed.Broadcast()
	g.mu.Unlock()
	g.accepting.Wait()
}

func (g *gate) freeze() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.frozen = g.listener != nil
}

func (g *gate) thaw() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.frozen = false
	g.changed.Broadcast()
}

// pass waits out a freeze, and fails if the connection has been dropped.
func (g *gate) pass(conn *gatedConn) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for {
		if _, live := g.conns[conn]; !live {
			return net.ErrClosed
		}
		if !g.frozen {
			return nil
		}
		g.changed.Wait()
	}
}

func (g *gate) forget(conn *gatedConn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.conns, conn)
	g.changed.Broadcast()
}

// gatedConn is the broker's end of a connection.
type gatedConn struct {
	net.Conn
	gate *gate
}

// Read passes the gate after reading, since a freeze usually finds it already waiting for bytes.
func (c *gatedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if dropped := c.gate.pass(c); dropped != nil {
		return 0, dropped
	}
	return n, err
}

func (c *gatedConn) Write(p []byte) (int, error) {
	if err := c.gate.pass(c); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

func (c *gatedConn) Close() error {
	c.gate.forget(c)
	return c.Conn.Close()
}
