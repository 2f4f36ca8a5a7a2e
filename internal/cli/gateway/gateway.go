package gateway

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/base/private"
	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/cli/gateway/ranges"
	"github.com/dualkafka/dualkafka/merge"
)

// The defaults of Options.
const (
	DefaultMaxMembers      = 100
	DefaultMemberMemory    = 64 << 20
	DefaultMaxUncommitted  = 512 << 20
	DefaultHandoverTimeout = 15 * time.Second
)

const (
	maxConnections = 1024
	tick           = 250 * time.Millisecond
	// answerTimeout is how long a stop waits for the receipts of what clients have sent.
	answerTimeout = 5 * time.Second
)

// Options configure a Gateway. Dir and Merge are required.
type Options struct {
	// Dir is the writer's.
	Dir string
	// Advertise is the address that clients are told to use. Without it, that is the one that they reached.
	Advertise Address
	// Merge is for each member and reader, which adds its group and topics. It has the clusters and the Logger.
	Merge merge.Options
	// MaxMembers limits the merge consumers, those of readers too.
	MaxMembers int
	// MaxUncommitted limits the bytes of the records that clients have not committed.
	MaxUncommitted int64
	// HandoverTimeout is how long a stop waits for clients to commit and give up their partitions.
	HandoverTimeout time.Duration
	// Opened is given each merge consumer, and the lowest number that no other has. What it returns is called at its end.
	Opened func(group string, number int, c *merge.Consumer) (closed func())
}

// Check finds what is wrong with the settings of the merge consumers, long before the first is opened.
func (o Options) Check() error {
	o.Merge.Topics = []string{"any"}
	return private.Of(new(merge.Consumer)).Check(o.Merge)
}

// A Gateway serves once.
type Gateway struct {
	opts       Options
	log        *slog.Logger
	writer     *dualwrite.Writer
	producers  producers
	catalog    catalog
	numbers    *numbers
	complaints complaints
	counts     counts

	// closing ends when no more requests are read, and life when those that were read are given up.
	closing, life context.Context
	tasks         sync.WaitGroup
	connections   atomic.Int64

	mu sync.Mutex
	// now stands still while the process does, so that a client is not blamed for the gateway's own pause.
	now      time.Duration
	stopping bool
	// consumers has the merge consumers by their numbers. It is nil for one that is being opened.
	consumers map[int]*merge.Consumer
	// closingSets counts those of them that are for readers and on their way out.
	closingSets int
	groups      map[string]*group
	pools       map[string][]*readerSet // by topic
	tickets     tickets
	streams     map[streamKey]*stream
	memory      memory
}

// New returns a gateway in front of a writer.
func New(writer *dualwrite.Writer, opts Options) (*Gateway, error) {
	numbers, err := openNumbers(opts.Dir, opts.Merge.Logger)
	if err != nil {
		return nil, err
	}
	opts.Merge.A, opts.Merge.B = withoutGroup(opts.Merge.A), withoutGroup(opts.Merge.B)
	opts.Merge.MaxBatch, opts.Merge.MaxMemory = mostDelivered, cmp.Or(opts.Merge.MaxMemory, DefaultMemberMemory)
	opts.MaxMembers, opts.MaxUncommitted = cmp.Or(opts.MaxMembers, DefaultMaxMembers), cmp.Or(opts.MaxUncommitted, DefaultMaxUncommitted)
	opts.HandoverTimeout = cmp.Or(opts.HandoverTimeout, DefaultHandoverTimeout)
	return &Gateway{
		opts: opts, log: opts.Merge.Logger, writer: writer, numbers: numbers, now: time.Nanosecond,
		consumers: map[int]*merge.Consumer{}, groups: map[string]*group{}, pools: map[string][]*readerSet{},
		tickets: tickets{byNumber: map[ranges.Number]*ticket{}}, streams: map[streamKey]*stream{},
		memory: memory{limit: int(opts.MaxUncommitted), streams: map[*stream]bool{}, starved: map[*stream]bool{}},
	}, nil
}

// Serve answers clients until the context ends. It then has the members hand their partitions over, answers what it has
// read, and closes the listener. The writer is left open.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener) {
	var stopReading, giveUp context.CancelFunc
	g.life, giveUp = context.WithCancel(context.Background())
	g.closing, stopReading = context.WithCancel(g.life)
	var clients sync.WaitGroup
	clients.Go(func() { g.accept(listener, &clients) })
	g.tasks.Go(func() { g.numbers.keepReserving(g.life) })
	g.tasks.Go(g.keepTime)

	<-ctx.Done()
	g.handOver()
	stopReading()
	_ = listener.Close() // it has nothing to flush
	wake.Within(context.Background(), answerTimeout, clients.Wait)
	giveUp()
	clients.Wait()
	g.tasks.Wait()
}

func (g *Gateway) accept(listener net.Listener, clients *sync.WaitGroup) {
	for id := uint64(1); ; id++ {
		socket, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			g.complain("cannot accept a connection", "error", err)
			_ = wake.Sleep(g.closing, tick) // the listener is closed next
		case g.connections.Load() >= maxConnections:
			g.refuse("closed a connection, since there are too many", "client", socket.RemoteAddr(), "limit", maxConnections)
			_ = socket.Close()
		default:
			g.connections.Add(1)
			clients.Go(func() {
				defer g.connections.Add(-1)
				newConn(g, socket, id).serve()
			})
		}
	}
}

func (g *Gateway) keepTime() {
	for last := time.Now(); wake.Sleep(g.life, tick) == nil; {
		g.mu.Lock()
		g.now, last = g.now+min(time.Since(last), time.Second), time.Now()
		g.reviewMembers()
		g.expireReaders()
		g.reviewMemory()
		g.mu.Unlock()
	}
}

// handOver ends every merge consumer. Clients are served meanwhile, since they have to hear of it and commit.
func (g *Gateway) handOver() {
	g.locked(func() {
		g.stopping = true
		for m := range g.members() {
			m.recallAll()
		}
		g.expireReaders()
	})
	ctx, cancel := context.WithTimeout(context.Background(), g.opts.HandoverTimeout)
	defer cancel()
	wake.Poll(ctx, 10*time.Millisecond, func() bool { return g.Status().Partitions == 0 })
	g.locked(func() {
		for m := range g.members() {
			if len(m.streams) > 0 {
				m.log.Warn("the client has not given up its partitions in time; what it has not committed will be delivered again")
			}
			m.leave()
		}
	})
}

func (g *Gateway) locked(f func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f()
}

// Ready is the writer's, until the gateway begins to stop.
func (g *Gateway) Ready() (err error) {
	g.locked(func() {
		if g.stopping {
			err = errors.New("the gateway is stopping")
		}
	})
	if err != nil {
		return err
	}
	return g.writer.Ready()
}

// withoutGroup leaves the group to each client, whatever a file that is shared with other programs says.
func withoutGroup(cfg cluster.Config) cluster.Config {
	cfg.Properties = maps.Clone(cfg.Properties)
	delete(cfg.Properties, "group.id")
	delete(cfg.Properties, "group.instance.id")
	return cfg
}

// Tune returns the options for a gateway's writer. Its clients have lingered for their batches already, and each has only a few
// requests in flight, so librdkafka's 5 ms on top would count twice.
func Tune(opts dualwrite.Options) dualwrite.Options {
	opts.A, opts.B = withDefault(opts.A, "linger.ms", 1), withDefault(opts.B, "linger.ms", 1)
	return opts
}

// withDefault sets a property that the user has not.
func withDefault(cfg cluster.Config, property string, value int64) cluster.Config {
	if !cfg.IsZero() && client.Property(cfg, property, "") == "" {
		cfg.Properties = maps.Clone(cfg.Properties)
		cfg.Properties[property] = strconv.FormatInt(value, 10)
	}
	return cfg
}
