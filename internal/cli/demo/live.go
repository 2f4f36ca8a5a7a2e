package demo

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/base/words"
	"github.com/dualkafka/dualkafka/internal/cli/console"
)

const (
	// The alternate screen, without a cursor or wrapping: a small window clips the view instead of garbling it.
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
	home        = "\x1b[H"
	clearRight  = "\x1b[K"
	clearBelow  = "\x1b[J"

	chartColumns   = 64
	sampleInterval = 600 * time.Millisecond
	wireColumns    = 8
)

// A live view redraws one screen of 80 columns by 24 rows, and leaves its last frame behind.
type live struct {
	out *console.Output
	palette
	frames int

	sampled            time.Time
	counted            Counts
	receipts, delivery []float64 // as shares of the rate
}

func (v *live) draw(now scene) {
	prefix := home
	v.frames++
	if v.frames == 1 {
		prefix = enterScreen + home
	}
	v.sample(now)
	_, rows, _ := v.out.Terminal()
	lines := append(v.lines(now), "", " "+v.paint(bold, caption(now)))
	_, _ = io.WriteString(v.out, prefix+strings.Join(lines[:min(rows, len(lines))], clearRight+"\n")+clearBelow)
}

func (v *live) close(last scene) {
	_, _ = io.WriteString(v.out, leaveScreen+strings.Join(v.lines(last), "\n")+"\n")
}

func caption(now scene) string {
	switch {
	case now.over:
		return "Counting, and cleaning up…"
	case len(now.phases) == 0:
		return now.opening()
	default:
		return script[len(now.phases)-1].caption
	}
}

func (v *live) lines(now scene) []string {
	seconds := int(now.elapsed().Seconds())
	title := fmt.Sprintf("%-56s %2d:%02d", words.Number(rate)+" records/s through two "+now.stage, seconds/60, seconds%60)
	return slices.Concat(
		[]string{" " + v.paint(bold, "dualkafka demo") + "  " + v.paint(faint, title), ""},
		v.diagram(now),
		[]string{"", " receipts/s   " + v.chart(v.receipts), " delivered/s  " + v.chart(v.delivery), "", v.tally(now), ""},
		v.phases(now),
	)
}

func (v *live) diagram(now scene) []string {
	path := func(c cluster.Name, from, to string) string {
		state := now.writer.States[c]
		taking := now.child == running && now.brokers[c] == running && (state == dualwrite.Healthy || state == dualwrite.Refilling)
		label := string(now.brokers[c])
		if now.brokers[c] == running && now.child == running {
			label = state.String()
		}
		return fmt.Sprintf("%12s%s%s cluster %s %s owed %6s %s%s", "", from, v.wire(taking), c, v.badge(label),
			words.Number(now.writer.Backlog[c]), v.wire(now.brokers[c] == running && now.readable[c] && !now.over), to)
	}
	risk := faint // A few records reach the disk a moment before the cluster that is up confirms them.
	if now.writer.OnlyOnDisk > inFlight {
		risk = yellow
	}
	disk := v.paint(risk, words.Number(now.writer.OnlyOnDisk))
	process := fmt.Sprintf("pid %-7d", now.pid)
	return []string{
		path(cluster.A, "╭", "╮"),
		fmt.Sprintf("     %s ┤%54s├ %s", v.paint(bold, "writer"), "", v.paint(bold, "consumer")),
		path(cluster.B, "╰", "╯"),
		"     " + v.badge(string(now.child)) + v.paint(faint, process) + "   records only on its disk: " + disk,
	}
}

// wire draws a connection, with records moving along it if it carries any.
func (v *live) wire(flowing bool) string {
	if !flowing {
		return v.paint(faint, strings.Repeat("╌", wireColumns)+" ")
	}
	cells := slices.Repeat([]string{"─"}, wireColumns)
	for i := v.frames % 4; i < wireColumns; i += 4 {
		cells[i] = v.paint(green, "•")
	}
	return strings.Join(cells, "") + ">"
}

func (v *live) badge(state string) string {
	c, sign := yellow, "○"
	switch state {
	case string(running), dualwrite.Healthy.String():
		c, sign = green, "●"
	case string(killed):
		c, sign = boldRed, "✗"
	case string(frozen):
		c, sign = cyan, "*"
	case string(stopped):
		c = faint
	}
	return v.paint(c, fmt.Sprintf("%s %-10s", sign, state))
}

func (v *live) sample(now scene) {
	if now.began.IsZero() || now.over {
		return
	}
	if v.sampled.IsZero() {
		v.sampled, v.counted = time.Now(), now.counts
	}
	took := time.Since(v.sampled)
	if took < sampleInterval-frameInterval/2 {
		return
	}
	add := func(shares []float64, records int) []float64 {
		return append(shares[max(0, len(shares)+1-chartColumns):], float64(records)/took.Seconds()/rate)
	}
	v.receipts = add(v.receipts, now.counts.Acknowledged-v.counted.Acknowledged)
	v.delivery = add(v.delivery, now.counts.Delivered-v.counted.Delivered)
	v.sampled, v.counted = time.Now(), now.counts
}

// chart draws the steady rate at half height, which leaves room for catching up.
func (v *live) chart(shares []float64) string {
	bars := []rune("▁▂▃▄▅▆▇█")
	var out strings.Builder
	for _, share := range shares {
		height := min(int(math.Round(share*4)), len(bars))
		switch {
		case height == 0:
			out.WriteString(v.paint(red, "·"))
		case height > 5:
			out.WriteString(v.paint(cyan, string(bars[height-1])))
		default:
			out.WriteString(v.paint(green, string(bars[height-1])))
		}
	}
	return out.String()
}

func (v *live) tally(now scene) string {
	count := func(label string, n int, c colour) string {
		return " " + v.paint(faint, label) + " " + v.paint(c, fmt.Sprintf("%-6s", words.Number(n)))
	}
	fault := func(label string, n int) string {
		c := green
		if n > 0 {
			c = boldRed
		}
		return " " + v.paint(faint, label) + " " + v.paint(c, words.Number(n))
	}
	c := now.counts
	return count("sent", c.Sent, bold) + " " + count("delivered", c.Delivered, bold) + " " + count("on the way", c.Lost, bold) + " " +
		fault("repeated", c.Repeated) + " " + fault("out of order", c.OutOfOrder)
}

func (v *live) phases(now scene) []string {
	lines := []string{v.paint(faint, fmt.Sprintf("   %-18s %9s %9s", "longest pause in", "receipts", "delivery"))}
	for i, p := range script {
		switch {
		case i < now.ended():
			r, c := now.phases[i], normal
			if p.pauseReason != "" {
				c = faint
			}
			lines = append(lines, fmt.Sprintf(" %s %-18s %s   %s", v.paint(green, "✓"), p.name,
				v.paint(c, fmt.Sprintf("%9s %9s", r.ReceiptPause, r.DeliveryPause)), v.paint(faint, p.pauseReason)))
		case i < len(now.phases):
			lines = append(lines, " "+v.paint(yellow, string([]rune("◐◓◑◒")[v.frames/2%4]))+" "+v.paint(bold, p.name))
		default:
			lines = append(lines, v.paint(faint, "   "+p.name))
		}
	}
	return lines
}
