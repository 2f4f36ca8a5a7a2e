package demo

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/words"
	"github.com/dualkafka/dualkafka/internal/cli/console"
)

// An Outcome is the verdict in one word.
type Outcome string

// The outcomes.
const (
	Pass Outcome = "pass"
	Fail Outcome = "fail"
	// Interrupted means that nothing had gone wrong so far.
	Interrupted Outcome = "interrupted"
)

// A Report is the verdict on a run.
type Report struct {
	Verdict Outcome `json:"verdict"`
	Counts
	// LongestPause is over the phases before both clusters die.
	LongestPause Millis        `json:"longest_pause_ms"`
	Phases       []PhaseReport `json:"phases"`
}

// A PhaseReport gives a phase's longest times without a receipt, and without a delivery.
type PhaseReport struct {
	Name          string `json:"name"`
	Duration      Millis `json:"duration_ms"`
	ReceiptPause  Millis `json:"receipt_pause_ms"`
	DeliveryPause Millis `json:"delivery_pause_ms"`
	// PauseReason says why a pause is to be expected, if one is.
	PauseReason string `json:"pause_reason,omitempty"`

	writer writerStatus // at its end
}

// Millis is a duration in milliseconds.
type Millis int64

func millis(d time.Duration) Millis { return Millis(d.Round(time.Millisecond).Milliseconds()) }

func (m Millis) String() string {
	if m < 1000 {
		return fmt.Sprintf("%d ms", int64(m))
	}
	return fmt.Sprintf("%.1f s", float64(m)/1000)
}

func newReport(counts Counts, phases []PhaseReport, finished bool) *Report {
	if !finished {
		counts.Lost = 0 // They were on their way.
	}
	r := &Report{Verdict: Pass, Counts: counts, Phases: append([]PhaseReport{}, phases...)}
	switch {
	case !counts.Clean():
		r.Verdict = Fail
	case !finished:
		r.Verdict = Interrupted
	}
	for _, p := range phases {
		if p.PauseReason == "" {
			r.LongestPause = max(r.LongestPause, p.ReceiptPause, p.DeliveryPause)
		}
	}
	return r
}

// Print writes the verdict for people.
func (r *Report) Print(to *console.Output) error {
	if r.Verdict == Interrupted {
		_, err := io.WriteString(to, "\nInterrupted, so there is no verdict.\n")
		return err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "\nsent %s, acknowledged %s, delivered %s\n", words.Number(r.Sent), words.Number(r.Acknowledged), words.Number(r.Delivered))
	if unsettled := r.Sent - r.Acknowledged; unsettled > 0 {
		fmt.Fprintf(&text, "  (%s had no receipt when the writer ended, and so no promise)\n", words.Number(unsettled))
	}
	fmt.Fprintf(&text, "lost %d, repeated %d, out of order %d, never sent %d, flagged late %d\n", r.Lost, r.Repeated, r.OutOfOrder, r.NeverSent, r.Late)
	fmt.Fprintf(&text, "longest pause with one cluster dead or frozen: %s\n\n", r.LongestPause)
	p := paletteOf(to)
	if r.Verdict == Pass {
		text.WriteString(p.paint(boldGreen, "PASS") + ": every acknowledged record was delivered, once and in order.\n")
	} else {
		text.WriteString(p.paint(boldRed, "FAIL") + ": a promise was broken.\n")
	}
	_, err := io.WriteString(to, text.String())
	return err
}
