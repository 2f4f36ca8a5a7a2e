package console

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"
)

// Escape spells out, as Go would, whatever a terminal might obey instead of showing.
func Escape(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			out.WriteString(text[:size])
		} else {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return out.String()
}

// Print writes lines, escaped, since they may hold what a cluster or a record said.
func Print(to io.Writer, lines ...string) error {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(Escape(line) + "\n")
	}
	_, err := io.WriteString(to, text.String())
	return err
}

// Table returns the lines of rows in aligned columns, with every cell escaped. There must be a row.
func Table(rows [][]string) []string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Escape(cell)
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) // A strings.Builder cannot fail.
	}
	_ = table.Flush()
	return strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
}

// Cut shortens text to a number of columns. It takes each character to fill one.
func Cut(text string, columns int) string {
	if runes := []rune(text); len(runes) > columns {
		return string(runes[:max(columns, 0)])
	}
	return text
}
