package dualwrite

import (
	"cmp"
	"log/slog"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/defaults"
	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/write/route"
)

// Options configure a Writer. Dir and A are required; the other zero values are good defaults.
type Options struct {
	// Dir holds the counter and the fallback. It is created if need be, made private to its owner, and locked.
	Dir string

	// A and B are the clusters. Leave B zero to write to one cluster, with the fallback behind it.
	A, B cluster.Config

	// Strategy says what becomes of records that a cluster does not take in time. The default is Breaker.
	Strategy Strategy

	// Ack says when a record gets its receipt. The default is AckFirst.
	Ack Ack

	// SpillAfter is how long a cluster may take to confirm a record before it is overdue. The default is 1 s.
	// Shorter means quicker receipts when both clusters stall, and more disk writes when one only hiccups.
	SpillAfter time.Duration

	// MaxMemory bounds the bytes of records and pending receipts that the writer holds. The default is 64 MiB, and
	// the least 64 KiB. Each cluster's producer holds copies of up to a quarter as much again, or with over 32
	// busy partitions up to half. It may always hold one record of each partition.
	MaxMemory int64

	// MaxDisk is the fallback's quota, in real bytes on disk. The default is 8 GiB, and the least 1 MiB. The writer
	// also leaves 128 MiB of the volume free. At either limit it gives up records that the other cluster holds;
	// when there are none, Produce waits.
	MaxDisk int64

	// Events are optional callbacks.
	Events Events

	// Logger gets one line for each change of state or of its cause, and librdkafka's log at debug level. The
	// default is slog.Default().
	Logger *slog.Logger
}

const (
	leastMemory    = 64 << 10
	leastDisk      = 1 << 20
	freeSpaceFloor = 128 << 20
	// maxRefusals is low enough for all of a partition's to be written again in each commit.
	maxRefusals = 10_000
)

func (o Options) withDefaults() Options {
	o.SpillAfter = cmp.Or(o.SpillAfter, defaults.SpillAfter)
	o.MaxMemory = cmp.Or(o.MaxMemory, defaults.MaxMemory)
	o.MaxDisk = cmp.Or(o.MaxDisk, defaults.MaxDisk)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	return o
}

func (o Options) clusters() []cluster.Config { return client.Clusters(o.A, o.B) }

func (o Options) check() error {
	var wrong problems.List
	if o.Dir == "" {
		wrong.Addf("Dir is not set")
	}
	wrong.Add(client.CheckPair(o.A, o.B, client.Producing))
	if a, b := partitioner(o.A), partitioner(o.B); a != "" && b != "" && a != b {
		wrong.Addf("partitioner is %s for cluster a and %s for cluster b, but a record is routed once for both", a, b)
	}
	if _, err := o.Strategy.MarshalText(); err != nil {
		wrong.Addf("Strategy: %w", err)
	}
	if _, err := o.Ack.MarshalText(); err != nil {
		wrong.Addf("Ack: %w", err)
	}
	if o.Ack == AckAll && (o.Strategy == Drop || o.Strategy == Block) {
		wrong.Addf("Ack all needs a Strategy that spills, not %s: one dead cluster would stop every receipt", o.Strategy)
	}
	if o.SpillAfter < 0 {
		wrong.Addf("SpillAfter is negative: %v", o.SpillAfter)
	}
	if o.MaxMemory < leastMemory {
		wrong.Addf("MaxMemory is %d bytes, and must be at least 64 KiB", o.MaxMemory)
	}
	if o.MaxDisk < leastDisk {
		wrong.Addf("MaxDisk is %d bytes, and must be at least 1 MiB", o.MaxDisk)
	}
	return wrong.Wrap(ErrOptions)
}

func partitioner(cfg cluster.Config) string { return client.Property(cfg, "partitioner", "") }

func maxMessage(cfg cluster.Config) int {
	return client.IntProperty(cfg, "message.max.bytes", 1_000_000)
}

func batchBytes(cfg cluster.Config) int {
	return min(client.IntProperty(cfg, "batch.size", 1_000_000), maxMessage(cfg))
}

func compresses(cfg cluster.Config) bool {
	return !strings.EqualFold(client.Property(cfg, "compression.type", "none"), "none")
}

func (o Options) router() (*route.Router, error) {
	const name = "sticky.partitioning.linger.ms"
	linger := time.Duration(client.IntProperty(o.A, name, client.IntProperty(o.B, name, 10))) * time.Millisecond
	return route.New(cmp.Or(partitioner(o.A), partitioner(o.B), route.Default), linger, rand.Uint64())
}
