//go:build !linux

package kafkatest

import "os/exec"

// dieWithParent has no equivalent outside Linux, where only the test's clean-up ends a child.
func dieWithParent(*exec.Cmd) {}

// awaitStopped cannot watch the child outside Linux, so a freeze there may begin a moment late.
func awaitStopped(int) error { return nil }
