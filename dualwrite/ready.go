package dualwrite

import (
	"errors"

	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// Ready returns nil while a record can reach the writer's ack level, and otherwise says why not. It is for a readiness
// probe: it waits for nothing, and its error names no address. From the start of Close it returns ErrClosed.
//
// A writer with one cluster down is ready. So is one with both down, if its receipts come from the disk. Do not restart
// one that is not: it recovers by itself.
func (w *Writer) Ready() error {
	select {
	case <-w.closing:
		return ErrClosed
	default:
		return w.Status().ready(w.opts.Ack)
	}
}

func (s Status) ready(ack Ack) error {
	var answering int
	for _, c := range s.Clusters {
		// A stall can be of one partition. Every replica has it too, and taking them all out would stop the others.
		if c.State != Connecting && c.State != Down {
			answering++
		}
	}
	switch {
	case ack == AckAll && answering > 0 && answering < len(s.Clusters) && s.DiskErr != nil:
		return errors.New("ack level all needs both clusters or the disk, and has only one cluster")
	case answering > 0:
		return nil
	case !outbox.Strategy(s.Strategy).Spills():
		return errors.New("no cluster takes records, and the strategy does not spill")
	case ack != AckFirst:
		return errors.New("no cluster takes records, and the ack level needs one")
	case s.DiskErr != nil:
		return errors.New("no cluster takes records, and nor does the disk")
	default:
		return nil
	}
}
