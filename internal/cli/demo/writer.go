package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// exitTimeout is how long a child gets to close its writer before it is killed.
const exitTimeout = 3 * closeTimeout

// A writer is one life of the child process, as its parent sees it.
type writer struct {
	cmd *exec.Cmd
	// endInput stops the traffic too, and asks the child to exit.
	endTraffic, endInput context.CancelFunc
	// expected says that the child's end is the parent's doing.
	expected atomic.Bool
	tasks    sync.WaitGroup
}

// startWriter starts a child, which gets traffic from the moment that it has opened its directory.
func (s *show) startWriter() error {
	cmd := s.opts.Child(filepath.Join(s.dir, "writer"), s.addrs[0], s.addrs[1])
	var stderr strings.Builder
	// Ctrl-C is for the parent, which ends the child in its turn.
	cmd.SysProcAttr, cmd.Stderr = &syscall.SysProcAttr{Setpgid: true}, &stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting the writer: %w", err)
	}
	wanted, endInput := context.WithCancel(context.Background())
	traffic, endTraffic := context.WithCancel(wanted)
	w := &writer{cmd: cmd, endTraffic: endTraffic, endInput: endInput}
	s.writer = w
	s.update(func(now *scene) { now.pid, now.child = cmd.Process.Pid, running })

	opened := make(chan struct{})
	w.tasks.Go(func() {
		defer func() { _ = stdin.Close() }()
		select {
		case <-opened:
			s.sendTraffic(traffic, stdin)
		case <-traffic.Done():
		}
		<-wanted.Done()
	})
	w.tasks.Go(func() {
		s.readBulletins(stdout, sync.OnceFunc(func() { close(opened) }))
		_ = cmd.Wait()
		if !w.expected.Load() { // The state says all that the error would.
			s.fail(fmt.Errorf("the writer ended by itself (%s): %s", cmd.ProcessState, strings.TrimSpace(stderr.String())))
		}
	})
	return nil
}

// sendTraffic keeps to the clock, so it makes up for a late tick.
func (s *show) sendTraffic(ctx context.Context, to io.Writer) {
	began, sent := time.Now(), 0
	var lines []byte
	every(ctx, time.Second/rate, func() {
		lines = lines[:0]
		for due := int(time.Since(began).Seconds() * rate); sent < due; sent++ {
			lines = fmt.Appendln(lines, s.tally.send())
		}
		_, _ = to.Write(lines) // It fails only if the child is gone, which the reader of its bulletins reports.
	})
}

// readBulletins reads to the end of the output, so that a receipt printed just before a kill still counts.
func (s *show) readBulletins(from io.Reader, opened func()) {
	decoder := json.NewDecoder(from)
	for {
		var news bulletin
		if decoder.Decode(&news) != nil {
			return
		}
		if news.Acknowledged != nil {
			s.tally.acknowledge(*news.Acknowledged, time.Now())
		}
		if news.Status != nil {
			s.update(func(now *scene) { now.writer = *news.Status })
			opened()
		}
	}
}

// kill ends the child with SIGKILL. It does nothing to one that has ended.
func (w *writer) kill() {
	w.expected.Store(true)
	_ = w.cmd.Process.Kill()
	w.endInput()
	w.tasks.Wait()
}

// stop lets the child close its writer.
func (w *writer) stop() {
	w.expected.Store(true)
	w.endInput()
	defer time.AfterFunc(exitTimeout, func() { _ = w.cmd.Process.Kill() }).Stop()
	w.tasks.Wait()
}
