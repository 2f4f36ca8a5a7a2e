package clitest

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// A ScriptCommand is a command of a testscript; neg says that it follows a "!".
type ScriptCommand = func(ts *testscript.TestScript, neg bool, args []string)

// ScriptCommands returns the commands that scripts have beside those of testscript. Every wait ends after
// rig.Patience, and whatever a script started ends with it.
//
//	clusters [TOPIC=PARTITIONS]...     start two embedded clusters, and set DUALCTL_CLUSTER_A and DUALCTL_CLUSTER_B
//	cluster ACTION a|b...              kill, restart, freeze, thaw or replace them
//	exits CODE PROGRAM [ARG]...        like exec, for an exact exit code
//	start NAME PROGRAM [ARG]...        run in the background, with stdin open, writing NAME.out and NAME.err
//	feed NAME LINE...                  write lines to its stdin
//	feedfile NAME FILE                 write a file to its stdin
//	eof NAME                           close its stdin
//	signal NAME INT|TERM|HUP|KILL      send it a signal
//	finish NAME CODE|killed            wait for its exit, and set stdout and stderr
//	[!] await PATTERN FILE             wait until a file matches, or no longer does
//	[!] poll PATTERN PROGRAM [ARG]...  run a program until its stdout matches, or no longer does, whatever its exit code
//	capture VAR PATTERN FILE           set a variable to the pattern's first group; FILE may be stdout or stderr
//	address VAR                        set a variable to a loopback address on which nothing listens
func ScriptCommands() map[string]ScriptCommand {
	return map[string]ScriptCommand{
		"clusters": plain(0, startClusters),
		"cluster":  plain(2, changeClusters),
		"exits":    plain(2, exits),
		"start":    plain(2, startJob),
		"feed":     plain(2, feedLines),
		"feedfile": plain(2, feedFile),
		"eof":      plain(1, closeInput),
		"signal":   plain(2, signalJob),
		"finish":   plain(2, finishJob),
		"capture":  plain(3, capture),
		"address":  plain(1, address),
		"await":    await,
		"poll":     poll,
	}
}

// SetUpScript prepares a script for ScriptCommands.
func SetUpScript(env *testscript.Env) error {
	env.Values[stateKey{}] = &scriptState{jobs: map[string]*job{}}
	env.Setenv("GORACE", "atexit_sleep_ms=0")
	return nil
}

type stateKey struct{}

type scriptState struct {
	clusters scriptClusters
	jobs     map[string]*job
}

func state(ts *testscript.TestScript) *scriptState { return ts.Value(stateKey{}).(*scriptState) }

// plain makes a command that cannot be negated.
func plain(leastArgs int, run func(*testscript.TestScript, []string)) ScriptCommand {
	return func(ts *testscript.TestScript, neg bool, args []string) {
		if neg || len(args) < leastArgs {
			ts.Fatalf("the command takes no \"!\", and at least %d arguments", leastArgs)
		}
		run(ts, args)
	}
}

func exits(ts *testscript.TestScript, args []string) {
	if code := execute(ts, args[1:]); strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func execute(ts *testscript.TestScript, command []string) (code int) {
	err := ts.Exec(command[0], command[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	ts.Check(err)
	return 0
}

func await(ts *testscript.TestScript, neg bool, args []string) {
	if len(args) != 2 {
		ts.Fatalf("usage: await PATTERN FILE")
	}
	untilMatch(ts, !neg, args[0], 10*time.Millisecond, func() string {
		text, _ := os.ReadFile(ts.MkAbs(args[1])) // It may not exist yet.
		return string(text)
	})
}

func poll(ts *testscript.TestScript, neg bool, args []string) {
	if len(args) < 2 {
		ts.Fatalf("usage: poll PATTERN PROGRAM [ARG]...")
	}
	untilMatch(ts, !neg, args[0], 100*time.Millisecond, func() string {
		execute(ts, args[1:])
		return ts.ReadFile("stdout")
	})
}

func untilMatch(ts *testscript.TestScript, want bool, pattern string, pause time.Duration, read func() string) {
	re := compile(ts, pattern)
	for deadline := time.Now().Add(rig.Patience); ; time.Sleep(pause) {
		if text := read(); re.MatchString(text) == want {
			return
		} else if time.Now().After(deadline) {
			ts.Fatalf("gave up waiting on %#q in:\n%s", pattern, text)
		}
	}
}

func capture(ts *testscript.TestScript, args []string) {
	match := compile(ts, args[1]).FindStringSubmatch(ts.ReadFile(args[2]))
	if len(match) < 2 {
		ts.Fatalf("no group of %#q matches in %s", args[1], args[2])
	}
	ts.Setenv(args[0], match[1])
}

func address(ts *testscript.TestScript, args []string) {
	port, err := sandbox.ReservePort(0)
	ts.Check(err)
	ts.Defer(port.Release)
	ts.Setenv(args[0], port.Addr())
}

func compile(ts *testscript.TestScript, pattern string) *regexp.Regexp {
	re, err := regexp.Compile("(?m)" + pattern)
	ts.Check(err)
	return re
}

// environment asks a child, since testscript has no way to list a script's variables.
func environment(ts *testscript.TestScript) []string {
	ts.Check(ts.Exec("sh", "-c", "env -0 >.environment"))
	defer func() { ts.Check(os.Remove(ts.MkAbs(".environment"))) }()
	return strings.Split(strings.TrimSuffix(ts.ReadFile(".environment"), "\x00"), "\x00")
}
