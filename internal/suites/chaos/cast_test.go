package chaos

import (
	"time"

	"github.com/dualkafka/dualkafka/dualwrite"
)

const (
	topic      = "payments"
	group      = "ledger"
	partitions = 6
	// session is the least that brokers allow.
	session    = 6 * time.Second
	gapTimeout = 5 * time.Second
	spillAfter = time.Second
	// drainInterval is how often a writer that spools ships what it has set aside.
	drainInterval = 3 * time.Second
)

// A role is played by one process after another. A writer's processes share a directory.
type role struct {
	name string
	// immortal roles are frozen and cut off like the rest, but have one process for the whole run.
	immortal bool

	member, static bool
	// gateway says that it is franz-go, with a gateway in its process.
	gateway bool

	strategy  dualwrite.Strategy
	ack       dualwrite.Ack
	maxMemory int64
}

// little is so little memory that a long outage has to be replayed from the disk.
const little = 256 << 10

var cast = []role{
	{name: "steady-writer", immortal: true, maxMemory: little},
	{name: "breaker-first", maxMemory: little},
	{name: "journal-all", strategy: dualwrite.Journal, ack: dualwrite.AckAll, maxMemory: little},
	{name: "block-cluster", strategy: dualwrite.Block, ack: dualwrite.AckCluster},
	{name: "spool-first", strategy: dualwrite.Spool, maxMemory: little},
	{name: "steady-member", member: true, immortal: true},
	{name: "dynamic-member", member: true},
	{name: "static-member", member: true, static: true},
	{name: "gateway-writer", gateway: true, maxMemory: little},
	{name: "gateway-member", gateway: true, member: true},
	{name: "steady-gateway", gateway: true, member: true, immortal: true},
}

// roles returns the indexes in cast of those that match.
func roles(match func(role) bool) (indexes []int) {
	for i, r := range cast {
		if match(r) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func roleOf(name string) int { return roles(func(r role) bool { return r.name == name })[0] }

var (
	writers       = roles(func(r role) bool { return !r.member })
	members       = roles(func(r role) bool { return r.member })
	mortalWriters = roles(func(r role) bool { return !r.member && !r.immortal })
	mortalMembers = roles(func(r role) bool { return r.member && !r.immortal })
	immortals     = roles(func(r role) bool { return r.immortal })
)
