package gateway

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/cli/gateway/membership"
)

const (
	// The limits of a request's bytes. The first is a broker's own.
	maxProduce, maxRequest = 100 << 20, 1 << 20
	// These limit the requests that wait for their answers. Beyond them, the connection is not read. A Produce is never
	// large, since its records are the writer's by then.
	maxPending, maxPendingLarge, largeRequest = 256, 16, 16 << 10
	// keptBuffer is the most that a connection keeps for its next request or response.
	keptBuffer = 4 << 20

	handshakeTimeout = 10 * time.Second
	idleTimeout      = 10 * time.Minute
	writeTimeout     = 30 * time.Second
	// lingerTimeout is how long a client has to read its last responses, which a close with unread requests would destroy.
	lingerTimeout = 500 * time.Millisecond
)

// A conn is a client's connection. One goroutine reads requests, and hands records to the writer. Another answers them, in
// order, which is the only order that the protocol has.
type conn struct {
	*Gateway
	id     membership.Connection
	socket net.Conn
	// ctx ends when no one is left to read an answer.
	ctx    context.Context
	hangUp context.CancelFunc

	pending chan pending
	large   chan struct{} // has a place for each that is large
	// urgent counts those that are no Fetch. A Fetch does not make them wait.
	urgent atomic.Int32
	news   wake.Signal // for the answer that is waiting

	// The gateway's mutex guards the rest.
	member   *member // that last spoke here
	fetching map[model.Partition]*stream
	// hurried ends the Fetch that is waiting.
	hurried bool
	// adrift is since when the client has been fetching from a range that no member here has had.
	adrift map[model.Partition]time.Duration
}

type pending struct {
	header
	answer answer
	large  bool
}

// An answer waits for its response. That is nil for a request that gets none. An error closes the connection.
type answer func() (kmsg.Response, error)

func newConn(g *Gateway, socket net.Conn, id uint64) *conn {
	c := &conn{
		Gateway: g, id: membership.Connection(id), socket: socket, news: wake.New(),
		pending: make(chan pending, maxPending), large: make(chan struct{}, maxPendingLarge),
		fetching: map[model.Partition]*stream{}, adrift: map[model.Partition]time.Duration{},
	}
	c.ctx, c.hangUp = context.WithCancel(g.life)
	return c
}

func (c *conn) serve() {
	defer c.hangUp()
	defer context.AfterFunc(c.life, c.drop)()
	defer context.AfterFunc(c.closing, func() {
		_ = c.socket.SetReadDeadline(time.Now()) // a failure shows in the read
		c.news.Ring()
	})()
	go func() {
		defer close(c.pending)
		c.report(guarded(c.read))
		if c.closing.Err() == nil {
			c.hangUp()
		}
	}()
	c.write()
	if half, ok := c.socket.(interface{ CloseWrite() error }); ok && c.closing.Err() != nil && half.CloseWrite() == nil {
		defer time.AfterFunc(lingerTimeout, c.drop).Stop()
		_ = c.socket.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, c.socket)
	}
	c.drop()
}

func (c *conn) drop() {
	c.hangUp()
	_ = c.socket.Close() // it may be closed already
}

// guarded keeps a fault in one request from ending the process, with every other client's.
func guarded(f func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%w: %v\n%s", errFault, fault, debug.Stack())
		}
	}()
	return f()
}

var errFault = errors.New("a fault in the gateway")

// report logs why the connection ends, unless that is the client's doing or the gateway's stop.
func (c *conn) report(err error) {
	left := errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
	switch {
	case errors.Is(err, errFault):
		c.log.Error("closed a connection", "error", err)
	case err != nil && !left && c.ctx.Err() == nil && c.closing.Err() == nil:
		c.refuse("closed a connection", "client", c.socket.RemoteAddr(), "error", err)
	}
}

func (c *conn) read() error {
	if secure, ok := c.socket.(*tls.Conn); ok {
		ctx, cancel := context.WithTimeout(c.closing, handshakeTimeout)
		defer cancel()
		if err := secure.HandshakeContext(ctx); err != nil {
			return err
		}
	}
	from := bufio.NewReader(c.socket)
	var frame bytes.Buffer
	for {
		if err := errors.Join(c.socket.SetReadDeadline(time.Now().Add(idleTimeout)), c.closing.Err()); err != nil {
			return err
		}
		if err := readFrame(from, &frame); errors.Is(err, os.ErrDeadlineExceeded) {
			return nil
		} else if err != nil {
			return err
		}
		h, answer, err := c.begin(frame.Bytes())
		if err != nil {
			return err
		}
		large := h.key != kmsg.Produce && frame.Len() > largeRequest
		if large {
			c.large <- struct{}{}
		}
		if h.key != kmsg.Fetch && c.urgent.Add(1) == 1 {
			c.news.Ring()
		}
		c.pending <- pending{h, answer, large}
		if frame.Cap() > keptBuffer {
			frame = bytes.Buffer{}
		}
	}
}

// readFrame takes memory for the bytes that arrive, and not for those that are announced.
func readFrame(from *bufio.Reader, into *bytes.Buffer) error {
	start, err := from.Peek(6)
	if err != nil {
		return err
	}
	size, limit := int64(binary.BigEndian.Uint32(start)), int64(maxRequest)
	if kmsg.Key(binary.BigEndian.Uint16(start[4:])) == kmsg.Produce {
		limit = maxProduce
	}
	if size > limit {
		return fmt.Errorf("it announces a request of %d bytes, and the limit is %d; is it a Kafka client, and with the right security.protocol?", size, limit)
	}
	_, _ = from.Discard(4) // they were peeked
	into.Reset()
	_, err = io.CopyN(into, from, size)
	return err
}

// write goes on when the client has gone, without waiting for anything: a commit may be among what it left.
func (c *conn) write() {
	var frame []byte
	for p := range c.pending {
		err := guarded(func() error {
			response, err := p.answer()
			if err != nil || response == nil || c.ctx.Err() != nil {
				return err
			}
			frame = p.appendResponse(frame[:0], response)
			_ = c.socket.SetWriteDeadline(time.Now().Add(writeTimeout)) // a failure shows in the write
			_, err = c.socket.Write(frame)
			return err
		})
		if err != nil {
			c.report(err)
			c.drop()
		}
		if p.large {
			<-c.large
		}
		if p.key != kmsg.Fetch {
			c.urgent.Add(-1)
		}
		if cap(frame) > keptBuffer {
			frame = nil
		}
	}
}

// await calls done, holding the gateway's mutex, at once and after any news. It reports false if the deadline came first.
func (c *conn) await(deadline time.Time, done func() bool) (ok bool) {
	for c.locked(func() { ok = done() }); !ok; c.locked(func() { ok = done() }) {
		if left := time.Until(deadline); left <= 0 || !c.news.Wait(c.ctx, left) {
			return false
		}
	}
	return true
}
