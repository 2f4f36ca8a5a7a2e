//go:build kafka

package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

func runKcat(t *testing.T, c *sandbox.Cluster, input string, args ...string) string {
	t.Helper()
	kcat := clitest.Command{Path: "kcat", Dir: t.TempDir()}.Reading(input)
	return kcat.Run(t, 0, slices.Concat([]string{"-F", "/dev/null", "-b", c.Addr(), "-t", "orders", "-q"}, args)...).Stdout.String()
}

func TestWhatKcatPrintsIsCopiedExactly(t *testing.T) {
	s, source := newSite(t), rig.Cluster(t, map[string]int32{"orders": 1})
	everyByte := make([]byte, 256)
	for i := range everyByte {
		everyByte[i] = byte(i)
	}
	records := []*kafka.Message{
		{},
		{Key: []byte("tombstone")},
		{Key: []byte{}, Value: []byte{}},
		{Key: []byte("null"), Value: []byte("é😀\r\n\\u0041\"")},
		{Key: everyByte, Value: everyByte, Headers: []kafka.Header{{Key: "h"}, {Key: "h", Value: []byte{}}, {Key: "é", Value: everyByte}}},
	}
	for _, m := range records {
		m.TopicPartition.Topic = new("orders")
	}
	rig.Write(t, source.Addr(), nil, records...)
	dump := runKcat(t, source, "", "-C", "-e", "-J")
	s.With("DUALCTL_TOPIC=").Reading(dump).Run(t, 0, "produce", "--format", "kcat")
	sameLines(t, spelled(rig.Read(t, s.b.Addr(), "orders")), spelled(records))

	copied := runKcat(t, s.a, "", "-C", "-e", "-J")
	stampHeader := regexp.MustCompile(`,?"` + stamp.Header + `","[^"]*"`)
	if got := strings.ReplaceAll(stampHeader.ReplaceAllString(copied, ""), `"headers":[],`, ""); got != dump {
		t.Errorf("kcat printed\n%q\nand for the copy\n%q", dump, got)
	}

	// Had the copies kept their stamps, a consumer would drop them as repeats.
	s.Reading(copied).Run(t, 0, "produce", "--format", "kcat")
	if got := s.Run(t, 0, "consume", "--until-end", "--json").Stdout.Lines(); len(got) != 2*len(records) {
		t.Errorf("got %d records, want each of %d twice", len(got), len(records))
	}
}

func TestKeyedTextAgreesWithKcat(t *testing.T) {
	for name, test := range map[string]struct {
		input string
		flags []string
	}{
		"colon":     {"p-8:a:b\np-9:\n:v\n\né:😀\n", []string{"-K", ":"}},
		"tab":       {"k\ta\tb\n k \t v \n", []string{"-K", `\t`}},
		"two bytes": {"a|b|\x1fc\n", []string{"-K", `|\x1f`}},
		"nulls":     {"k:\n:v\nk:v\n", []string{"-K", ":", "-Z"}},
	} {
		t.Run(name, func(t *testing.T) {
			s, theirs := newSite(t), rig.Cluster(t, map[string]int32{"orders": 1})
			s.Reading(test.input).Run(t, 0, append([]string{"produce"}, test.flags...)...)
			runKcat(t, theirs, test.input, append([]string{"-P"}, test.flags...)...)
			sameLines(t, spelled(rig.Read(t, s.a.Addr(), "orders")), spelled(rig.Read(t, theirs.Addr(), "orders")))

			delimiter := test.flags[1]
			got := s.Run(t, 0, "consume", "--until-end", "-K", delimiter).Stdout.String()
			if want := runKcat(t, s.a, "", "-C", "-e", "-K", delimiter); got != want || got == "" {
				t.Errorf("consume printed %q, and kcat %q", got, want)
			}
		})
	}
}
