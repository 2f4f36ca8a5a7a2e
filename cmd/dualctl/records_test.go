package main

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

func sample(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("testdata", "records", name))
	rig.Must(t, err)
	return path
}

// spelled gives each message's key, value and headers but the stamp, and tells null from empty.
func spelled(messages []*kafka.Message) (lines []string) {
	spell := func(data []byte) string {
		if data == nil {
			return "null"
		}
		return fmt.Sprintf("%q", data)
	}
	for _, m := range messages {
		line := spell(m.Key) + " " + spell(m.Value)
		for _, h := range m.Headers {
			if h.Key != stamp.Header {
				line += " " + h.Key + "=" + spell(h.Value)
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func TestKcatLines(t *testing.T) {
	s, file := newSite(t), sample(t, "kcat-J.jsonl")
	s.Run(t, 2, "produce", "--format", "json", file).Says(`^line 1: unknown field "tstype"; this is what kcat -J prints, so use --format kcat$`)
	s.Run(t, 0, "produce", "--format", "kcat", file)
	got := rig.Read(t, s.a.Addr(), "orders")
	sameLines(t, spelled(got), []string{`"k1" "{\"a\":1}" h="v"`})
	if millis := got[0].Timestamp.UnixMilli(); millis != 1798546455218 {
		t.Errorf("the timestamp is %d", millis)
	}
}

func TestKeyedText(t *testing.T) {
	s := newSite(t)
	s.Run(t, 0, "produce", "-K", ":", sample(t, "keyed.txt"))
	sameLines(t, s.Run(t, 0, "consume", "--until-end", "-K", `\t`).Stdout.Lines(), []string{"p-8\ta:b", "p-9\t"})
	s.Run(t, 0, "consume", "--until-end", "-K-").Says(`^note: a key in topic orders, .*holds the delimiter.*--format json`)
	s.Reading("keyless\np-8:\n").Run(t, 2, "produce", "-K:", "-Z").Says(`^line 1: no ":" ends the key`)
	sameLines(t, spelled(rig.Read(t, s.a.Addr(), "orders")), []string{`"p-8" "a:b"`, `"p-9" ""`, `"p-8" null`})
}
