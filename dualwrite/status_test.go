package dualwrite_test

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func TestAWriterIsReadyWhileItCanGiveReceipts(t *testing.T) {
	p := newPair(t, 1)
	w := p.open(func(o *dualwrite.Options) { o.Ack = dualwrite.AckCluster })
	p.a.Kill()
	w.awaitState(cluster.A, dualwrite.Down)
	w.awaitState(cluster.B, dualwrite.Healthy)
	rig.Must(t, w.Ready())
	p.b.Kill()
	w.awaitState(cluster.B, dualwrite.Down)
	if w.Ready() == nil {
		t.Error("it is ready with both clusters down")
	}
	rig.Must(t, p.a.Restart())
	rig.Await(t, w.Ready)
	w.close()
	if err := w.Ready(); !errors.Is(err, dualwrite.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestEachReceiptIsTimed(t *testing.T) {
	p := newPair(t, 1)
	w := p.open(func(o *dualwrite.Options) { o.Ack = dualwrite.AckCluster })
	began := time.Now()
	w.write(0, 10)
	p.killBoth()
	w.send(10, 13, 20)
	sent := time.Now()
	w.await("a spill", func(s dualwrite.Status) bool { return s.OnlyOnDisk == 3 })
	waited := time.Since(sent)
	p.restartBoth()
	w.flush()

	h := w.Status().TimeToReceipt
	first, _ := slices.BinarySearch(h.Bounds, waited)
	var all, slow uint64
	for i, count := range h.Counts {
		all += count
		if i >= first {
			slow += count
		}
	}
	if all != 13 || slow < 3 || h.Seconds < 3*waited.Seconds() || h.Seconds > 13*time.Since(began).Seconds() {
		t.Errorf("3 of 13 records waited for %v or more, and the histogram is %+v", waited, h)
	}
}

func TestStatusMarshalsItsErrorsAsText(t *testing.T) {
	text, err := json.Marshal(dualwrite.Status{
		Accepted: 3, DiskErr: errors.New("no space"),
		Clusters: []dualwrite.ClusterStatus{{State: dualwrite.Healthy}, {Name: cluster.B, State: dualwrite.Down, Err: errors.New("no answer")}},
	})
	rig.Must(t, err)
	var got struct {
		Accepted int
		DiskErr  string
		Clusters []map[string]json.RawMessage
	}
	rig.Must(t, json.Unmarshal(text, &got))
	a, b := got.Clusters[0], got.Clusters[1]
	if got.Accepted != 3 || got.DiskErr != "no space" || string(a["Err"]) != "null" || string(b["Err"]) != `"no answer"` || string(b["State"]) != `"down"` {
		t.Errorf("%s", text)
	}
}
