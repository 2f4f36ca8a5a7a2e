package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

const (
	asProgram = "SQLITE_EXAMPLE_MAIN"
	patience  = 90 * time.Second
)

// TestMain lets a test start its own binary as the program.
func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

// A process is the running program. It is killed when the test ends.
type process struct {
	t   *testing.T
	cmd *exec.Cmd
	log string
}

func startProgram(t *testing.T, args ...string) *process {
	p := &process{t, exec.Command(os.Args[0], args...), filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(p.log)
	must(t, err)
	defer func() { _ = log.Close() }()
	p.cmd.Env, p.cmd.Stderr = append(os.Environ(), asProgram+"=1", "GORACE=atexit_sleep_ms=0 halt_on_error=1"), log
	must(t, p.cmd.Start())
	t.Cleanup(func() {
		p.kill()
		if t.Failed() {
			t.Logf("%q said:\n%s", args, p.said())
		}
	})
	return p
}

func (p *process) said() string {
	text, err := os.ReadFile(p.log)
	must(p.t, err)
	return string(text)
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It may have ended already.
	_ = p.cmd.Wait()
}

// stop requires a clean exit at SIGTERM.
func (p *process) stop() {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(syscall.SIGTERM))
	defer time.AfterFunc(patience, func() { _ = p.cmd.Process.Kill() }).Stop()
	must(p.t, p.cmd.Wait())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// await calls check until it returns nil.
func await(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(5 * time.Millisecond)
	}
}
