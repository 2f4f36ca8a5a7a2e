package demo

import (
	"os"

	"github.com/dualkafka/dualkafka/internal/cli/console"
)

// A colour is the parameters of an ANSI graphic rendition.
type colour string

const (
	normal    colour = "0"
	bold      colour = "1"
	faint     colour = "2"
	red       colour = "31"
	green     colour = "32"
	yellow    colour = "33"
	cyan      colour = "36"
	boldRed   colour = "1;31"
	boldGreen colour = "1;32"
)

type palette struct{ coloured bool }

func paletteOf(out *console.Output) palette {
	_, _, terminal := out.Terminal()
	return palette{terminal && os.Getenv("NO_COLOR") == ""}
}

func (p palette) paint(c colour, text string) string {
	if !p.coloured {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}
