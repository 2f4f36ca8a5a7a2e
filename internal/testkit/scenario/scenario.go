// Package scenario reads the merge scenarios in testdata/, so that the same scripts can be played against the pure
// core and through brokers. The head of testdata/merge.txt describes the language.
package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/header"
)

// Dawn is what the writers' times count from.
var Dawn = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// A Scenario is a story about one partition.
type Scenario struct {
	Name  string
	steps [][]string
}

// A Record is appended to a cluster.
type Record struct {
	// Word is the record's value.
	Word string
	// Header is the value of its dualwrite header; nil for none.
	Header []byte
}

// A Stage is what a scenario is played on.
type Stage interface {
	Append(cluster int, records []Record)
	SetDown(cluster int, down bool)
	// Consume runs a new consumer of the group to the end, with dualctl's flags. It returns the words delivered,
	// each late one followed by *, and whether a gap was reported.
	Consume(flags map[string]string) (words []string, gap bool)
}

// Load reads every scenario in testdata/merge*.txt.
func Load(t *testing.T) (all []Scenario) {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	files, _ := filepath.Glob(filepath.Join(filepath.Dir(source), "..", "..", "..", "testdata", "merge*.txt"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			if name, ok := strings.CutPrefix(line, "== "); ok {
				all = append(all, Scenario{Name: strings.TrimSpace(name)})
			} else if words := strings.Fields(line); len(words) > 0 && !strings.HasPrefix(line, "#") {
				all[len(all)-1].steps = append(all[len(all)-1].steps, words)
			}
		}
	}
	if len(all) == 0 {
		t.Fatal("no scenario found")
	}
	return all
}

// Play runs the scenario, and returns an error at the first step that goes otherwise.
func (s Scenario) Play(stage Stage) error {
	flags, gap := map[string]string{}, false
	for i, step := range s.steps {
		switch verb, args := step[0], step[1:]; verb {
		case "a", "b":
			stage.Append(int(verb[0]-'a'), Records(args))
		case "down", "up":
			stage.SetDown(int(args[0][0]-'a'), verb == "down")
		case "flags":
			clear(flags)
			for pair := range slices.Chunk(args, 2) {
				flags[pair[0]] = pair[1]
			}
		case "want", "want-in-order":
			var got []string
			got, gap = stage.Consume(flags)
			if !slices.Equal(byWriter(got), byWriter(args)) || verb != "want" && !slices.Equal(got, args) {
				return fmt.Errorf("step %d: got %v, want %v", i+1, got, args)
			}
		case "gap", "no-gap":
			if gap != (verb == "gap") {
				return fmt.Errorf("step %d: want %s", i+1, verb)
			}
		default:
			return fmt.Errorf("step %d: unknown verb %q", i+1, verb)
		}
	}
	return nil
}

// stamped matches producer, epoch, the mark of another run, seq, and that of a repaired copy.
var stamped = regexp.MustCompile(`^([a-z])(\d+)('?):(\d+)(r?)\*?$`)

// Records returns the records that words stand for.
func Records(words []string) []Record {
	records := make([]Record, len(words))
	for i, word := range words {
		records[i] = parseRecord(word)
	}
	return records
}

func parseRecord(word string) Record {
	if value, text, ok := strings.Cut(word, "="); ok {
		return Record{value, []byte(text)}
	}
	word, id, _ := strings.Cut(word, "#")
	word, digits, timed := strings.Cut(word, "@")
	m := stamped.FindStringSubmatch(word)
	if m == nil {
		return Record{Word: word}
	}
	text := fmt.Appendf(nil, "1:%012x:%s:%012x:%s", m[1][0], m[2], len(m[3]), m[4])
	if seconds, _ := strconv.Atoi(digits); timed {
		text = header.AppendFields(text, time.Duration(Dawn.UnixNano())+time.Duration(seconds)*time.Second, []byte(id))
	}
	if m[5] != "" {
		text = append(text, ":r=0@source"...)
	}
	return Record{strings.TrimSuffix(word, "r"), text}
}

// byWriter sorts words by writer and keeps the order within each, which is all that a scenario fixes. A cloned
// directory is a writer of its own, and so is each unstamped record.
func byWriter(words []string) []string {
	writer := func(word string) string {
		if m := stamped.FindStringSubmatch(word); m != nil {
			return m[1] + m[3] + ":"
		}
		return word
	}
	return slices.SortedStableFunc(slices.Values(words), func(a, b string) int { return strings.Compare(writer(a), writer(b)) })
}
