package clitest

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// Pipe returns a pipe that is closed when the test ends.
func Pipe(t testing.TB) (r, w *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	rig.Must(t, err)
	t.Cleanup(func() { _, _ = r.Close(), w.Close() })
	return r, w
}

// AwaitFull waits until a pipe has no room, given the end that is written to.
func AwaitFull(t testing.TB, w *os.File) {
	t.Helper()
	rig.Await(t, func() error {
		if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(w.Fd()), Events: unix.POLLOUT}}, 0); n != 0 {
			return errors.New("the pipe still has room")
		}
		return nil
	})
}
