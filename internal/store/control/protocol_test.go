package control

import (
	"bufio"
	"errors"
	"io"
	"net"
	"reflect"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// replay stands in for a writer of version 1, for one request.
func replay(t *testing.T, request, reply string) *Client {
	dir := t.TempDir()
	var listener net.Listener
	rig.Must(t, withAddress(dir, func(path string) (err error) { listener, err = net.Listen("unix", path); return err }))
	done := make(chan struct{})
	t.Cleanup(func() { _ = listener.Close(); <-done })
	go func() {
		defer close(done)
		conn, err := listener.Accept()
		if err != nil {
			t.Error(err)
			return
		}
		defer func() { _ = conn.Close() }()
		if got, _ := bufio.NewReader(conn).ReadString('\n'); got != request+"\n" {
			t.Errorf("sent %s, want %s", got, request)
		}
		_, _ = io.WriteString(conn, reply)
	}()
	return &Client{dir: dir, epoch: 7}
}

func is[T any](t *testing.T, want T) func(T, error) {
	return func(got T, err error) {
		t.Helper()
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v\nwant %+v", got, err, want)
		}
	}
}

// Most names on the wire are those of Go fields, some in package outbox. Never change these texts: released writers
// and tools speak them.
func TestVersion1IsStillSpoken(t *testing.T) {
	const (
		queueText = `"Topic":"orders","Partition":3,"Kind":2`
		entryText = `{"Stamp":"1:00000000000a:7:00000000000b:9","Partition":4,"At":5,"Data":"/w=="}`
	)
	ctx, queue := rig.Context(t), outbox.QueueID{Topic: "orders", Partition: 3, Kind: outbox.Aside}
	entry := outbox.Entry{Stamp: stamp.Stamp{Producer: 10, Epoch: 7, Run: 11, Seq: 9}, Partition: 4, At: 5, Data: []byte{0xff}}

	is(t, Status{
		Producer: 10, Epoch: 7, Clusters: []ClusterStatus{{ID: "x", State: "down", Err: "why", Backlog: 1, SetAside: 2, Confirmed: 3, Refused: 4}},
		OnlyOnDisk: 5, DeadLetters: 6, LastDeadLetter: 8, GivenUp: 9, OnlyOnDiskSince: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
		DiskBytes: 10, Lost: 11, MayHaveLostMore: true, PID: 12, Strategy: "spool", Pending: 13, Dropped: 14,
		MemoryBytes: 15, MaxMemory: 16, DiskRoom: 17, MaxDisk: 18, DiskErr: "full", DiskDamaged: true,
	})(replay(t, `{"Version":1,"Op":"status","Epoch":7}`, `{"Result":{"Producer":"00000000000a","Epoch":7,
		"Clusters":[{"ID":"x","State":"down","Err":"why","Backlog":1,"SetAside":2,"Confirmed":3,"Refused":4}],
		"OnlyOnDisk":5,"DeadLetters":6,"LastDeadLetter":8,"GivenUp":9,"OnlyOnDiskSince":"2026-01-02T03:04:05Z",
		"DiskBytes":10,"Lost":11,"MayHaveLostMore":true,"PID":12,"Strategy":"spool","Pending":13,"Dropped":14,
		"MemoryBytes":15,"MaxMemory":16,"DiskRoom":17,"MaxDisk":18,"DiskErr":"full","DiskDamaged":true}}`).Status(ctx))

	is(t, outbox.Stored{
		Meta:   outbox.Meta{Clusters: 2, ClusterIDs: [2]string{"x", "y"}, GivenUp: 1, DeadLetters: 3, LastDeadLetter: 4, Lost: 5, MayHaveLostMore: true},
		Queues: []outbox.State{{QueueID: queue, Cursors: [2]uint64{7, 9}, End: 11, Refusals: []outbox.Refusal{{Pos: 8, Cluster: 1, Code: 10}}}},
	})(replay(t, `{"Version":1,"Op":"stored","Epoch":7}`, `{"Result":{"Meta":{"clusters":2,"cluster_ids":["x","y"],"given_up":1,
		"dead_letters":3,"last_dead_letter":4,"lost":5,"may_have_lost_more":true},"Partitions":null,
		"Queues":[{`+queueText+`,"Cursors":[7,9],"End":11,"Refusals":[{"Pos":8,"Cluster":1,"Code":10}]}]}}`).Stored(ctx))

	is(t, Page{From: 8, Entries: []outbox.Entry{entry}})(replay(t,
		`{"Version":1,"Op":"read","Epoch":7,"Place":{"Queue":{`+queueText+`},"Pos":1,"MaxBytes":2}}`,
		`{"Result":{"From":8,"Entries":[`+entryText+`]}}`).Read(ctx, Place{Queue: queue, Pos: 1, MaxBytes: 2}))

	is(t, []outbox.DeadLetter{{ID: 2, Topic: "orders", Partition: 3, Entry: entry, Codes: [2]int{10, 87}, Acknowledged: true}})(replay(t,
		`{"Version":1,"Op":"dead-letters","Epoch":7,"After":1}`,
		`{"Result":[{"ID":2,"Topic":"orders","Partition":3,"Entry":`+entryText+`,"Codes":[10,87],"Acknowledged":true}]}`).DeadLetters(ctx, 1))

	is(t, Removed{Seen: 2, Found: 1})(replay(t,
		`{"Version":1,"Op":"remove","Epoch":7,"Removal":{"IDs":[4,5],"Retry":true}}`,
		`{"Result":{"Seen":2,"Found":1}}`).Remove(ctx, Removal{IDs: []uint64{4, 5}, Retry: true}))

	is(t, outbox.Debt{Until: 1, Owed: [2]uint64{2, 3}, Progress: 4})(replay(t,
		`{"Version":1,"Op":"ship","Epoch":7,"Until":1}`, `{"Result":{"Until":1,"Owed":[2,3],"Progress":4}}`).Ship(ctx, 1))

	is(t, outbox.Effect{InNoCluster: 2, InOneCluster: 3})(replay(t,
		`{"Version":1,"Op":"amend","Epoch":7,"Amendment":{"Action":"move","Topic":"t","To":"u","Cluster":1,"Execute":true}}`,
		`{"Result":{"InNoCluster":2,"InOneCluster":3}}`).Amend(ctx, Amendment{outbox.Amendment{Action: outbox.Move, Topic: "t", To: "u", Cluster: 1}, true}))
	is(t, true)(replay(t, `{"Version":1,"Op":"amending","Epoch":7}`, `{"Result":true}`).Amending(ctx))

	for cause, want := range map[string]error{"damaged": disk.ErrDamaged, "gone": ErrGone, "unknown": errUnknown} {
		c := replay(t, `{"Version":1,"Op":"status","Epoch":7}`, `{"Failure":{"Text":"why","Cause":"`+cause+`"}}`)
		if _, err := c.Status(ctx); !errors.Is(err, want) || err.Error() != "why" {
			t.Errorf("%s: got %v", cause, err)
		}
	}
}
