package backlog

import (
	"reflect"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/codec/record"
	"github.com/dualkafka/dualkafka/internal/codec/wire"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// The same bytes are read as each kind of stored value. What decodes must come back from being written again.
func FuzzStoredValues(f *testing.F) {
	data := record.Append(nil, &model.Record{Key: []byte("k"), Headers: []model.Header{{Key: "h"}}}, time.UnixMilli(1))
	entry := outbox.Entry{Stamp: stamp.Stamp{Producer: 1, Epoch: 2, Run: 3, Seq: 4}, At: time.Second, Data: data}
	queue := queueKey(statePrefix, outbox.QueueID{Topic: "t"})
	f.Add(data)
	f.Add(appendEntries(nil, []outbox.Entry{entry, {Partition: -1, Data: data}}))
	f.Add(appendDead(nil, outbox.DeadLetter{Topic: "t", Entry: entry}))
	f.Add(appendState(nil, outbox.State{Cursors: [2]uint64{1, 3}, End: 4, Refusals: []outbox.Refusal{{Pos: 2, Cluster: 1}}}))
	f.Fuzz(func(t *testing.T, value []byte) {
		if state, err := decodeState(queue, value); err == nil {
			if again, err := decodeState(queue, appendState(nil, state)); err != nil || !reflect.DeepEqual(again, state) {
				t.Fatalf("%+v became %+v, %v", state, again, err)
			}
		}
		if dead, err := decodeDead(deadKey(1), value); err == nil {
			if again, err := decodeDead(deadKey(1), appendDead(nil, dead)); err != nil || !reflect.DeepEqual(again.Entry.Data, dead.Entry.Data) {
				t.Fatalf("%+v became %+v, %v", dead, again, err)
			}
		}
		r := wire.NewReader(value)
		var m model.Record
		_, _ = record.Unpack(value, &m)
		if entries := readEntries(&r, nil); len(entries) > len(value) || len(m.Headers) > len(value) {
			t.Fatalf("%d entries and %d headers from %d bytes", len(entries), len(m.Headers), len(value))
		}
	})
}
