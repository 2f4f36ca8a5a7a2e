package formats

import (
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/internal/codec/record"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func TestFormat2RecordHasItsTimeAndID(t *testing.T) {
	const packed = "\x80\xf8\xe4\xbe\x82\x67" + "\x02k\x02v" + "\x02" + "\x0adualwrite\x1a:w=1i9lna4ic00:i=cGF5LTE3" + "\x02h\x00"
	noon := time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)
	given := &model.Record{Key: []byte("k"), Value: []byte("v"), Headers: []model.Header{{Key: "h"}, {Key: header.IDKey, Value: []byte("pay-17")}}}
	same(t, "packed", string(record.Append(nil, given, noon)), packed)

	var m model.Record
	text, err := record.Unpack([]byte(packed), &m)
	rig.Must(t, err)
	fields := header.ReadFields(text)
	same(t, "times", [2]time.Time{m.Timestamp.UTC(), fields.WallTime().UTC()}, [2]time.Time{noon, noon})
	same(t, "id", string(fields.ID.Bytes()), "pay-17")
	same(t, "headers", m.Headers, given.Headers[:1])
}
