package audit

import (
	"math"
	"strings"
)

// Legend explains a Log's Chart, which lays the partition's streams end to end, oldest first.
const Legend = "= held   ~ trimmed   . only in the other cluster   ! in neither"

const (
	chartWidth = 40
	// A cell shows the last of these that applies to any of its records, so that no hole is too small to be seen.
	symbols = " =~.!"
)

func draw(streams []stream) (charts [2]string) {
	var total, drawn float64
	for _, s := range streams {
		for here := range s.stretches() {
			total += float64(here.size())
		}
	}
	var cells [2][chartWidth]int
	for _, s := range streams {
		for here := range s.stretches() {
			from := min(int(drawn*chartWidth/total), chartWidth-1)
			drawn += float64(here.size())
			to := min(max(int(math.Ceil(drawn*chartWidth/total)), from+1), chartWidth)
			for c := range cells {
				rank := strings.IndexByte(symbols, here.symbol(c))
				for i := from; i < to; i++ {
					cells[c][i] = max(cells[c][i], rank)
				}
			}
		}
	}
	for c := range cells {
		var chart [chartWidth]byte
		for i, rank := range cells[c] {
			chart[i] = symbols[rank]
		}
		charts[c] = string(chart[:])
	}
	return charts
}

func (s stretch) symbol(c int) byte {
	if s.missing() {
		return '!'
	}
	return [...]byte{held: '=', trimmed: '~', lacking: '.'}[s.states[c]]
}
