package audit

import (
	"math"
	"strings"
)

// Legend explains a Log's Picture, which lays the partition's streams end to end, oldest first.
const Legend = "= held   ~ trimmed   . only in the other cluster   ! in neither"

const (
	pictureWidth = 40
	// A cell shows the last of these that applies to any of its records, so that no hole is too small to be seen.
	symbols = " =~.!"
)

func draw(streams []stream) (pictures [2]string) {
	var total, drawn float64
	for _, s := range streams {
		for here := range s.stretches() {
			total += float64(here.size())
		}
	}
	var cells [2][pictureWidth]int
	for _, s := range streams {
		for here := range s.stretches() {
			from := min(int(drawn*pictureWidth/total), pictureWidth-1)
			drawn += float64(here.size())
			to := min(max(int(math.Ceil(drawn*pictureWidth/total)), from+1), pictureWidth)
			for c := range cells {
				rank := strings.IndexByte(symbols, here.symbol(c))
				for i := from; i < to; i++ {
					cells[c][i] = max(cells[c][i], rank)
				}
			}
		}
	}
	for c := range cells {
		var picture [pictureWidth]byte
		for i, rank := range cells[c] {
			picture[i] = symbols[rank]
		}
		pictures[c] = string(picture[:])
	}
	return pictures
}

func (s stretch) symbol(c int) byte {
	if s.missing() {
		return '!'
	}
	return [...]byte{held: '=', trimmed: '~', lacking: '.'}[s.states[c]]
}
