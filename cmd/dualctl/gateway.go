package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/base/bytesize"
	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/cli/gateway"
	"github.com/dualkafka/dualkafka/internal/cli/send"
	"github.com/dualkafka/dualkafka/merge"
)

type gatewayOptions struct {
	gateway.Options
	writer dualwrite.Options
	bind   gateway.Address
	tls    gateway.TLSFiles
	drain  time.Duration
}

func (a *app) gatewayCommand() *cobra.Command {
	opts := gatewayOptions{bind: gateway.Address{Host: "127.0.0.1", Port: 9092}, Options: gateway.Options{
		Merge:      merge.Options{MaxMemory: gateway.DefaultMemberMemory},
		MaxMembers: gateway.DefaultMaxMembers, MaxUncommitted: gateway.DefaultMaxUncommitted, HandoverTimeout: gateway.DefaultHandoverTimeout,
	}}
	cmd := &cobra.Command{
		Use:   "gateway",
		Short: "Serve both clusters to any Kafka client",
		Long: `Speak Kafka's protocol at --bind, as a cluster of one broker. An application in any
language sets bootstrap.servers to that address. What it produces goes to both
clusters, or waits in --dir, and what it consumes comes from both, once and in order.

Its offsets are made up, and last only while a client has the partition: do not
store or compare them. Transactions are refused.

Whoever reaches the gateway acts with its credentials. So an address off loopback
needs --tls-cert, --tls-key and --tls-client-ca.`,
		Example: `  dualctl gateway -a kafka-a:9092 -b kafka-b:9092 --dir ./gateway
  dualctl gateway --dir ./gateway --bind 127.0.0.1:19092 --from latest --listen :9464`,
		Args: atMost(0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serveGateway(cmd.Context(), opts) },
	}
	flags := cmd.Flags()
	flags.Var(&opts.bind, "bind", "where clients connect")
	flags.Var(&opts.Advertise, "advertise", "what clients are told to connect to (default the address that they reached)")
	flags.StringVar(&opts.tls.Cert, "tls-cert", "", "PEM `file` of the gateway's certificate")
	flags.StringVar(&opts.tls.Key, "tls-key", "", "PEM `file` of its key")
	flags.StringVar(&opts.tls.ClientCA, "tls-client-ca", "", "PEM `file` of the authorities whose clients may connect")
	addWriterFlags(flags, &opts.writer, "breaker, journal, spool or block")
	addMergeFlags(flags, &opts.Merge)
	flags.Var(number{&opts.MaxMembers, 1, 10_000}, "max-members", "limit of the group members and the readers")
	flags.Var((*bytesize.Size)(&opts.Merge.MaxMemory), "member-memory", "budget of each for the records that it merges")
	flags.Var((*bytesize.Size)(&opts.MaxUncommitted), "max-uncommitted", "limit of the records that clients have yet to commit")
	flags.Var((*period)(&opts.HandoverTimeout), "handover-timeout", "how long a stop waits for clients to commit and give up their partitions")
	flags.DurationVar(&opts.drain, "drain-timeout", 10*time.Second, "how long a stop then waits for the backlog")
	return cmd
}

func (a *app) checkGateway(opts gatewayOptions) error {
	const leastMemory = 4 << 20
	var wrong problems.List
	if a.dir == "" {
		wrong.Add(errNoDir)
	}
	if opts.writer.Strategy == dualwrite.Drop {
		wrong.Addf("--strategy drop would drop parts of batches; with block, the clients' own buffers fill, and they decide")
	}
	if opts.Advertise != (gateway.Address{}) && (opts.Advertise.Host == "" || opts.Advertise.Port == 0) {
		wrong.Addf("--advertise needs a host and a port")
	}
	if opts.Merge.MaxMemory < leastMemory || opts.MaxUncommitted < leastMemory {
		wrong.Addf("--member-memory and --max-uncommitted must each be at least 4MiB")
	}
	if opts.drain < 0 {
		wrong.Addf("--drain-timeout is negative")
	}
	if err := wrong.Err(); err != nil {
		return usageError{err}
	}
	return nil
}

func (a *app) serveGateway(ctx context.Context, opts gatewayOptions) error {
	collectLessOften()
	pair, err := a.clusters()
	if err := errors.Join(err, a.checkGateway(opts)); err != nil {
		return err
	}
	opts.Dir, opts.Merge.A, opts.Merge.B, opts.Merge.Logger = a.dir, pair.A, pair.B, a.logger()
	opts.writer.Dir, opts.writer.A, opts.writer.B, opts.writer.Logger = a.dir, pair.A, pair.B, a.logger()
	opts.writer.Events.DeadLetter = a.tellDeadLetters()
	if err := opts.Check(); err != nil {
		return err
	}
	listener, err := gateway.Listen(opts.bind, opts.tls)
	if errors.Is(err, gateway.ErrSettings) {
		return usageError{err}
	} else if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	monitor, err := a.startMonitor()
	if err != nil {
		return err
	}
	defer monitor.close()
	opts.Opened = monitor.watchMember

	totals, err := send.Serve(ctx, gateway.Tune(opts.writer), opts.drain, func(ctx context.Context, w *dualwrite.Writer) error {
		g, err := gateway.New(w, opts.Options)
		if err != nil {
			return err
		}
		monitor.watchGateway(g, w)
		a.stderr.Printf("serving Kafka clients at %s", listener.Addr())
		g.Serve(ctx, listener)
		return nil
	})
	if totals == nil {
		return err
	}
	if totals.Owed() {
		a.stderr.Printf("%s", describeBacklog(a.dir, *totals))
		a.stderr.Printf("To send them, start the gateway again, or run '%s' with the same clusters.", a.command("fallback replay"))
	}
	return errors.Join(err, a.printReport(totals))
}
