// Command dualctl writes to and reads from a pair of Kafka clusters, so that a stream keeps flowing when either
// fails. Run "dualctl demo" to watch it, and "dualctl help" for the commands.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/dualkafka/dualkafka/internal/cli/console"
)

func main() { os.Exit(int(run())) }

func run() exitCode {
	// Later signals are swallowed too: a stop is bounded, and a wrapper such as "go run" or "timeout" may pass on
	// one that the process has already had.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stop()
	}
	// A closed pipe must fail the write, not end the process before it has committed or spilled.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	app := &app{stdout: console.NewOutput(ctx, os.Stdout), stderr: console.NewMessages(console.NewOutput(ctx, os.Stderr))}
	cmd, err := app.rootCommand().ExecuteContextC(ctx)
	if err == nil {
		_, err = meant(cmd)
	}
	return app.exit(cmd, err)
}

// ballast makes the collector wait until the heap has grown by its size too. At full speed a heap of a few
// megabytes would be collected hundreds of times a second. Go has no setting for a least heap; these pages are never
// touched, so they take no memory themselves.
var ballast []byte //nolint:unused // It works by being reachable.

func collectLessOften() { ballast = make([]byte, 24<<20) }
