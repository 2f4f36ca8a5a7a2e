package main

import (
	"errors"
	"os"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/dualkafka/dualkafka/internal/testkit/rig"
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
