package console

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	pollInterval = 50 * time.Millisecond
	// grace is how much longer a slow reader is waited for, in all, once the context has ended.
	grace = time.Second
)

// ErrStopped means that a read or a write was given up because its stream's context had ended.
var ErrStopped = errors.New("stopped by a signal")

// claim is held from finding room in a pipe until it is used, since stdout and stderr may be the same pipe.
var claim sync.Mutex

// ready reports whether a call would return at once, be it with an error. A blocked call cannot be interrupted,
// and making an inherited descriptor non-blocking would change it for the other processes that share it.
func ready(file *os.File, events int16, wait time.Duration) bool {
	result := true
	if conn, err := file.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { // If the file is closed, the call itself says so.
			n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: events}}, int(wait.Milliseconds()))
			result = n > 0 || err != nil && !errors.Is(err, unix.EINTR)
		})
	}
	return result
}

// Input returns a reader of file that fails with ErrStopped once the context has ended.
func Input(ctx context.Context, file *os.File) io.Reader { return input{ctx, file} }

type input struct {
	ctx  context.Context
	file *os.File
}

func (in input) Read(p []byte) (int, error) {
	for in.ctx.Err() == nil {
		if ready(in.file, unix.POLLIN, pollInterval) {
			return in.file.Read(p)
		}
	}
	return 0, ErrStopped
}

// Open is os.Open, but refuses a directory, and gives up with ErrStopped on a named pipe that has no writer by the
// time the context ends.
func Open(ctx context.Context, path string) (*os.File, error) {
	type result struct {
		file *os.File
		err  error
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, &os.PathError{Op: "open", Path: path, Err: syscall.EISDIR}
	}
	opened := make(chan result, 1)
	go func() { // Nothing can interrupt it, so at worst it ends with the process.
		file, err := os.Open(path)
		opened <- result{file, err}
	}()
	select {
	case r := <-opened:
		return r.file, r.err
	case <-ctx.Done():
		return nil, ErrStopped
	}
}

// An Output writes lines, unbuffered. It is safe for concurrent use.
type Output struct {
	ctx     context.Context
	file    *os.File
	regular bool

	mu      sync.Mutex
	overdue time.Duration // waited since the context ended
}

// NewOutput returns an Output that waits for its reader until shortly after the context ends.
func NewOutput(ctx context.Context, file *os.File) *Output {
	info, err := file.Stat()
	return &Output{ctx: ctx, file: file, regular: err == nil && info.Mode().IsRegular()}
}

// Write writes p. If it gives up, with ErrStopped, it does so between lines unless one is longer than atomicWrite.
func (o *Output) Write(p []byte) (written int, err error) {
	if o.regular {
		return o.file.Write(p)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for written < len(p) && err == nil {
		var n int
		if n, err = o.writeIfRoom(firstPiece(p[written:])); n == 0 && err == nil {
			err = o.awaitRoom()
		}
		written += n
	}
	return written, err
}

func firstPiece(p []byte) []byte {
	if len(p) <= atomicWrite {
		return p
	}
	if end := bytes.LastIndexByte(p[:atomicWrite], '\n'); end >= 0 {
		return p[:end+1]
	}
	return p[:atomicWrite]
}

func (o *Output) writeIfRoom(piece []byte) (int, error) {
	claim.Lock()
	defer claim.Unlock()
	if !ready(o.file, unix.POLLOUT, 0) {
		return 0, nil
	}
	return o.file.Write(piece)
}

func (o *Output) awaitRoom() error {
	if o.overdue >= grace {
		return ErrStopped
	}
	began := time.Now()
	ready(o.file, unix.POLLOUT, pollInterval)
	if o.ctx.Err() != nil {
		o.overdue += time.Since(began)
	}
	return nil
}

// Terminal returns the size of the terminal that o writes to, and false if there is none that can be redrawn.
func (o *Output) Terminal() (columns, rows int, ok bool) {
	size, ok := windowSize(o.file)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0, 0, false
	}
	if size.Col == 0 || size.Row == 0 {
		return 80, 24, true
	}
	return int(size.Col), int(size.Row), true
}

// IsTerminal reports whether file is a terminal.
func IsTerminal(file *os.File) bool {
	_, ok := windowSize(file)
	return ok
}

func windowSize(file *os.File) (size *unix.Winsize, ok bool) {
	if conn, err := file.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { // A closed file is no terminal.
			size, err = unix.IoctlGetWinsize(int(fd), unix.TIOCGWINSZ)
			ok = err == nil
		})
	}
	return size, ok
}
