package bench

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
)

// A Kind is a way to write or read.
type Kind string

// The kinds of Trial.
const (
	// Plain is one producer, to cluster a.
	Plain Kind = "plain"
	// Pair is two producers and a counter header.
	Pair Kind = "pair"
	// Writer is package dualwrite.
	Writer Kind = "writer"
	// Refill opens a writer on the backlog of an earlier trial.
	Refill Kind = "refill"
	// Highest is two consumers and a highest-counter check.
	Highest Kind = "highest"
	// FranzPair and FranzHighest are Pair and Highest with franz-go.
	FranzPair    Kind = "franz-pair"
	FranzHighest Kind = "franz-highest"
	// Merger is package merge.
	Merger Kind = "merger"
	// Relay is package dualwrite into package merge, timed from Produce to delivery.
	Relay Kind = "relay"
	// Slow is package merge with a handler that is slow or blocked.
	Slow Kind = "slow"
	// Far is package dualwrite at ack level all.
	Far Kind = "far"
	// Member is package merge in a group, and PlainMember one consumer of cluster a. Each starts, and then idles.
	Member      Kind = "member"
	PlainMember Kind = "plain-member"
	// Handover is two members, of which one leaves.
	Handover Kind = "handover"
	// Watcher is what dualctl watch runs.
	Watcher Kind = "watcher"
	// These are franz-go through the gateway: a Writer, a Merger in a group, a Relay, and many members with nothing to do.
	GatewayWriter Kind = "gateway-writer"
	GatewayMember Kind = "gateway-member"
	GatewayRelay  Kind = "gateway-relay"
	GatewayCrowd  Kind = "gateway-crowd"
)

// A Trial is the work of one process.
type Trial struct {
	Kind                      Kind
	Topic, Dir                string
	Records, Size, Partitions int

	// Rate is the records offered each second, for a trial of latency. 0 is as many as are taken.
	Rate int
	// Down says which clusters refuse connections.
	Down    [2]bool
	Journal bool
	// Limited says in which clusters the topic has a limit on size, which one record in a hundred is above.
	Limited [2]bool
	// Streams makes a Plain or a Pair stamp its records, as that many writers would. Headless leaves out seq 1.
	Streams  int
	Headless bool
	// Run makes it stamp each pass over the partitions as a writer's next run, from the one of this number.
	Run int
	// Zstd makes it compress its records, whose values are then zeros.
	Zstd bool
	// Group makes a Merger commit. Its clock then starts at the first batch, after the joining.
	Group bool
	// Unordered switches a Merger's or a Relay's OrderWait off.
	Unordered bool
	// Lines makes a Pair read its values from that file, and a Highest print them.
	Lines string
	// Watch is how long a steady state is kept up.
	Watch time.Duration
	// Patience, if it is set, is when the trial is given up as Unfinished.
	Patience time.Duration
	// Via replaces the address of b.
	Via string
}

// A Sample is what a trial measured. The figures other than PeakBytes are for the timed part alone.
type Sample struct {
	Records   int
	Took, CPU time.Duration
	Allocs    uint64
	PeakBytes int64
	P50, P99  time.Duration
	Spilled   int
	// These are of a consumer at rest, after the timed part.
	IdleCores            float64
	Threads, Connections int
	// Unfinished says that time ran out. The figures are then of all that the process had done.
	Unfinished bool
}

// measure does the trial in this process, which is to end afterwards. It calls started once, when the clock starts.
func (t Trial) measure(ctx context.Context, clusters [2]cluster.Config, started func()) (Sample, error) {
	if t.Via != "" {
		clusters[cluster.B].Properties = maps.Clone(clusters[cluster.B].Properties)
		clusters[cluster.B].Properties["bootstrap.servers"] = t.Via
	}
	var expired <-chan time.Time
	if t.Patience > 0 {
		expired = time.After(t.Patience)
	}
	m, whole, ended := &meter{started: sync.OnceFunc(started)}, &meter{started: func() {}}, make(chan error, 1)
	whole.start()
	go func() { ended <- t.do(ctx, m, clusters) }()
	select {
	case err := <-ended:
		return m.Sample, err
	case <-expired:
		m.started()
		whole.stop(int(m.progress.Load()), nil)
		whole.Unfinished = true
		return whole.Sample, nil
	}
}

func (t Trial) do(ctx context.Context, m *meter, clusters [2]cluster.Config) error {
	switch t.Kind {
	case Plain:
		return t.writePlainly(ctx, m, clusters[:1])
	case Pair:
		return t.writePlainly(ctx, m, clusters[:])
	case Writer:
		return t.write(ctx, m, clusters)
	case Refill:
		return t.refill(ctx, m, clusters)
	case Highest:
		return t.readPlainly(ctx, m, clusters)
	case FranzPair:
		return t.writeWithFranz(ctx, m, clusters)
	case FranzHighest:
		return t.readWithFranz(ctx, m, clusters)
	case Merger:
		return t.merge(ctx, m, clusters)
	case Relay:
		return t.relay(ctx, m, clusters)
	case Slow:
		return t.readSlowly(ctx, m, clusters)
	case Far:
		return t.writeFar(ctx, m, clusters)
	case Member:
		return t.join(ctx, m, clusters)
	case PlainMember:
		return t.joinPlainly(ctx, m, clusters[cluster.A])
	case Watcher:
		return t.compare(ctx, m, clusters)
	case Handover:
		return t.handOver(ctx, m, clusters)
	case GatewayWriter:
		return t.throughGateway(ctx, m, clusters, passage.write)
	case GatewayMember:
		return t.throughGateway(ctx, m, clusters, passage.read)
	case GatewayRelay:
		return t.throughGateway(ctx, m, clusters, passage.relay)
	case GatewayCrowd:
		return t.throughGateway(ctx, m, clusters, passage.crowd)
	default:
		return fmt.Errorf("there is no trial %q", t.Kind)
	}
}

// cut puts a port that refuses connections in the place of each cluster that is down.
func (t Trial) cut(clusters [2]cluster.Config) (_ [2]cluster.Config, release func(), err error) {
	var ports []*sandbox.Port
	release = func() {
		for _, port := range ports {
			port.Release()
		}
	}
	for c := range clusters {
		if !t.Down[c] {
			continue
		}
		port, err := sandbox.ReservePort(0)
		if err != nil {
			return clusters, release, err
		}
		ports, clusters[c] = append(ports, port), cluster.At(port.Addr())
	}
	return clusters, release, nil
}
