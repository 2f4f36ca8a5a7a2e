package main

import (
	"os"
	"strings"
	"testing"
)

func TestTheSandboxServesTheOtherCommands(t *testing.T) {
	t.Parallel()
	cmd := dualctl(t)
	box := cmd.Start(t, "sandbox").Prints(`^export DUALCTL_CLUSTER_A=127\.0\.0\.1:\d+ DUALCTL_CLUSTER_B=127\.0\.0\.1:\d+\n`)
	exports := strings.Fields(box.Stdout.String())[1:]
	cmd = cmd.With(exports...)
	cmd.Reading("hello\n").Run(t, 0, "produce", "--dir", "writer", "-t", "orders")
	sameLines(t, cmd.Run(t, 0, "consume", "-t", "orders", "--until-end").Stdout.Lines(), []string{"hello"})

	_, taken, _ := strings.Cut(exports[0], ":")
	cmd.Run(t, 1, "sandbox", "--port-b", taken).Says(`leave out --port-b`)
	box.Signal(os.Interrupt).Exits(0)
}
