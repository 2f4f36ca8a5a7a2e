package kafkatest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/wake"
)

const (
	signalTimeout = 30 * time.Second
	logTailBytes  = 8 << 10
)

// A Process is a child that does not outlive this program.
type Process struct {
	command *exec.Cmd
	logPath string
	exited  chan struct{}
	// exitErr may be read once exited is closed.
	exitErr error
}

// StartProcess appends the command's output to the file at logPath.
func StartProcess(command *exec.Cmd, logPath string) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	command.Stdout, command.Stderr = log, log
	dieWithParent(command)

	p := &Process{command: command, logPath: logPath, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// To the kernel the parent is the thread that forked, so that thread must last as long as the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := command.Start()
		started <- err
		if err == nil {
			p.exitErr = command.Wait()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// runProcess runs the command to its end. A failure carries the tail of its output.
func runProcess(command *exec.Cmd, logPath string, timeout time.Duration) error {
	p, err := StartProcess(command, logPath)
	if err != nil {
		return err
	}
	if err := p.Wait(timeout); err != nil {
		err = errors.Join(err, p.Kill())
		return fmt.Errorf("%s: %w\n%s", filepath.Base(command.Path), err, logTail(logPath))
	}
	return nil
}

// Alive reports whether the process has yet to exit.
func (p *Process) Alive() bool { return !wake.Closed(p.exited) }

// Signal sends the process a signal.
func (p *Process) Signal(signal os.Signal) error { return p.command.Process.Signal(signal) }

// Wait returns nil once the process has exited with status 0. One that takes longer than timeout is left running.
func (p *Process) Wait(timeout time.Duration) error {
	select {
	case <-p.exited:
		return p.exitErr
	case <-time.After(timeout):
		return fmt.Errorf("still running after %v", timeout)
	}
}

// Kill sends SIGKILL, and waits until the process is gone.
func (p *Process) Kill() error {
	if err := p.command.Process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	select {
	case <-p.exited:
		return nil
	case <-time.After(signalTimeout):
		return fmt.Errorf("process %d is still there %v after SIGKILL", p.command.Process.Pid, signalTimeout)
	}
}

// Freeze sends SIGSTOP, and waits until it has taken effect.
func (p *Process) Freeze() error {
	if err := p.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	return awaitStopped(p.command.Process.Pid)
}

// Thaw ends a freeze.
func (p *Process) Thaw() error { return p.Signal(syscall.SIGCONT) }

// LogTail returns the end of the process's output.
func (p *Process) LogTail() string { return logTail(p.logPath) }

// logTail returns the last whole lines of a log, or why it cannot.
func logTail(path string) string {
	log, err := os.Open(path)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = log.Close() }()
	_, tooShort := log.Seek(-logTailBytes, io.SeekEnd)
	tail, err := io.ReadAll(io.LimitReader(log, logTailBytes))
	if err != nil {
		return err.Error()
	}
	if tooShort == nil {
		tail = tail[bytes.IndexByte(tail, '\n')+1:]
	}
	return string(tail)
}
