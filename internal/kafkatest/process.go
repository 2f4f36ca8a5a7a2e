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
)

const (
	signalTimeout = 30 * time.Second
	logTailBytes  = 8 << 10
)

// process is a child that does not outlive this program.
type process struct {
	command *exec.Cmd
	exited  chan struct{}
	// exitErr may be read once exited is closed.
	exitErr error
}

// startProcess appends the command's output to the file at logPath.
func startProcess(command *exec.Cmd, logPath string) (*process, error) {
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	command.Stdout, command.Stderr = log, log
	dieWithParent(command)

	p := &process{command: command, exited: make(chan struct{})}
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
	p, err := startProcess(command, logPath)
	if err != nil {
		return err
	}
	select {
	case <-p.exited:
		err = p.exitErr
	case <-time.After(timeout):
		err = errors.Join(fmt.Errorf("still running after %v", timeout), p.kill())
	}
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(command.Path), err, logTail(logPath))
	}
	return nil
}

func (p *process) alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) kill() error {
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

func (p *process) freeze() error {
	if err := p.command.Process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	return awaitStopped(p.command.Process.Pid)
}

func (p *process) thaw() error { return p.command.Process.Signal(syscall.SIGCONT) }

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
