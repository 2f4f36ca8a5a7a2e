package clitest

import (
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// A job is a script's background process. Unlike one of testscript's own, it can be fed and read while it runs.
type job struct {
	cmd            *exec.Cmd
	stdin          *os.File
	stdout, stderr string // paths
	exited         chan struct{}
}

func startJob(ts *testscript.TestScript, args []string) {
	name, jobs := args[0], state(ts).jobs
	if jobs[name] != nil {
		ts.Fatalf("%s has not finished", name)
	}
	j := &job{cmd: exec.Command(args[1], args[2:]...), stdout: ts.MkAbs(name + ".out"), stderr: ts.MkAbs(name + ".err"), exited: make(chan struct{})}
	j.cmd.Dir, j.cmd.Env = ts.MkAbs("."), environment(ts)

	input, feed, err := os.Pipe()
	ts.Check(err)
	stdout, err := os.Create(j.stdout)
	ts.Check(err)
	stderr, err := os.Create(j.stderr)
	ts.Check(err)
	defer func() { _, _, _ = input.Close(), stdout.Close(), stderr.Close() }()
	j.stdin, j.cmd.Stdin, j.cmd.Stdout, j.cmd.Stderr = feed, input, stdout, stderr
	ts.Check(j.cmd.Start())
	go func() {
		defer close(j.exited)
		_ = j.cmd.Wait() // finishJob looks at the state.
	}()
	jobs[name] = j
	ts.Defer(func() {
		_, _ = j.cmd.Process.Kill(), j.stdin.Close()
		<-j.exited
		if said, _ := os.ReadFile(j.stderr); jobs[name] == j && len(said) > 0 {
			ts.Logf("[%s.err]\n%s", name, said)
		}
	})
}

func findJob(ts *testscript.TestScript, name string) *job {
	j := state(ts).jobs[name]
	if j == nil {
		ts.Fatalf("nothing was started as %q", name)
	}
	return j
}

func feedLines(ts *testscript.TestScript, args []string) {
	feed(ts, args[0], strings.Join(args[1:], "\n")+"\n")
}

func feedFile(ts *testscript.TestScript, args []string) { feed(ts, args[0], ts.ReadFile(args[1])) }

func feed(ts *testscript.TestScript, name, text string) {
	stdin := findJob(ts, name).stdin
	ts.Check(stdin.SetWriteDeadline(time.Now().Add(rig.Patience)))
	_, err := stdin.WriteString(text)
	ts.Check(err)
}

func closeInput(ts *testscript.TestScript, args []string) {
	ts.Check(findJob(ts, args[0]).stdin.Close())
}

var signals = map[string]syscall.Signal{"INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "HUP": syscall.SIGHUP, "KILL": syscall.SIGKILL}

func signalJob(ts *testscript.TestScript, args []string) {
	signal, ok := signals[args[1]]
	if !ok {
		ts.Fatalf("%q is not INT, TERM, HUP or KILL", args[1])
	}
	ts.Check(findJob(ts, args[0]).cmd.Process.Signal(signal))
}

func finishJob(ts *testscript.TestScript, args []string) {
	name := args[0]
	j := findJob(ts, name)
	select {
	case <-j.exited:
	case <-time.After(rig.Patience):
		ts.Fatalf("%s did not exit", name)
	}
	delete(state(ts).jobs, name)
	_, _ = io.WriteString(ts.Stdout(), ts.ReadFile(j.stdout))
	_, _ = io.WriteString(ts.Stderr(), ts.ReadFile(j.stderr))
	got := "killed"
	if j.cmd.ProcessState.Exited() {
		got = strconv.Itoa(j.cmd.ProcessState.ExitCode())
	}
	if got != args[1] {
		ts.Fatalf("%s: %s, want %s", name, j.cmd.ProcessState, args[1])
	}
}
