package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/wake"
)

const (
	// maxConnections are served at once. Further ones wait in the kernel's queue.
	maxConnections  = 8
	maxRequestBytes = 128 << 10
	// transferTimeout bounds the reading of a request, and again the writing of its reply.
	transferTimeout = 5 * time.Second
	// workTimeout bounds a request's wait for the writer.
	workTimeout = 20 * time.Second
	// acceptPause follows a failure to accept, as when the process is out of file descriptors.
	acceptPause = 100 * time.Millisecond
)

// A Server answers on one directory's socket.
type Server struct {
	writer   Writer
	epoch    uint64
	path     string
	listener net.Listener

	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup
}

// Serve listens in dir. The caller holds the directory's lock, so a socket that is there already is a dead writer's.
func Serve(dir string, epoch uint64, w Writer) (*Server, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s := &Server{writer: w, epoch: epoch, path: filepath.Join(dir, SocketName)}
	if err := s.listen(dir); err != nil {
		return nil, fmt.Errorf("%s: %w", s.path, bare(err))
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.tasks.Go(s.accept)
	return s, nil
}

func (s *Server) listen(dir string) error {
	if err := os.Remove(s.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Linux gives the file its socket's mode, so there is no moment at which others could connect.
	config := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error {
		return socket.Control(func(fd uintptr) { _ = syscall.Fchmod(int(fd), 0o600) })
	}}
	err := withAddress(dir, func(path string) (err error) {
		s.listener, err = config.Listen(context.Background(), "unix", path)
		return err
	})
	if err != nil {
		return err
	}
	s.listener.(*net.UnixListener).SetUnlinkOnClose(false) // its address may be an alias that has ended
	info, err := os.Lstat(s.path)
	if err == nil && info.Mode().Perm() != 0o600 {
		err = os.Chmod(s.path, 0o600)
	}
	if err != nil {
		_ = s.listener.Close()
	}
	return err
}

// bare strips an error of the socket's address, which may be an alias.
func bare(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}

func (s *Server) accept() {
	slots := make(chan struct{}, maxConnections)
	for s.ctx.Err() == nil {
		select {
		case slots <- struct{}{}:
		case <-s.ctx.Done():
			return
		}
		conn, err := s.listener.Accept()
		if err != nil {
			<-slots
			_ = wake.Sleep(s.ctx, acceptPause) // the loop ends with the context
			continue
		}
		s.tasks.Go(func() {
			defer func() { <-slots }()
			s.serve(conn)
		})
	}
}

// serve ignores the connection's own errors: there is no one to tell.
func (s *Server) serve(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(s.ctx, func() { _ = conn.Close() })()

	var r request
	var answer reply[any]
	_ = conn.SetReadDeadline(time.Now().Add(transferTimeout))
	decoder := json.NewDecoder(io.LimitReader(conn, maxRequestBytes))
	decoder.DisallowUnknownFields() // a later tool's field may narrow what is to be deleted
	err := decoder.Decode(&r)
	if err != nil {
		err = fmt.Errorf("the writer cannot read the request: %w; %w", err, errUnknown)
	} else {
		answer.Result, err = s.handle(r)
	}
	if err != nil {
		answer = reply[any]{Failure: failureOf(err)}
	}
	_ = conn.SetWriteDeadline(time.Now().Add(transferTimeout))
	_ = json.NewEncoder(conn).Encode(answer)
}

func (s *Server) handle(r request) (any, error) {
	ctx, cancel := context.WithTimeout(s.ctx, workTimeout)
	defer cancel()
	switch {
	case r.Version != version:
	case r.Epoch != 0 && r.Epoch != s.epoch:
		return nil, ErrGone
	case r.Op == opStatus:
		return s.writer.Status(ctx)
	case r.Op == opStored:
		return s.writer.Stored(ctx)
	case r.Op == opRead:
		return s.writer.Read(ctx, r.Place)
	case r.Op == opDeadLetters:
		return s.writer.DeadLetters(ctx, r.After)
	case r.Op == opRemove:
		return s.writer.Remove(ctx, r.Removal)
	case r.Op == opAmend:
		return s.writer.Amend(ctx, r.Amendment)
	case r.Op == opAmending:
		return s.writer.Amending(ctx)
	case r.Op == opShip:
		return s.writer.Ship(ctx, r.Until)
	}
	return nil, fmt.Errorf("the writer does not know the request %q of version %d; %w", r.Op, r.Version, errUnknown)
}

// Stop cuts off every client. It does not touch the disk or wait, and may be called again.
func (s *Server) Stop() {
	s.stop()
	_ = s.listener.Close()
}

// Close stops the server, removes the socket, and waits for requests that are reading the disk. It must come before
// the directory is unlocked, or it could remove the next writer's socket.
func (s *Server) Close() {
	s.Stop()
	_ = os.Remove(s.path) // the next writer does it too
	s.tasks.Wait()
}
