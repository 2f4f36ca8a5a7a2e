package outbox_test

import (
	"testing"

	"github.com/dualkafka/dualkafka/internal/outbox"
)

func TestAClusterWhoseEntriesAreSetAsideShowsAsStalled(t *testing.T) {
	w := newWorld(0, outbox.Config{Clusters: 1, Strategy: outbox.Spool})
	w.survey(0)
	w.inFlight()
	w.tick(spillAfter)
	w.tick(spillAfter / 2)
	if s := w.box.Status(w.now).Clusters[0]; s.SetAside != 4 || s.Stalled != 1 || s.Err == nil {
		t.Fatalf("%+v", s)
	}
	w.land(0, false)
	if s := w.box.Status(w.now).Clusters[0]; s.Open != 0 {
		t.Fatalf("after a confirmation: %+v", s)
	}
}
