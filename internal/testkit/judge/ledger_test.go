package judge

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func second(n int) time.Time { return time.Unix(int64(n), 0) }

// play reports a story whose steps are an event and an id: sent, acknowledged, delivered, or delivered late.
func play(t *testing.T, story string) *Ledger {
	t.Helper()
	var ledger Ledger
	for step := range strings.FieldsSeq(story) {
		events, name, _ := strings.Cut(step, ":")
		id, err := ParseID([]byte(name))
		if err != nil {
			t.Fatal(err)
		}
		for _, event := range events {
			switch event {
			case 's':
				ledger.Sent(id)
			case 'a':
				ledger.Acknowledged(id, second(0))
			case 'd', 'l':
				ledger.Delivered(id, second(0), event == 'l')
			}
		}
	}
	return &ledger
}

func TestCounts(t *testing.T) {
	for name, test := range map[string]struct {
		story string
		want  Counts
		clean bool
	}{
		"all is well":          {"sad:0/0/1 sad:0/0/5", Counts{Sent: 2, Acknowledged: 2, Delivered: 2}, true},
		"reports in any order": {"das:0/0/1 adsas:0/0/2", Counts{Sent: 2, Acknowledged: 2, Delivered: 2}, true},
		"no receipt":           {"s:0/0/1 sd:0/0/2", Counts{Sent: 2, Delivered: 1}, true},
		"separate sequences":   {"sd:0/0/3 sd:0/1/2 sd:1/0/1", Counts{Sent: 3, Delivered: 3}, true},
		"late":                 {"sd:0/0/2 sl:0/0/1", Counts{Sent: 2, Delivered: 2, Late: 1}, true},
		"lost":                 {"sa:0/0/1 sd:0/0/2", Counts{Sent: 2, Acknowledged: 1, Delivered: 1, Lost: 1}, false},
		"repeated":             {"sd:0/0/1 sd:0/0/2 dl:0/0/1", Counts{Sent: 2, Delivered: 2, Repeated: 2}, false},
		"out of order":         {"sd:0/0/3 sd:0/0/1 sd:0/0/2", Counts{Sent: 3, Delivered: 3, OutOfOrder: 2}, false},
		"never sent":           {"d:0/0/1", Counts{Delivered: 1, NeverSent: 1}, false},
	} {
		ledger := play(t, test.story)
		if got := ledger.Counts(); got != test.want || (ledger.Verdict() == nil) != test.clean {
			t.Errorf("%s: got %+v and %v, want %+v (clean: %v)", name, got, ledger.Verdict(), test.want, test.clean)
		}
		if exact := test.clean && name != "no receipt" && name != "late"; (ledger.Exact() == nil) != exact {
			t.Errorf("%s: got %v, want exact to be %v", name, ledger.Exact(), exact)
		}
	}
}

func TestPartitionsAreCountedApartAndRepeatsTakenOnce(t *testing.T) {
	ledger := play(t, "sadd:0/0/1 sa:0/1/1")
	if got, want := ledger.Counts(1), (Counts{Sent: 1, Acknowledged: 1, Lost: 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if first, again := ledger.TakeRepeats(), ledger.TakeRepeats(); !slices.Equal(first, []ID{{0, 0, 1}}) || again != nil {
		t.Errorf("got %v, and then %v", first, again)
	}
}

func TestLostNamesTheFirstRecords(t *testing.T) {
	ledger := play(t, "sa:1/0/1 sa:0/2/9 sad:0/0/1 s:0/0/2 sa:0/2/3")
	if got, want := ledger.Lost(2), []ID{{0, 2, 3}, {0, 2, 9}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPauses(t *testing.T) {
	var ledger Ledger
	for ordinal, at := range []int{10, 17, 11, 12, 20} {
		ledger.Acknowledged(ID{Ordinal: uint64(ordinal)}, second(at))
	}
	ledger.Delivered(ID{Ordinal: 1}, second(11), false)
	ledger.Delivered(ID{Ordinal: 1}, second(15), false)
	ledger.Delivered(ID{Ordinal: 2}, second(19), false)

	for name, test := range map[string]struct{ from, to, receipts, delivery int }{
		"whole run":        {10, 20, 5, 8},
		"cut at the start": {15, 20, 3, 4},
		"cut at the end":   {10, 14, 2, 3},
		"nothing happened": {30, 40, 10, 10},
		"reversed":         {20, 10, 0, 0},
	} {
		want := Pauses{Receipts: time.Duration(test.receipts) * time.Second, Delivery: time.Duration(test.delivery) * time.Second}
		if got := ledger.Pauses(second(test.from), second(test.to)); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestReportsFromManyGoroutines(t *testing.T) {
	const writers, records = 4, 500
	var ledger Ledger
	var group sync.WaitGroup
	for writer := range writers {
		for _, report := range []func(ID){
			ledger.Sent,
			func(id ID) { ledger.Acknowledged(id, second(1)) },
			func(id ID) { ledger.Delivered(id, second(1), false) },
			func(ID) { ledger.Pauses(second(2), second(3)) },
		} {
			group.Go(func() {
				for ordinal := range uint64(records) {
					report(ID{Writer: writer, Ordinal: ordinal})
				}
			})
		}
	}
	group.Wait()
	const all = writers * records
	if got, want := ledger.Counts(), (Counts{Sent: all, Acknowledged: all, Delivered: all}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestParseID(t *testing.T) {
	want := ID{Writer: 2, Partition: 5, Ordinal: 1 << 63}
	if got, err := ParseID([]byte(want.String() + " and padding")); got != want || err != nil {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
	for _, payload := range []string{"", "1/2", "1/2/3/4", "x/2/3", "1/4294967296/3", "1/2/3x"} {
		if id, err := ParseID([]byte(payload)); err == nil {
			t.Errorf("%q was read as %v", payload, id)
		}
	}
}
