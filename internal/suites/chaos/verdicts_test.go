package chaos

import (
	"slices"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/merge"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// The processes of a made-up history.
const theWriter, firstMember, secondMember = 1, 2, 3

func stampOf(seq uint64) stamp.Stamp { return stamp.Stamp{Producer: 7, Epoch: 1, Run: 9, Seq: seq} }

func idOf(seq uint64) recordID { return recordID{theWriter, int(seq)} }

func knowing(mark uint64, gaps ...checkpoint.Range) []checkpoint.Stream {
	return []checkpoint.Stream{{StreamID: checkpoint.StreamOf(stampOf(mark)), Mark: mark, Gaps: gaps}}
}

// produced is three acknowledged records, of which cluster b has the first inB.
func produced(inB uint64) []event {
	events := []event{{Process: theWriter, Opened: &opened{writers[0], 7, 1}}}
	for seq := uint64(1); seq <= 3; seq++ {
		events = append(events, event{Process: theWriter, Accepted: new(idOf(seq))},
			event{Process: theWriter, Receipt: &receipt{ID: idOf(seq), Stamp: stampOf(seq), InA: true}},
			event{Landed: &landed{0, idOf(seq), stampOf(seq)}})
		if seq <= inB {
			events = append(events, event{Landed: &landed{1, idOf(seq), stampOf(seq)}})
		}
	}
	return events
}

func assigned(member int) event { return event{Process: member, Assigned: &struct{}{}} }

func handed(member int, after []checkpoint.Stream, seqs ...uint64) event {
	b := &batch{Streams: after}
	for _, seq := range seqs {
		b.Records = append(b.Records, delivered{ID: idOf(seq), Stamp: stampOf(seq)})
	}
	return event{Process: member, Batch: b}
}

// aSecondApart times the events. Nothing is held to P5, since no fault comes before the records.
func aSecondApart(parts ...[]event) []event {
	history := slices.Concat(parts...)
	for i := range history {
		history[i].At = time.Duration(i+1) * time.Second
	}
	return history
}

func committing(cluster int, mark uint64) event {
	metadata, _ := checkpoint.Checkpoint{Streams: knowing(mark)}.Encode(checkpoint.MaxMetadata)
	return event{Commit: &commit{cluster, metadata}}
}

func TestADeliveryIsExcusableUntilBothClustersHaveItsCommit(t *testing.T) {
	s, breach := judgeHistory(aSecondApart(produced(3), []event{
		assigned(firstMember), handed(firstMember, knowing(2), 1, 2), committing(0, 2), committing(1, 1),
		{Harsh: &stretch{time.Minute}}, handed(firstMember, knowing(3), 3),
	}))
	if n := s.counts[countExcusable]; breach != nil || n != 2 {
		t.Errorf("%d deliveries are excusable, want the second and the third; %v", n, breach)
	}
}

func TestMadeUpHistoriesGetTheirVerdicts(t *testing.T) {
	var (
		two       = handed(firstMember, knowing(2), 1, 2)
		committed = committing(0, 2)
		crash     = event{Process: firstMember, Ended: &ending{Crashed: true}}
		cutOff    = event{Fault: &fault{Harm: linkCut, Role: members[0], Lasts: time.Second}}
		onB       = committing(1, 2)
		harsh     = event{Harsh: &stretch{time.Minute}}
		next      = assigned(secondMember)
		rest      = handed(secondMember, knowing(3), 3)
		again     = handed(secondMember, knowing(3), 1, 2, 3)
		skipping  = handed(firstMember, knowing(3, checkpoint.Range{First: 2, Last: 2}), 1, 3)
	)
	skipping.Batch.Gaps = []merge.Gap{{First: stampOf(2), Last: stampOf(2)}}
	for name, test := range map[string]struct {
		inB    uint64
		group  []event
		broken string
	}{
		"a handover":                             {3, []event{two, next, rest}, ""},
		"a repeat after a crash":                 {3, []event{two, harsh, crash, next, again}, ""},
		"a repeat after a cut link":              {3, []event{two, harsh, cutOff, next, again}, ""},
		"a repeat in a calm stretch":             {3, []event{two, cutOff, next, again}, "P2"},
		"a harsh stretch with no excuse":         {3, []event{two, harsh, next, again}, "P2"},
		"a repeat from before the harsh stretch": {3, []event{two, committed, onB, harsh, cutOff, next, again}, "P2"},
		"a loss":                                 {3, []event{two}, "P1"},
		"a repeat after a handover":              {3, []event{two, next, again}, "P2"},
		"a repeat of what was committed":         {3, []event{two, committed, harsh, crash, next, again}, "P2"},
		"disorder across a handover":             {3, []event{skipping, next, handed(secondMember, knowing(3), 2)}, "P3"},
		"a checkpoint that claims too much":      {3, []event{handed(firstMember, knowing(1), 1), next, rest}, "P4"},
		"a cluster left short":                   {2, []event{two, next, rest}, "P6"},
	} {
		history := aSecondApart(produced(test.inB), []event{assigned(firstMember)}, test.group)
		if _, breach := judgeHistory(history); breach == nil && test.broken != "" || breach != nil && breach.Promise != test.broken {
			t.Errorf("%s: got %v, want %q", name, breach, test.broken)
		}
	}
}
