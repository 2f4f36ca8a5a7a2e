package demo

import (
	"fmt"
	"io"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/words"
	"github.com/dualkafka/dualkafka/internal/cli/console"
)

// NewView returns a live view if out is a terminal, and otherwise one that prints plain lines.
func NewView(out *console.Output) View {
	if _, _, ok := out.Terminal(); ok {
		return &live{out: out, palette: paletteOf(out)}
	}
	return &plain{out: out}
}

// A plain view prints each phase as it begins, and its figures as it ends. It ignores a failed write, which is
// reported when the verdict cannot be printed either.
type plain struct {
	out           io.Writer
	titled        bool
	begun, closed int
	pid           int
}

func (p *plain) draw(now scene) {
	if !p.titled {
		p.titled = true
		_, _ = fmt.Fprintf(p.out, "dualkafka demo: %s records/s through two %s\n", words.Number(rate), now.stage)
		if now.gateway {
			_, _ = fmt.Fprintln(p.out, "The writer and the consumer are unchanged franz-go clients, each with a gateway beside it.")
		}
	}
	for {
		switch {
		case p.closed < min(p.begun, now.ended()):
			p.figures(now, now.phases[p.closed])
			p.closed++
		case p.begun == len(now.phases) && p.begun > 0 && p.pid != now.pid:
			p.pid = now.pid
			_, _ = fmt.Fprintf(p.out, "        The writer is process %d.\n", p.pid)
		case p.begun < len(now.phases):
			_, _ = fmt.Fprintf(p.out, "\n%5.1fs  %s\n        %s\n", now.elapsed().Seconds(), script[p.begun].name, script[p.begun].caption)
			p.begun++
		default:
			return
		}
	}
}

func (p *plain) figures(now scene, phase PhaseReport) {
	w, reason := phase.writer, ""
	if phase.PauseReason != "" {
		reason = " (" + phase.PauseReason + ")"
	}
	_, _ = fmt.Fprintf(p.out, "        a %s, owed %s; b %s, owed %s; only on disk %s; delivered %s\n        longest pause: receipts %s, delivery %s%s\n",
		w.States[cluster.A], words.Number(w.Backlog[cluster.A]), w.States[cluster.B], words.Number(w.Backlog[cluster.B]),
		words.Number(w.OnlyOnDisk), words.Number(now.counts.Delivered), phase.ReceiptPause, phase.DeliveryPause, reason)
}

func (p *plain) close(last scene) { p.draw(last) }
