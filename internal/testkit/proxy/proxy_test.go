package proxy_test

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/proxy"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// glance is how long a test looks for bytes that must never come.
const glance = 100 * time.Millisecond

func start(t *testing.T) (*proxy.Proxy, net.Listener) {
	server, err := net.Listen("tcp", sandbox.Host+":0")
	rig.Must(t, err)
	t.Cleanup(func() { _ = server.Close() })
	p, err := proxy.Start(sandbox.Host+":0", server.Addr().String())
	rig.Must(t, err)
	t.Cleanup(p.Close)
	return p, server
}

func dial(t *testing.T, p *proxy.Proxy) net.Conn {
	conn, err := net.Dial("tcp", p.Addr())
	rig.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func connect(t *testing.T, p *proxy.Proxy, server net.Listener) (near, far net.Conn) {
	near = dial(t, p)
	far, err := server.Accept()
	rig.Must(t, err)
	t.Cleanup(func() { _ = far.Close() })
	for _, ends := range [][2]net.Conn{{near, far}, {far, near}} {
		send(t, ends[0])
		expect(t, ends[1], rig.Patience, nil)
	}
	return near, far
}

func send(t *testing.T, conn net.Conn) {
	_, err := conn.Write([]byte{1})
	rig.Must(t, err)
}

func expect(t *testing.T, conn net.Conn, wait time.Duration, want error) {
	t.Helper()
	rig.Must(t, conn.SetReadDeadline(time.Now().Add(wait)))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, want) {
		t.Fatalf("the read ended with %v, want %v", err, want)
	}
}

func TestACutClosesOldAndNewConnections(t *testing.T) {
	p, server := start(t)
	near, far := connect(t, p, server)
	p.Cut()
	for _, conn := range []net.Conn{near, far, dial(t, p)} {
		expect(t, conn, rig.Patience, io.EOF)
	}
	p.Heal()
	connect(t, p, server)
}

func TestAStallHoldsBytesAndClosesBack(t *testing.T) {
	p, server := start(t)
	near, far := connect(t, p, server)
	p.Stall()
	send(t, near)
	rig.Must(t, near.Close())
	expect(t, far, glance, os.ErrDeadlineExceeded)
	p.Heal()
	expect(t, far, rig.Patience, nil)
	expect(t, far, rig.Patience, io.EOF)
}

func TestCloseEndsAStall(t *testing.T) {
	p, server := start(t)
	near, far := connect(t, p, server)
	p.Stall()
	send(t, near)
	expect(t, far, glance, os.ErrDeadlineExceeded)
	p.Close()
	expect(t, far, rig.Patience, io.EOF)
}
