package send

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"sync"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/base/wake"
)

// maxUnprinted is the number of bytes of receipts at which no more input is taken. The records that are pending by
// then add theirs, and the writer's memory budget bounds those.
const maxUnprinted = 1 << 20

// A receiptPrinter keeps a slow reader of receipts from holding up the writer's callbacks.
type receiptPrinter struct {
	more, room wake.Signal
	finish     chan struct{}
	result     chan error

	mu        sync.Mutex
	unprinted []byte
}

// printReceipts starts a printer. It calls failed when it can no longer write, and from then on discards.
func printReceipts(out io.Writer, failed func()) *receiptPrinter {
	p := &receiptPrinter{more: wake.New(), room: wake.New(), finish: make(chan struct{}), result: make(chan error, 1)}
	go func() {
		var lines []byte
		var err error
		for last := false; !last; {
			select {
			case <-p.more:
			case <-p.finish:
				last = true
			}
			p.mu.Lock()
			lines, p.unprinted = p.unprinted, lines[:0]
			p.mu.Unlock()
			p.room.Ring()
			if err == nil && len(lines) > 0 {
				if _, err = out.Write(lines); err != nil {
					err = fmt.Errorf("not every receipt was printed: %w", err)
					failed()
				}
			}
		}
		p.result <- err
	}()
	return p
}

func (p *receiptPrinter) safe(line int64, r dualwrite.Receipt) {
	p.mu.Lock()
	defer p.mu.Unlock()
	b := strconv.AppendInt(append(p.unprinted, `{"line":`...), line, 10)
	if r.Stamp.IsZero() {
		b = append(b, `,"partition":null,"stamp":null,"safe":[`...)
	} else {
		b = strconv.AppendInt(append(b, `,"partition":`...), int64(r.Partition), 10)
		b = append(r.Stamp.Append(append(b, `,"stamp":"`...)), `","safe":[`...)
	}
	separator := ""
	for _, place := range [...]struct {
		holds bool
		name  string
	}{{r.InA, `"a"`}, {r.InB, `"b"`}, {r.InFallback, `"fallback"`}} {
		if place.holds {
			b, separator = append(append(b, separator...), place.name...), ","
		}
	}
	p.unprinted = append(b, "]}\n"...)
	p.more.Ring()
}

func (p *receiptPrinter) failure(line int64, reason string) {
	quoted, _ := json.Marshal(reason) // A string always marshals.
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unprinted = fmt.Appendf(p.unprinted, `{"line":%d,"error":%s}`+"\n", line, quoted)
	p.more.Ring()
}

// awaitRoom waits until the reader has nearly caught up, or the context ends.
func (p *receiptPrinter) awaitRoom(ctx context.Context) {
	for {
		p.mu.Lock()
		full := len(p.unprinted) >= maxUnprinted
		p.mu.Unlock()
		if !full {
			return
		}
		select {
		case <-p.room:
		case <-ctx.Done():
			return
		}
	}
}

// close prints what is left.
func (p *receiptPrinter) close() error {
	close(p.finish)
	return <-p.result
}
