package main

import (
	"context"
	"log/slog"
	"time"

	"github.com/dualkafka/dualkafka/dualwrite"
)

// The last steps of a stop. A pod's grace period must cover one of the drains, and the close.
const (
	drainTimeout    = 10 * time.Second
	drainAllTimeout = 20 * time.Second
	closeTimeout    = 10 * time.Second
)

// ack takes a receipt from the disk only if the disk outlives the process.
func (c config) ack() dualwrite.Ack {
	if c.ephemeral {
		return dualwrite.AckCluster
	}
	return dualwrite.AckFirst
}

// closeWriter first tries to leave no record only on the disk, in case this replica never comes back. If the disk
// goes too, no later start can make the second copies, so it waits for both clusters.
func (c config) closeWriter(writer *dualwrite.Writer) error {
	drain, timeout, advice := writer.Drain, drainTimeout, "keep this volume: the next start sends what is on it"
	if c.ephemeral {
		drain, timeout, advice = writer.DrainAll, drainAllTimeout, "a cluster lacks records: dualctl watch --repair copies them"
	}
	draining, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if err := drain(draining); err != nil {
		slog.Warn(advice, "error", err)
	}
	closing, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	return writer.Close(closing)
}
