package kafkatest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

const doomedParentLog = "KAFKATEST_DOOMED_PARENT_LOG"

// The test binary runs itself as a parent, which starts and freezes a child
// and is then killed. Both hold a pipe, which ends only when both are gone.
func TestFrozenChildDiesWithTheTestBinary(t *testing.T) {
	if log := os.Getenv(doomedParentLog); log != "" {
		command := exec.Command("sleep", "600")
		command.ExtraFiles = []*os.File{os.Stdout}
		child, err := StartProcess(command, log)
		must(t, err)
		must(t, child.Freeze())
		fmt.Println(command.Process.Pid)
		<-child.exited
		return
	}

	read, write, err := os.Pipe()
	must(t, err)
	defer func() { _ = read.Close() }()
	must(t, read.SetReadDeadline(time.Now().Add(20*time.Second)))
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), doomedParentLog+"="+filepath.Join(t.TempDir(), "log"))
	parent.Stdout = write
	must(t, errors.Join(parent.Start(), write.Close()))
	output := bufio.NewReader(read)
	var child int
	_, err = fmt.Fscanln(output, &child)
	must(t, err)

	must(t, parent.Process.Kill())
	wantError(t, parent.Wait(), "killed")
	if _, err := io.Copy(io.Discard, output); err != nil {
		t.Errorf("the child outlived its parent: %v", err)
		must(t, syscall.Kill(child, syscall.SIGKILL))
	}
}
