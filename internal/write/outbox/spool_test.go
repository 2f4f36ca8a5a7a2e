package outbox_test

import (
	"testing"

	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

func TestAClusterWhoseEntriesAreSetAsideShowsAsStalled(t *testing.T) {
	r := newRig(outbox.Config{Clusters: 1, Strategy: outbox.Spool})
	r.survey(0)
	r.inFlight()
	r.tick(spillAfter)
	r.tick(spillAfter / 2)
	if s := r.box.Status(r.now).Clusters[0]; s.SetAside != 4 || s.Stalled != 1 || s.Err == nil {
		t.Fatalf("%+v", s)
	}
	r.confirm(0)
	if s := r.box.Status(r.now).Clusters[0]; s.Open != 0 {
		t.Fatalf("after a confirmation: %+v", s)
	}
}

func TestAReceiptNeedsNoDrainAfterItsClusterIsReplaced(t *testing.T) {
	for name, before := range map[string]bool{"set aside before": true, "set aside after": false} {
		r := newRig(outbox.Config{Clusters: 2, Strategy: outbox.Spool, Ack: outbox.AckAll})
		setAside := func() {
			r.append("t")
			r.exchange(0)
			r.tick(0)
		}
		r.survey(0)
		r.box.SetReachable(1, false, r.now)
		setAside()
		if !before {
			r.sync()
			r.deliver()
		}
		r.box.Identify(0, "another", r.now)
		r.box.Answered(0, "t", outbox.Answer{Partitions: 1}, r.now, r.now)
		if !before {
			setAside()
		}
		r.sync()
		receipts := r.deliver()
		for r.send(0); len(r.pending[0]) > 0; r.send(0) {
			if send := &r.pending[0][0]; send.Entries == nil {
				r.box.Loaded(send, make([]outbox.Entry, 1), nil, r.now)
			}
			r.confirm(0)
		}
		receipts += r.deliver()
		if receipts != 1 {
			t.Errorf("%s: %d receipts", name, receipts)
		}
	}
}
