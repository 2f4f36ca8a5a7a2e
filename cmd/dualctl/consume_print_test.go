package main

import (
	"strings"
	"testing"

	"github.com/dualkafka/dualkafka/internal/cli/recordio"
	"github.com/dualkafka/dualkafka/merge"
)

func TestOnlyATerminalGetsControlCharactersSpelledOut(t *testing.T) {
	for want, p := range map[string]printer{
		"k\a\té\x1b[2J\u009b\n":                      {delimiter: "\t"},
		`k\a` + "\t" + `é\x1b[2J\u009b` + "\n":       {delimiter: "\t", terminal: true},
		`"key":"k\u0007","value":"é\u001b[2J\u009b"`: {format: recordio.JSON, terminal: true},
	} {
		p.add(&merge.Record{Key: []byte("k\a"), Value: []byte("é\x1b[2J\u009b")})
		if !strings.Contains(string(p.lines), want) {
			t.Errorf("got %q, want %q", p.lines, want)
		}
	}
}
