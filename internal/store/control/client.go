package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// statusTimeout outlasts connections that others have left hanging.
const statusTimeout = transferTimeout + 3*time.Second

// ErrNoListener means that no writer listens on the socket. One may still hold the directory.
var ErrNoListener = errors.New("nothing listens on its control socket")

// A Client talks to the one writer that Dial reached. It holds no connection, and is safe for concurrent use.
type Client struct {
	dir   string
	epoch uint64
}

// Dial reaches the writer that has dir open, and returns its status.
func Dial(ctx context.Context, dir string) (*Client, Status, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, Status{}, err
	}
	status, err := (&Client{dir: dir}).Status(ctx)
	if err != nil {
		return nil, Status{}, err
	}
	return &Client{dir, status.Epoch}, status, nil
}

func call[T any](ctx context.Context, c *Client, r request) (T, error) {
	r.Version, r.Epoch = version, c.epoch
	timeout := workTimeout + 2*transferTimeout
	if r.Op == opStatus {
		timeout = statusTimeout
	}
	var answer reply[T]
	err := c.exchange(ctx, timeout, func(conn net.Conn) error {
		if err := json.NewEncoder(conn).Encode(r); err != nil {
			return err
		}
		return json.NewDecoder(conn).Decode(&answer)
	})
	if err == nil && answer.Failure != nil {
		err = answer.Failure
	}
	return answer.Result, err
}

func (c *Client) exchange(ctx context.Context, timeout time.Duration, talk func(net.Conn) error) error {
	var conn net.Conn
	err := withAddress(c.dir, func(path string) (err error) {
		conn, err = (&net.Dialer{Timeout: timeout}).DialContext(ctx, "unix", path)
		return err
	})
	if err == nil {
		defer func() { _ = conn.Close() }()
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		err = cmp.Or(conn.SetDeadline(time.Now().Add(timeout)), talk(conn))
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, syscall.EAGAIN):
		err = fmt.Errorf("a writer has it open, but does not answer within %v: its process is stopped, or its disk hangs", timeout)
	case conn == nil && c.epoch == 0:
		err = fmt.Errorf("%w: %w", ErrNoListener, bare(err))
	case conn == nil, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		err = ErrGone
	}
	return fmt.Errorf("%s: %w", c.dir, err)
}

// Status implements Writer.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, request{Op: opStatus})
}

// Stored implements Writer.
func (c *Client) Stored(ctx context.Context) (outbox.Stored, error) {
	return call[outbox.Stored](ctx, c, request{Op: opStored})
}

// Read implements Writer.
func (c *Client) Read(ctx context.Context, from Place) (Page, error) {
	return call[Page](ctx, c, request{Op: opRead, Place: from})
}

// DeadLetters implements Writer.
func (c *Client) DeadLetters(ctx context.Context, after uint64) ([]outbox.DeadLetter, error) {
	return call[[]outbox.DeadLetter](ctx, c, request{Op: opDeadLetters, After: after})
}

// Remove implements Writer.
func (c *Client) Remove(ctx context.Context, r Removal) (Removed, error) {
	r.IDs = r.IDs[:min(len(r.IDs), maxIDs)]
	return call[Removed](ctx, c, request{Op: opRemove, Removal: r})
}

// Amend implements Writer.
func (c *Client) Amend(ctx context.Context, a Amendment) (outbox.Effect, error) {
	return call[outbox.Effect](ctx, c, request{Op: opAmend, Amendment: a})
}

// Amending implements Writer.
func (c *Client) Amending(ctx context.Context) (bool, error) {
	return call[bool](ctx, c, request{Op: opAmending})
}

// Ship implements Writer.
func (c *Client) Ship(ctx context.Context, until outbox.Time) (outbox.Debt, error) {
	return call[outbox.Debt](ctx, c, request{Op: opShip, Until: until})
}
