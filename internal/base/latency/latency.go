// Package latency makes a server seem far away, by delaying what it writes.
package latency

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// maxInFlight is how many writes of one connection may be on their way. A further one waits.
const maxInFlight = 256

// A Link is the delay that some connections share. The zero value has none.
type Link struct{ delay atomic.Int64 }

// Set gives the delay of later writes.
func (l *Link) Set(delay time.Duration) { l.delay.Store(int64(delay)) }

// Wrap returns a connection whose writes arrive in order, each after the delay. They do not wait for each other, so
// five requests in flight take one delay. It allows one writer at a time, and Close drops what is still on its way.
func (l *Link) Wrap(raw net.Conn) net.Conn {
	c := &conn{Conn: raw, link: l, queue: make(chan write, maxInFlight), closed: make(chan struct{})}
	c.shut = sync.OnceValue(func() error {
		close(c.closed)
		return raw.Close()
	})
	c.delivering.Go(c.deliver)
	return c
}

type write struct {
	data []byte
	due  time.Time
}

type conn struct {
	net.Conn
	link       *Link
	queue      chan write
	inFlight   atomic.Int32
	closed     chan struct{}
	shut       func() error
	delivering sync.WaitGroup
}

func (c *conn) Write(p []byte) (int, error) {
	delay := time.Duration(c.link.delay.Load())
	if delay == 0 && c.inFlight.Load() == 0 {
		return c.Conn.Write(p)
	}
	c.inFlight.Add(1)
	select {
	case c.queue <- write{bytes.Clone(p), time.Now().Add(delay)}:
		return len(p), nil
	case <-c.closed:
		return 0, net.ErrClosed
	}
}

func (c *conn) deliver() {
	for {
		var w write
		select {
		case w = <-c.queue:
		case <-c.closed:
			return
		}
		select {
		case <-time.After(time.Until(w.due)):
		case <-c.closed:
			return
		}
		if _, err := c.Conn.Write(w.data); err != nil {
			_ = c.shut()
		}
		c.inFlight.Add(-1)
	}
}

func (c *conn) Close() error {
	defer c.delivering.Wait()
	return c.shut()
}
