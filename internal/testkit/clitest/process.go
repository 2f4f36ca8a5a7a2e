// Package clitest runs a program as a user would, for tests of its output, its exit code and its answer to signals.
package clitest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// A Command is a program and its surroundings. It inherits the environment, apart from DUALCTL_ variables.
type Command struct {
	Path, Dir string
	Env       []string
	Stdin     io.Reader
	// Stdout, if set, gets the output instead of the Process.
	Stdout io.Writer
	// Patience bounds each wait. It is at least rig.Patience.
	Patience time.Duration
}

// With returns the Command with more variables, each NAME=value.
func (c Command) With(env ...string) Command {
	c.Env = slices.Concat(c.Env, env)
	return c
}

// Reading returns the Command with text as its input.
func (c Command) Reading(text string) Command {
	c.Stdin = strings.NewReader(text)
	return c
}

// A Process is a started Command. It is killed when the test ends.
type Process struct {
	Stdout, Stderr Transcript

	t        testing.TB
	cmd      *exec.Cmd
	patience time.Duration
	exited   chan struct{}
}

// Start starts the program.
func (c Command) Start(t testing.TB, args ...string) *Process {
	t.Helper()
	p := &Process{t: t, cmd: exec.Command(c.Path, args...), patience: max(c.Patience, rig.Patience), exited: make(chan struct{})}
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "DUALCTL_") })
	p.cmd.Env, p.cmd.Dir, p.cmd.WaitDelay = append(inherited, c.Env...), c.Dir, 5*time.Second
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = c.Stdin, &p.Stdout, &p.Stderr
	if c.Stdout != nil {
		p.cmd.Stdout = c.Stdout
	}
	rig.Must(t, p.cmd.Start())
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // Exits looks at the state.
	}()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("%q: %s\nstdout: %s\nstderr: %s", args, p.cmd.ProcessState, p.Stdout.tail(), p.Stderr.tail())
		}
	})
	return p
}

// Run runs the program, and ends the test unless it exits with the code.
func (c Command) Run(t testing.TB, code int, args ...string) *Process {
	t.Helper()
	return c.Start(t, args...).Exits(code)
}

// Exits waits for the process, and ends the test unless it exits with the code.
func (p *Process) Exits(code int) *Process {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(p.patience):
		p.t.Fatalf("%q did not exit", p.cmd.Args[1:])
	}
	if state := p.cmd.ProcessState; state.ExitCode() != code {
		p.t.Fatalf("%q: %s, want exit status %d", p.cmd.Args[1:], state, code)
	}
	return p
}

// Signal sends the process a signal.
func (p *Process) Signal(signal os.Signal) *Process {
	p.t.Helper()
	rig.Must(p.t, p.cmd.Process.Signal(signal))
	return p
}

// Kill sends SIGKILL, and waits until the process is gone and its output has been read.
func (p *Process) Kill() {
	if err := p.cmd.Process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		p.t.Error(err)
	}
	<-p.exited
}

// Prints waits until stdout matches a regular expression.
func (p *Process) Prints(pattern string) *Process {
	p.t.Helper()
	return p.await(&p.Stdout, pattern)
}

// Says waits until stderr matches a regular expression.
func (p *Process) Says(pattern string) *Process {
	p.t.Helper()
	return p.await(&p.Stderr, pattern)
}

func (p *Process) await(in *Transcript, pattern string) *Process {
	p.t.Helper()
	re := regexp.MustCompile("(?m)" + pattern)
	p.Until(func() error {
		if !re.MatchString(in.String()) {
			return fmt.Errorf("the output does not match %s", pattern)
		}
		return nil
	})
	return p
}

// Until calls check until it returns nil. It fails with the last error once the process has exited.
func (p *Process) Until(check func() error) {
	p.t.Helper()
	deadline := time.After(p.patience)
	for last := false; ; {
		err := check()
		if err == nil {
			return
		} else if last {
			p.t.Fatalf("%q: %v", p.cmd.Args[1:], err)
		}
		select {
		case <-p.exited:
			last = true
		case <-deadline:
			last = true
		case <-time.After(10 * time.Millisecond):
		}
	}
}
