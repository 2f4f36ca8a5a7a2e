package audit_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"pgregory.net/rapid"

	"github.com/dualkafka/dualkafka/internal/admin/audit"
	"github.com/dualkafka/dualkafka/internal/testkit/audittest"
)

func log(words string) []*kafka.Message { return audittest.Messages("orders", 0, words) }

// compare takes two logs, each with a "|" where retention has cut it.
func compare(a, b string, since time.Time, includeTrimmed bool) audit.Partition {
	var logs [2][]*kafka.Message
	var gone [2]int
	for c, words := range []string{a, b} {
		if before, _, cut := strings.Cut(words, "|"); cut {
			gone[c] = len(log(before))
		}
		logs[c] = log(strings.Replace(words, "|", " ", 1))
	}
	return audit.CompareLogs(logs, gone, since, includeTrimmed)
}

func TestCounts(t *testing.T) {
	type counts = audit.Counts
	for _, test := range []struct {
		name, a, b string
		since      int
		want       counts
	}{
		{"alike", "x1-5 y1-3", "y1-3 x1-5", 0, counts{Both: 8}},
		{"holes in each and in both", "x1-3 x6 x9", "x1 x4 x9-10", 0, counts{Both: 2, OnlyA: 3, OnlyB: 2, Missing: 3}},
		{"a lost head", "x4-5", "x3-5", 0, counts{Both: 2, OnlyB: 1, Missing: 2}},
		{"resends and copies", "x1-5 x3-6 x2r", "x5-6 x1-4r x1-4r", 0, counts{Both: 6}},
		{"unstamped", "one x1 two", "one x1", 0, counts{Both: 1, Unstamped: 3}},

		{"trimmed differently", "x1-6 | x7-9", "x1-2 | x3-9", 0, counts{Both: 3, Trimmed: 4}},
		{"a whole stream trimmed", "y1-2 x1-4 | x5-9", "y1-2 x1-9", 0, counts{Both: 5, Trimmed: 6}},
		{"trimmed beside a replaced cluster", "x1-4 | x5-9", "x8-9", 0, counts{Both: 2, OnlyA: 3}},
		{"holes after the horizon", "x1-2 | x3-4 x7 x9", "x1 | x2-7 x9", 0, counts{Both: 4, OnlyB: 2, Missing: 1, Trimmed: 1}},
		{"a young stream's head is no trimming", "x1 | x2 y3+10", "x1 | x2 y1-3+10", 0, counts{Both: 2, OnlyB: 2}},
		{"nor is all of it", "x1 | x2", "x1 | x2 y1-2+10 y4+10", 0, counts{Both: 1, OnlyB: 3, Missing: 1}},
		{"a stream that straddles the horizon", "y1-2 x1-2 | x3 y6", "y1-6 x1-3", 0, counts{Both: 2, OnlyB: 2, Trimmed: 5}},
		{"a hole that has expired elsewhere", "x1-5 | x6-7", "x1-2 x4-7", 0, counts{Both: 2, Trimmed: 4}},
		{"copies outlive what was around them", "x1 x4-6 | x2-3r x7-9", "x1-5 | x6-9", 0, counts{Both: 3, Trimmed: 3}},
		{"copies are not copied back", "x5-6 | x1-4r x7-9", "x1-6 | x7-9", 0, counts{Both: 3, Trimmed: 4}},
		{"timestamps that go back", "x1-3+50 | x4-5", "x1-3+50 x4-5", 0, counts{Both: 2, Trimmed: 3}},
		{"trimmed to nothing", "x1-4 |", "x1-2 | x3-4", 0, counts{OnlyB: 2}},

		{"since cuts a stream", "one x1-9", "x1 x4-9", 5, counts{Both: 5}},
		{"since, and holes after it", "x1-5 x9", "x1-4 x6-7 x9", 5, counts{Both: 1, OnlyA: 1, OnlyB: 2, Missing: 1}},
		{"since, and old copies after it", "x1-9", "x5-9 x1-2r", 5, counts{Both: 5}},
		{"since, and an old stream refilled", "y1-3 x1-9", "x1-9 y1-3", 5, counts{Both: 5}},
		{"since, and an old timestamp after it", "x1-2 x3+9 x4 x5+9", "x1-2 x3+9 x4 x5+9", 9, counts{Both: 3}},
		{"since before everything", "x3-4", "x3-4", 1, counts{Both: 2, Missing: 2}},
	} {
		var since time.Time
		if test.since > 0 {
			since = audittest.Hour(test.since)
		}
		if got := compare(test.a, test.b, since, false).Counts; got != test.want {
			t.Errorf("%s: got %+v, want %+v", test.name, got, test.want)
		}
		test.want.OnlyA, test.want.OnlyB = test.want.OnlyB, test.want.OnlyA
		if got := compare(test.b, test.a, since, false).Counts; got != test.want {
			t.Errorf("%s, swapped: got %+v, want %+v", test.name, got, test.want)
		}
	}
}

func TestTrimmedCanBeIncludedButIsNeverMissing(t *testing.T) {
	if got, want := compare("x1-6 | x7-9", "x1-2 | x3-9", time.Time{}, true).Counts, (audit.Counts{Both: 3, OnlyB: 4}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestWritersInterleavedAtTheHorizon(t *testing.T) {
	a, b := log("y1 x1 y2"), log("x1 y1 y2")
	a[0].Timestamp = a[0].Timestamp.Add(time.Second)
	b[1].Timestamp = a[0].Timestamp
	if got, want := audit.CompareLogs([2][]*kafka.Message{a, b}, [2]int{1, 0}, time.Time{}, false).Counts, (audit.Counts{Both: 2, Trimmed: 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestSinceWhereBrokersSetTheTime(t *testing.T) {
	// Cluster b was refilled, and repaired, after the cut.
	logs := [2][]*kafka.Message{log("x1-9"), log("x2-3 x4-9+10 x1r+30")}
	for _, m := range append(logs[0], logs[1]...) {
		m.TimestampType = kafka.TimestampLogAppendTime
	}
	if got, want := audit.CompareLogs(logs, [2]int{}, audittest.Hour(7), false).Counts, (audit.Counts{Both: 3}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAStrayStampDoesNotWrapTheCounts(t *testing.T) {
	stray := log("x1 y1")
	stray[0].Headers[0].Value = fmt.Append(nil, "1:000000000001:1:000000000001:", uint64(math.MaxUint64))
	stray[1].Headers[0].Value = []byte("1:000000000002:1:000000000001:3")
	stray[1].Timestamp = time.UnixMilli(1 << 60)
	got := audit.CompareLogs([2][]*kafka.Message{stray, stray}, [2]int{}, time.Time{}, false)
	if got.Both != 2 || got.Missing != math.MaxUint64 || got.Holes[1].To.Year() != 9999 {
		t.Errorf("got %+v", got)
	}
}

func TestHolesAndCharts(t *testing.T) {
	got := compare("x1-4 | x5-10 x15-16 x19-20 x19", "x1-16 x19", time.Time{}, false)
	if a, b := got.A.Chart, got.B.Chart; a != "~~~~~~~~============........====!!!!====" || b != "================================!!!!==.." {
		t.Errorf("got\n%s\n%s", a, b)
	}
	const stream = "1:000000000078:1:000000000001"
	want := []audit.Hole{
		{"a", stream, 11, 14, audittest.Hour(10), audittest.Hour(15)},
		{"both", stream, 17, 18, audittest.Hour(16), audittest.Hour(19)},
		{"b", stream, 20, 20, audittest.Hour(20), audittest.Hour(20)},
	}
	if fmt.Sprint(got.Holes) != fmt.Sprint(want) || got.A.Duplicates != 1 || got.B.Duplicates != 0 {
		t.Errorf("got %+v", got)
	}
	if one := compare("x1-5000", "x1-2500 x2502-5000", time.Time{}, false).B.Chart; strings.Count(one, ".") != 1 {
		t.Errorf("one record in 5,000 shows as %q", one)
	}
}

func TestAnyOrderGivesTheCountsOfPlainSets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var words [2]string
		var has [2][41]bool
		var top int
		for c := range words {
			for _, seq := range rapid.SliceOfN(rapid.IntRange(1, 40), 0, 120).Draw(t, "seqs") {
				words[c], has[c][seq], top = fmt.Sprint(words[c], " x", seq), true, max(top, seq)
			}
		}
		tally := map[[2]bool]uint64{}
		for seq := 1; seq <= top; seq++ {
			tally[[2]bool{has[0][seq], has[1][seq]}]++
		}
		want := audit.Counts{Both: tally[[2]bool{true, true}], OnlyA: tally[[2]bool{true, false}], OnlyB: tally[[2]bool{false, true}], Missing: tally[[2]bool{}]}
		if got := compare(words[0], words[1], time.Time{}, false).Counts; got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestNoCutOfSoundLogsShowsAHole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var words string
		var seqs [3]int
		for hour, w := range rapid.SliceOfN(rapid.IntRange(0, 2), 1, 30).Draw(t, "writers") {
			seqs[w]++
			words += fmt.Sprintf(" %c%d+%d", 'x'+w, seqs[w], hour+1-seqs[w])
		}
		whole := log(words)
		cut := rapid.IntRange(0, len(whole)-1)
		gone := [2]int{cut.Draw(t, "a"), cut.Draw(t, "b")}
		if got := audit.CompareLogs([2][]*kafka.Message{whole, whole}, gone, audittest.Hour(cut.Draw(t, "since")), false); !got.Sound() {
			t.Fatalf("%s: %+v", words, got)
		}
	})
}
