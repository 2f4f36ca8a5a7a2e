package client

import (
	"context"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/wake"
)

const (
	checkupInterval = time.Second
	// A client is replaced when it has failed so many checkups in a row. The limit doubles, up to the most, for as
	// long as that does not help.
	leastFailedCheckups = 4
	mostFailedCheckups  = 16
)

// Stranded reports whether the handle found no broker to ask. One that is merely slow is not stranded.
//
// It can be so for good while its cluster is well. A cluster whose brokers are all fenced, as after a freeze, lists
// none in its metadata; librdkafka then drops those that it knows, and does not always turn to bootstrap.servers
// again, or keeps the dropped one as a coordinator.
func (h *handle) Stranded() bool {
	return Code(h.call(func() error {
		_, err := h.admin.GetMetadata(nil, false, int(quickTimeout.Milliseconds()))
		return err
	})) == kafka.ErrTransport
}

// RenewUntil has a client replaced whenever it has been ailing for a while.
func (t Target) RenewUntil(ctx context.Context, name string, ailing func() bool, renew func() error) {
	for failed, limit := 0, leastFailedCheckups; wake.Sleep(ctx, checkupInterval) == nil; {
		if !ailing() {
			failed, limit = 0, leastFailedCheckups
		} else if failed++; failed == limit {
			failed, limit = 0, min(2*limit, mostFailedCheckups)
			t.Log.Debug("replacing a client that does not recover", "client", name, "error", renew())
		}
	}
}
