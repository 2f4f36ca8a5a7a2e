package client

import (
	"context"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// A story says what a watch finds at each second since its start.
type story struct {
	stalled func(second int) []string
	verdict func(second int) Verdict
	// silent says that the cluster tells a probe nothing. Optional.
	silent func(second int) bool
}

// An outcome has the seconds at which things happened.
type outcome struct{ probes, replacements []int }

type fakeProbe struct {
	heard func() bool
	open  *int
}

func (p fakeProbe) Heard() bool { return p.heard() }
func (p fakeProbe) Close()      { *p.open-- }

func (s story) play(t *testing.T, length time.Duration) (o outcome) {
	synctest.Test(t, func(t *testing.T) {
		began, open := time.Now(), 0
		second := func() int { return int(time.Since(began) / time.Second) }
		ctx, cancel := context.WithTimeout(t.Context(), length+time.Millisecond)
		defer cancel()
		Watch[string, fakeProbe]{
			Stalled: func() []string { return s.stalled(second()) },
			NewProbe: func() (fakeProbe, error) {
				o.probes, open = append(o.probes, second()), open+1
				return fakeProbe{func() bool { return s.silent == nil || !s.silent(second()) }, &open}, nil
			},
			Judge:   func(fakeProbe, []string) Verdict { return s.verdict(second()) },
			Replace: func() error { o.replacements = append(o.replacements, second()); return nil },
		}.Run(ctx, slog.New(slog.DiscardHandler))
		if open != 0 {
			t.Errorf("%d probes were left open", open)
		}
	})
	return o
}

func always[T any](value T) func(int) T { return func(int) T { return value } }

// between gives a value in the seconds from first up to end, and else the zero value.
func between[T any](first, end int, value T) func(int) T {
	return func(second int) (zero T) {
		if first <= second && second < end {
			return value
		}
		return zero
	}
}

var oneThing = []string{"work"}

func wantSeconds(t *testing.T, what string, got []int, want ...int) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s at %v, want %v", what, got, want)
	}
}

func TestAStuckClientIsReplacedEverMoreSlowlyWhileThatDoesNotHelp(t *testing.T) {
	o := story{stalled: always(oneThing), verdict: always(Stuck)}.play(t, 280*time.Second)
	wantSeconds(t, "replacements", o.replacements, 5, 12, 23, 42, 77, 144, 211, 278)
}

func TestAReplacementThatHelpsEndsTheBackOff(t *testing.T) {
	first, second := between(0, 13, oneThing), between(31, 36, oneThing)
	o := story{stalled: func(s int) []string { return append(first(s), second(s)...) }, verdict: always(Stuck)}.play(t, time.Minute)
	wantSeconds(t, "replacements", o.replacements, 5, 12, 35)
}

func TestOnlyWorkThatStaysStalledIsProbed(t *testing.T) {
	inTurn := func(second int) []string { return []string{string(rune('a' + second/2%2))} }
	wantSeconds(t, "probes", story{stalled: inTurn, verdict: always(Stuck)}.play(t, time.Hour).probes)

	beside := func(second int) []string { return append(inTurn(second), "stuck") }
	wantSeconds(t, "replacements", story{stalled: beside, verdict: always(Stuck)}.play(t, 10*time.Second).replacements, 5)
}

func TestOneProbeSitsOutAnOutageAndNoticesItsEnd(t *testing.T) {
	const back = 3600
	s := story{stalled: between(0, back+3, oneThing), verdict: between(back, 2*back, Stuck), silent: between(0, back, true)}
	o := s.play(t, 2*time.Hour)
	wantSeconds(t, "probes", o.probes, 3, back+2)
	wantSeconds(t, "replacements", o.replacements, back+2)

	s.stalled = between(0, back+2, oneThing)
	wantSeconds(t, "replacements of a client that finds its own way back", s.play(t, 2*time.Hour).replacements)

	wantSeconds(t, "probes of an outage with no end", s.play(t, time.Minute).probes, 3)
}

func TestAClientThatIsRightToWaitIsProbedEverMoreSlowly(t *testing.T) {
	for _, verdict := range []Verdict{Unserved, Awaited} {
		o := story{stalled: always(oneThing), verdict: always(verdict)}.play(t, 35*time.Second)
		wantSeconds(t, "probes", o.probes, 3, 5, 9, 17, 25, 33)
		wantSeconds(t, "replacements", o.replacements)
	}
}

func TestOnlyAWaitForABrokerThatCouldServeHasALimit(t *testing.T) {
	wantSeconds(t, "replacements", story{stalled: always(oneThing), verdict: always(Unserved)}.play(t, time.Hour).replacements)
	wantSeconds(t, "replacements", story{stalled: always(oneThing), verdict: always(Awaited)}.play(t, 2*longestWait).replacements, 307)
}
