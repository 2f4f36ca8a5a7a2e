package gateway

import (
	"sync"
	"sync/atomic"
	"time"
)

// Status is a snapshot.
type Status struct {
	Connections, Members, Readers int
	// Consumers counts merge consumers, which MaxConsumers limits. Partitions counts those that members have.
	Consumers, MaxConsumers, Partitions int
	// Uncommitted is in bytes. Starved counts the partitions whose delivery waits for a commit.
	Uncommitted, MaxUncommitted, Starved int
	// These count since the start. Refusals are of connections, requests and batches.
	Refusals, Retries, Evictions uint64
}

type counts struct{ refusals, retries, evictions atomic.Uint64 }

// Status may be called at any time.
func (g *Gateway) Status() Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := Status{
		Connections: int(g.connections.Load()), Consumers: len(g.consumers), MaxConsumers: g.opts.MaxMembers,
		Uncommitted: g.memory.held, MaxUncommitted: g.memory.limit, Starved: len(g.memory.starved),
		Refusals: g.counts.refusals.Load(), Retries: g.counts.retries.Load(), Evictions: g.counts.evictions.Load(),
	}
	for m := range g.members() {
		s.Members, s.Partitions = s.Members+1, s.Partitions+len(m.streams)
	}
	for set := range g.readerSets() {
		s.Readers += len(set.readers)
	}
	return s
}

// complaintInterval is the least time between two lines with one message. A client that is refused tries again at once.
const complaintInterval = 10 * time.Second

type complaints struct{ loggedAt sync.Map }

// complain logs a warning, unless one with that message was logged lately.
func (g *Gateway) complain(message string, attributes ...any) {
	if at, ok := g.complaints.loggedAt.Load(message); !ok || time.Since(at.(time.Time)) >= complaintInterval {
		g.complaints.loggedAt.Store(message, time.Now())
		g.log.Warn(message, attributes...)
	}
}

// refuse is complain for what a client is refused. The protocol has a code for that, but no room for the reason.
func (g *Gateway) refuse(message string, attributes ...any) {
	g.counts.refusals.Add(1)
	g.complain(message, attributes...)
}
