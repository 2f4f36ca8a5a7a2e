package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/dualkafka/dualkafka/internal/rig"
)

func TestAnInterruptedDemoLeavesNothing(t *testing.T) {
	t.Parallel()
	temp := t.TempDir()
	p := dualctl(t).With("TMPDIR="+temp).Start(t, "demo").Prints(`A dies`)
	p.Signal(os.Interrupt).Exits(0).Prints(`Interrupted`)
	if entries, err := os.ReadDir(temp); err != nil || len(entries) > 0 {
		t.Errorf("it left %v (%v)", entries, err)
	}
	pid, err := strconv.Atoi(regexp.MustCompile(`writer is process (\d+)`).FindStringSubmatch(p.Stdout.String())[1])
	rig.Must(t, err)
	if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the writer is still there: %v", err)
	}
}

func TestComposeSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	path := t.TempDir()
	cmd := dualctl(t).With("PATH=" + path)
	cmd.Run(t, 2, "demo", "--compose").Says(`docker, which is not on the PATH`)

	noEngine := "#!/bin/sh\necho \"$6\" >>calls\necho 'Cannot connect to the Docker daemon' >&2\nexit 1\n"
	rig.Must(t, os.WriteFile(filepath.Join(path, "docker"), []byte(noEngine), 0o700))
	cmd.Run(t, 2, "demo", "--compose").Says(`beside docker-compose.yml`)

	rig.Must(t, os.WriteFile(filepath.Join(cmd.Dir, "docker-compose.yml"), nil, 0o600))
	cmd.Run(t, 1, "demo", "--compose").Says(`Cannot connect to the Docker daemon; it needs a running Docker engine`)
	if calls, err := os.ReadFile(filepath.Join(cmd.Dir, "calls")); string(calls) != "up\ndown\n" {
		t.Errorf("docker was asked for %q (%v), and a failed up must be taken down", calls, err)
	}
}
