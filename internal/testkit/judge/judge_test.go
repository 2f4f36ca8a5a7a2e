package judge_test

import (
	"go/build"
	"strings"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/testkit/judge"
)

func TestTheJudgeSharesNoCodeWithWhatItJudges(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range pkg.Imports {
		if strings.Contains(path, ".") {
			t.Errorf("it imports %s", path)
		}
	}
}

func TestALongOutageExcusesRepeatsOnlyIfItFollowsCloselyOnTheOtherClusters(t *testing.T) {
	const session = 6 * time.Second
	for pause, want := range map[time.Duration]bool{session: true, 2 * session: false} {
		var now time.Duration
		j := judge.New(judge.Terms{Clusters: 2, Session: session}, func() time.Duration { return now }, func(judge.Note) {})
		j.Troubled(judge.Outage, 1, time.Second)
		now += time.Second + pause
		j.Troubled(judge.Outage, 0, time.Minute)
		now += time.Minute + session
		if j.Lenient() != want {
			t.Errorf("with %v between the outages, lenient is %v", pause, !want)
		}
		now += session
		if j.Lenient() {
			t.Errorf("with %v between the outages, the excuse does not end", pause)
		}
	}
}
