package dualwrite

import (
	"github.com/dualkafka/dualkafka/internal/base/enum"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// A Strategy is a way to ride out an outage. Each works with one cluster or two.
type Strategy int

const (
	// Breaker spills overdue records to disk, and new ones at once while a cluster stays overdue. Replay is
	// automatic and in order.
	Breaker = Strategy(outbox.Breaker)
	// Drop never spills. When memory is full of records that no cluster has, Produce fails at once with ErrFull.
	Drop = Strategy(outbox.Drop)
	// Block never spills. When memory is full of records that no cluster has, Produce waits for room.
	Block = Strategy(outbox.Block)
	// Journal syncs every record to disk before it is sent.
	Journal = Strategy(outbox.Journal)
	// Spool sets overdue records aside on disk, and sends new ones first. They stay there until Drain, or a writer
	// with another strategy, ships them, and consumers get them flagged late. Only at AckFirst, though: at the other
	// levels a record that no cluster has cannot be acknowledged, so it is shipped as soon as one answers.
	Spool = Strategy(outbox.Spool)
)

var strategyNames = enum.Names[Strategy]{Breaker: "breaker", Drop: "drop", Block: "block", Journal: "journal", Spool: "spool"}

// String returns the strategy's name in lower case.
func (s Strategy) String() string { return strategyNames.String(s) }

// MarshalText returns the same text as String.
func (s Strategy) MarshalText() ([]byte, error) { return strategyNames.Marshal(s) }

// UnmarshalText is the inverse of MarshalText.
func (s *Strategy) UnmarshalText(text []byte) error { return strategyNames.Unmarshal(s, text) }

// An Ack level says how safe a record must be to get its receipt.
type Ack int

const (
	// AckFirst is the first safe copy, in a cluster or on disk.
	AckFirst = Ack(outbox.AckFirst)
	// AckCluster is a copy in a cluster: for disks that die with their pod. With both clusters gone, receipts wait.
	AckCluster = Ack(outbox.AckCluster)
	// AckAll is a copy in one cluster, and for the other either a copy or a debt on disk. When a cluster stalls,
	// the first receipts wait for SpillAfter.
	AckAll = Ack(outbox.AckAll)
)

var ackNames = enum.Names[Ack]{AckFirst: "first", AckCluster: "cluster", AckAll: "all"}

// String returns "first", "cluster" or "all".
func (a Ack) String() string { return ackNames.String(a) }

// MarshalText returns the same text as String.
func (a Ack) MarshalText() ([]byte, error) { return ackNames.Marshal(a) }

// UnmarshalText is the inverse of MarshalText.
func (a *Ack) UnmarshalText(text []byte) error { return ackNames.Unmarshal(a, text) }
