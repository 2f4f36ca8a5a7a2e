package main

import (
	"fmt"
	"os"
	"testing"
)

func TestReplayAfterKill9DuringAnOutage(t *testing.T) {
	s, lines := newSite(t), numbered(3000)
	s.Reading(text(lines[:1000])).Run(t, 0, "produce")
	s.killBoth()
	p, input := startOnPipe(t, s.Command, "produce", "--receipts")
	feed(t, input, lines[1000:]...)
	p.Until(func() error {
		if n := len(p.Stdout.Lines()); n < 2000 {
			return fmt.Errorf("%d receipts", n)
		}
		return nil
	})
	s.Run(t, 1, "fallback", "replay", "--drain-timeout", "100ms").Prints(`^a +0 +2,000$`).Says(`the writer goes on trying`)
	p.Prints(`"safe":\["fallback"\]`).Kill()

	s.Run(t, 1, "fallback", "replay", "--drain-timeout", "100ms").Prints(`^a +0 +2,000$`).Says(`2,000 in no cluster`)
	s.restartBoth(t)
	s.With("DUALCTL_CLUSTER_B=").Run(t, 1, "fallback", "replay").Prints(`^a +2,000 +0$`).Says(`again with -b`)
	s.Run(t, 0, "fallback", "replay", "--json").Prints(`^\{"shipped":\{"a":0,"b":2000\},"backlog":\{"a":0,"b":0\},"only_on_disk":0,`)
	s.bothHold(t, lines)

	s.killBoth()
	s.Run(t, 0, "fallback", "replay").Prints(`^b +0 +0$`)
}

func TestReplayCreatesNothing(t *testing.T) {
	s := newSite(t)
	for _, dir := range []string{".", "misspelt"} {
		s.Run(t, 2, "fallback", "replay", "--dir", dir).Says(`not a writer's directory`)
	}
	if entries, err := os.ReadDir(s.Dir); err != nil || len(entries) > 0 {
		t.Errorf("it left %v (%v)", entries, err)
	}
}
