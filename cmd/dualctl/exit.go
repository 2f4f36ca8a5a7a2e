package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/admin"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/cli/recordio"
	"github.com/dualkafka/dualkafka/merge"
)

type exitCode int

const (
	exitDone exitCode = iota
	exitFailed
	exitWrongInput
	exitFound
)

// A usageError is a mistake in the flags, which the command's help can mend.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// A foundError is the verdict of a check that ran to its end and found a problem.
type foundError struct{ error }

// errMalformed is wrapped by the error for input lines that were not records.
var errMalformed = errors.New("could not be read as records")

// exit reports a command's error, with what to do next, and returns the highest code that applies.
func (a *app) exit(cmd *cobra.Command, err error) exitCode {
	if err == nil {
		return exitDone
	}
	a.stderr.Progress("")
	a.stderr.Printf("dualctl: %s", a.describe(err))
	code, advice := exitFailed, ""
	_, usage := errors.AsType[usageError](err)
	_, found := errors.AsType[foundError](err)
	switch {
	case found:
		code = exitFound
	case errors.Is(err, cluster.ErrSame):
		code, advice = exitWrongInput, "Give -a and -b (or --config-a and --config-b) different clusters, or leave b out to use one."
	case usage || wrongOptions(err):
		code, advice = exitWrongInput, fmt.Sprintf("Run '%s --help' for the flags and an example.", cmd.CommandPath())
		if cmd.Name() == "help" {
			advice = "Run 'dualctl help' for the commands."
		}
	case errors.Is(err, errMalformed) || errors.Is(err, recordio.ErrEncoding):
		code = exitWrongInput
	case errors.Is(err, fallback.ErrNotFound):
		code, advice = exitWrongInput, "Give --dir the directory that 'dualctl produce' or the service wrote with."
	case errors.Is(err, fallback.ErrNoDeadLetter):
		code, advice = exitWrongInput, "'dualctl fallback dead list' shows the IDs."
	case errors.Is(err, fallback.ErrDamaged) && cmd.Name() != "salvage" && cmd.Name() != "status":
		advice = "To see what can be rescued, stop any writer and run: " + a.command("fallback salvage")
	case errors.Is(err, fallback.ErrLocked):
		advice = "That writer sends the backlog by itself. Stop it first, or give another writer a --dir of its own."
	case errors.Is(err, fallback.ErrNewerFormat) || errors.Is(err, merge.ErrNewerCheckpoint):
		advice = "Run a newer dualctl."
	case errors.Is(err, merge.ErrUnstamped):
		advice = "To read past it, run this again with --unstamped both, a, b or drop."
	case client.Code(err) == client.AuthenticationFailed || client.Code(err) == client.TLSFailed:
		advice = "Mend that cluster's properties, and try them with 'dualctl check'; -v -X debug=security shows each step of the login."
	case errors.Is(err, merge.ErrUnreachable):
		advice = "Run 'dualctl check' with the same -a, -b and --topic, or leave out --until-end to wait."
	case errors.Is(err, merge.ErrNotCommitted):
		advice = "The group's next run will print some of these records again."
	}
	if advice != "" {
		a.stderr.Printf("%s", advice)
	}
	return code
}

func wrongOptions(err error) bool {
	return errors.Is(err, dualwrite.ErrOptions) || errors.Is(err, merge.ErrOptions) || errors.Is(err, admin.ErrOptions)
}
