package sequence

import (
	"math"
	"testing"
)

func TestVerdicts(t *testing.T) {
	var table Table[int]
	for i, step := range []struct {
		Span
		verdict Verdict
		outcome int
	}{
		1:  {Span{0, math.MaxInt32 - 1, 3}, New, 0},
		2:  {Span{0, 1, 1}, New, 1}, // the numbers wrap
		3:  {Span{0, math.MaxInt32 - 1, 3}, Retry, 1},
		4:  {Span{0, 3, 1}, OutOfOrder, 2},
		5:  {Span{0, 1, 2}, OutOfOrder, 2},
		6:  {Span{1, 2, 1}, OutOfOrder, 2},
		7:  {Span{1, 0, 1}, New, 2},
		8:  {Span{0, 2, 1}, Fenced, 0},
		9:  {Span{1, 1, 1}, New, 7},
		10: {Span{1, 0, 1}, Retry, 7},
	} {
		if i == 0 {
			continue
		}
		verdict, outcome := table.Judge(Key{}, step.Span)
		if verdict != step.verdict || outcome != step.outcome {
			t.Errorf("step %d: got %d and %d, want %+v", i, verdict, outcome, step)
		}
		if verdict == New {
			table.Accept(Key{}, step.Span, i)
		}
	}
}

func TestOnlyIdleProducersAreForgotten(t *testing.T) {
	var table Table[bool]
	busy, span := Key{Producer: -1}, Span{Count: 1}
	table.Judge(busy, span)
	table.Accept(busy, span, true)
	for producer := range int64(5 * generation) {
		table.Judge(Key{Producer: producer}, span)
		if producer%(generation/2) > 0 {
			continue
		}
		if verdict, _ := table.Judge(busy, span); verdict != Retry {
			t.Fatalf("it is forgotten after %d others", producer)
		}
	}
	if n := len(table.young) + len(table.old); n > 2*generation {
		t.Errorf("%d are remembered", n)
	}
}

func TestATryWithdrawsOnlyItself(t *testing.T) {
	var table Table[string]
	span := Span{First: 5, Count: 2}
	for _, try := range []string{"first", "second"} {
		table.Forget(Key{})
		table.Judge(Key{}, span)
		table.Accept(Key{}, span, try)
	}
	for _, step := range []struct {
		try  string
		want Verdict
	}{{"first", Retry}, {"second", New}} {
		table.Withdraw(Key{}, span, step.try)
		if verdict, _ := table.Judge(Key{}, span); verdict != step.want {
			t.Errorf("without the %s try, the verdict is %d", step.try, verdict)
		}
	}
}
