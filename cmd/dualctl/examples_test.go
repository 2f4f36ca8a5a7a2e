package main

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/internal/testkit/manual"
)

var (
	invocation   = regexp.MustCompile(`(?m)(?:^|[ (/])dualctl ([^|>)&\\\n]*)`)
	comment      = regexp.MustCompile(`#.*`)
	substitution = regexp.MustCompile(`"\$\(.*?\)"`)
)

// wouldRun checks that each use of dualctl in a shell's text has only commands, flags and values that exist.
func wouldRun(t *testing.T, where, text string) {
	t.Helper()
	text = substitution.ReplaceAllString(comment.ReplaceAllString(text, ""), "word")
	for _, line := range invocation.FindAllStringSubmatch(text, -1) {
		found, args, err := new(app).rootCommand().Find(strings.Fields(line[1]))
		if err == nil {
			found.InitDefaultHelpFlag()
			err = found.ParseFlags(args)
		}
		if err == nil && found.HasAvailableSubCommands() && found.Flags().NArg() > 0 {
			err = errors.New("there is no such command")
		}
		if err != nil {
			t.Errorf("%s: \"dualctl %s\" would not run: %v", where, line[1], err)
		}
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if !cmd.Hidden && (!strings.Contains(cmd.Example, cmd.CommandPath()) || cmd.Short == "") {
			t.Errorf("%s has no example of itself, or no summary", cmd.CommandPath())
		}
		wouldRun(t, cmd.CommandPath(), cmd.Example)
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check(new(app).rootCommand())
}

func TestTheManualsCommandsExist(t *testing.T) {
	for _, page := range manual.Read(t, "../..") {
		wouldRun(t, page.Path, strings.Join(page.Commands(), "\n"))
	}
}

// The runbook has its reader put several topics in DUALCTL_TOPIC, and produce takes only one.
func TestTheRunbookProducesWithNoTopicSet(t *testing.T) {
	runbook := manual.Read(t, "../../docs/runbook.md")[0]
	steps := slices.DeleteFunc(runbook.Commands(), func(command string) bool { return !strings.Contains(command, "dualctl produce") })
	if len(steps) == 0 || slices.ContainsFunc(steps, func(step string) bool { return !strings.HasPrefix(step, "DUALCTL_TOPIC= ") }) {
		t.Errorf("its steps are %q", steps)
	}
}
