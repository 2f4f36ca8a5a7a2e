package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dualkafka/dualkafka/internal/sim/judge"
)

type count int

const (
	countAccepted count = iota
	countAcknowledged
	countCopies
	countCommits
	countAssigned
	countDelivered
	countLate
	countGaps
	countRepeats
	countLenient
)

var countNames = [...]string{
	"records produced", "records acknowledged", "copies in the two logs", "commits", "partitions assigned", "deliveries",
	"deliveries flagged late", "gaps reported", "repeats", "deliveries while a fault could have excused a living member's repeat",
}

// A summary is the figures of a run. The waits are those of the immortal writer's records, from Produce on.
type summary struct {
	began, lasted time.Duration
	faults        map[string]int
	counts        [len(countNames)]int
	notes         map[judge.Note]int

	receiptWaits, deliveryWaits []time.Duration
}

func newSummary() *summary { return &summary{faults: map[string]int{}, notes: map[judge.Note]int{}} }

func (s *summary) String() string {
	var b strings.Builder
	row := func(n int, name string) { fmt.Fprintf(&b, "%10d  %s\n", n, name) }
	for _, kind := range slices.Sorted(maps.Keys(s.faults)) {
		row(s.faults[kind], "fault: "+kind)
	}
	for c, name := range countNames {
		row(s.counts[c], name)
	}
	fmt.Fprintf(&b, "%9d%%  of the deliveries, that is\n", 100*s.counts[countLenient]/max(s.counts[countDelivered], 1))
	for _, note := range judge.Notes {
		if n := s.notes[note]; n > 0 {
			row(n, string(note))
		}
	}
	fmt.Fprintf(&b, "wait for a receipt: %s\nwait for delivery: %s\n", spread(s.receiptWaits), spread(s.deliveryWaits))
	return b.String()
}

func spread(waits []time.Duration) string {
	if len(waits) == 0 {
		return "none"
	}
	slices.Sort(waits)
	at := func(percent int) time.Duration { return waits[(len(waits)-1)*percent/100].Round(time.Millisecond) }
	return fmt.Sprintf("median %v, 90%% %v, 99%% %v, longest %v", at(50), at(90), at(99), at(100))
}
