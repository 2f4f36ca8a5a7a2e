package chaos

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
)

// A story is a made-up history of one record. Its times are in seconds from when that is produced.
type story struct {
	writer            string
	receipt, delivery float64
	// newRun makes the record the first of a writer that has run before. Otherwise its run is well under way.
	newRun bool
	// onlyInB and onDisk are what its receipt says, if not that cluster a has it.
	onlyInB, onDisk bool
	events          []event
}

func second(s float64) time.Duration { return time.Minute + time.Duration(s*float64(time.Second)) }

func struck(target string, h harm, cluster int, from, until float64) event {
	f := fault{Harm: h, Role: broker, Cluster: cluster, Lasts: second(until) - second(from)}
	if target != "broker" {
		f.Role = roleOf(target)
	}
	return event{At: second(from), Fault: &f}
}

func stalled(of probe, cluster int, from, until float64) event {
	return event{At: second(from), Stall: &stall{of, cluster, second(until) - second(from)}}
}

func moved(to int, from, until float64) []event {
	return []event{{At: second(from), Process: firstMember, Revoked: &struct{}{}}, {At: second(until), Process: to, Assigned: &struct{}{}}}
}

func (s story) history() []event {
	role, owner := roleOf(cmp.Or(s.writer, "breaker-first")), firstMember
	for _, e := range s.events {
		if e.Assigned != nil {
			owner = e.Process
		}
	}
	history := append([]event{
		{At: second(-50), Process: firstMember, Assigned: &struct{}{}},
		struck("broker", frozen, 1, -40, -39), // ends the warm-up
	}, s.events...)
	write := func(seq, epoch uint64, at float64, got receipt, receiptAt float64, member int, deliveredAt float64) {
		got.ID, got.Stamp = idOf(seq), stampOf(seq)
		got.Stamp.Epoch = epoch
		history = append(history,
			event{At: second(at), Process: theWriter, Accepted: &got.ID},
			event{At: second(receiptAt), Process: theWriter, Receipt: &got},
			event{At: second(deliveredAt), Process: member, Batch: &batch{
				Records: []delivered{{ID: got.ID, Stamp: got.Stamp}},
				Streams: []checkpoint.Stream{{StreamID: checkpoint.StreamOf(got.Stamp), Mark: seq}},
			}},
			event{At: second(60), Landed: &landed{0, got.ID, got.Stamp}}, event{At: second(60), Landed: &landed{1, got.ID, got.Stamp}})
	}
	got := receipt{InA: !s.onlyInB && !s.onDisk, InB: s.onlyInB || cast[role].name == "journal-all", OnDisk: s.onDisk}
	if s.newRun {
		history = append(history, event{At: second(-1), Process: theWriter, Opened: &opened{role, 7, 2}})
		write(1, 2, 0, got, s.receipt, owner, s.delivery)
	} else {
		history = append(history, event{At: second(-31), Process: theWriter, Opened: &opened{role, 7, 1}})
		write(1, 1, -30, receipt{InA: true, InB: true}, -30, firstMember, -30)
		write(2, 1, 0, got, s.receipt, owner, s.delivery)
	}
	return history
}

func TestAPauseIsABreachUnlessALimitExplainsIt(t *testing.T) {
	const a, b, inTime = 0, 1, waitKind("")
	var (
		bIsDead    = []event{struck("broker", killed, b, -1, 20)}
		cutOff     = append([]event{struck("breaker-first", linkCut, a, -1, 3)}, bIsDead...)
		staticAway = []event{struck("static-member", stopped, 0, -1, 10)}
	)
	for name, test := range map[string]struct {
		story
		late waitKind
	}{
		"all is prompt":                    {story{receipt: 0.1, delivery: 0.6, events: bIsDead}, inTime},
		"a receipt waits for the dead one": {story{receipt: 1, delivery: 0.1, events: bIsDead}, forReceipt},
		"a partition that stays pauses":    {story{delivery: 1, events: bIsDead}, forDelivery},

		"the machine stalls":         {story{receipt: 2, delivery: 2, events: []event{stalled(sleep, 0, 0, 1.5)}}, inTime},
		"it stalls for less":         {story{delivery: 2, events: []event{stalled(sleep, 0, 0, 1), stalled(syncedWrite, 0, 0, 1)}}, forDelivery},
		"it stalls at another time":  {story{delivery: 2, events: []event{stalled(sleep, 0, 2, 9)}}, forDelivery},
		"the only broker stalls":     {story{receipt: 1.5, delivery: 2, events: append([]event{stalled(roundTrip, a, 0, 2)}, bIsDead...)}, inTime},
		"one of two brokers is slow": {story{delivery: 2, events: []event{stalled(roundTrip, a, 0, 2)}}, forDelivery},

		"level all waits SpillAfter": {story{writer: "journal-all", receipt: 1.6, delivery: 0.1, events: bIsDead}, inTime},
		"level all waits longer":     {story{writer: "journal-all", receipt: 1.8, delivery: 0.1, events: bIsDead}, forReceipt},
		"its delivery waits too":     {story{writer: "journal-all", receipt: 1.6, delivery: 1.6, events: bIsDead}, forDelivery},

		"with both gone it goes to disk": {story{onDisk: true, receipt: 1.6, delivery: 8, events: cutOff}, inTime},
		"it is slow to go to disk":       {story{onDisk: true, receipt: 2, delivery: 8, events: cutOff}, forReceipt},
		"it is slow to come off it":      {story{onDisk: true, receipt: 1, delivery: 10, events: cutOff}, forDelivery},
		"the writer is frozen":           {story{receipt: 4.3, delivery: 4.3, events: []event{struck("breaker-first", frozen, 0, 0, 4.3)}}, inTime},
		"another writer is frozen":       {story{receipt: 4.3, events: []event{struck("spool-first", frozen, 0, 0, 4.3)}}, forReceipt},
		"it dies after the receipt":      {story{delivery: 3, events: []event{struck("breaker-first", killed, 0, 0.1, 5)}}, forDelivery},
		"it dies with the only cluster that has the record": {story{onlyInB: true, delivery: 6, events: []event{
			struck("breaker-first", killed, 0, 0.1, 5), struck("broker", killed, b, 0.01, 20),
		}}, inTime},

		"a start beside a silent cluster": {story{newRun: true, receipt: 1.1, delivery: 1.1, events: bIsDead}, inTime},
		"a start beside two healthy ones": {story{newRun: true, receipt: 1.1}, forReceipt},
		"a hold":                          {story{newRun: true, delivery: 6, events: bIsDead}, inTime},
		"a hold past GapTimeout":          {story{newRun: true, delivery: 7, events: bIsDead}, forDelivery},
		"a hold that both could end":      {story{newRun: true, delivery: 5}, forDelivery},

		"a handover":                     {story{delivery: 6.5, events: moved(secondMember, -0.5, 6)}, inTime},
		"a pause after a handover":       {story{delivery: 3, events: moved(secondMember, -0.5, 2)}, forDelivery},
		"a long handover":                {story{delivery: 12, events: moved(secondMember, -0.5, 12)}, forHandover},
		"a static member's session":      {story{delivery: 12, events: slices.Concat(staticAway, moved(secondMember, -1, 12))}, inTime},
		"a handover to the same process": {story{delivery: 2, events: moved(firstMember, -0.5, 2)}, forDelivery},

		"a harsh stretch":       {story{delivery: 9, events: []event{{At: second(0.5), Harsh: &stretch{time.Minute}}}}, inTime},
		"a pause before it too": {story{delivery: 9, events: []event{{At: second(1), Harsh: &stretch{time.Minute}}}}, forDelivery},
	} {
		_, breach := judgeHistory(test.history())
		if test.late == inTime && breach != nil ||
			test.late != inTime && (breach == nil || breach.Promise != "P5" || !strings.HasPrefix(breach.What, "the "+string(test.late))) {
			t.Errorf("%s: got %v, want a late %q", name, breach, test.late)
		}
	}
}

func TestOnlyAWaitWithADeadlineThroughoutCountsAsHeld(t *testing.T) {
	s, _ := judgeHistory(story{onDisk: true, receipt: 1, delivery: 4, events: []event{
		struck("breaker-first", linkCut, 0, -1, 3), struck("broker", killed, 1, -1, 20),
	}}.history())
	if receipts, deliveries := len(s.held(forReceipt)), len(s.held(forDelivery)); receipts != 2 || deliveries != 1 {
		t.Errorf("%d receipts and %d deliveries were held to a deadline, want 2 and 1", receipts, deliveries)
	}
}
