package header_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// These are stored in clusters, and docs/merge.md has them. They must never change.
const (
	bare   = "1:9f2c41d07ab3:7:5be0c6a1d944:1042"
	fields = ":w=1i9lna4ic00:i=cGF5LTE3"
	checks = ":c=evp7ud09up7g0"
)

var (
	noon   = time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)
	orders = header.PlaceOf("orders", 3)
)

const own, brokers = false, true // whose timestamp it is

func message(value string, timestamp time.Time, appendTime bool) *model.Fetched {
	return &model.Fetched{AppendTime: appendTime, Record: model.Record{Timestamp: timestamp, Headers: []model.Header{{Key: stamp.Header, Value: []byte(value)}}}}
}

func TestTheFieldsAreAsDocumented(t *testing.T) {
	text := header.AppendFields(nil, time.Hour, []byte("pay-17"))
	header.SetTime(text, time.Duration(noon.UnixNano()))
	if got := string(header.AppendChecks(text, orders, noon)); got != fields+checks || len(text) != header.FieldsLen([]byte("pay-17")) {
		t.Errorf("got %s", got)
	}
	h := header.Read(message(bare+":x=1"+fields+":y"+checks, noon, own), orders)
	if h.Stamp.String() != bare || !h.WallTime().Equal(noon) || string(h.ID.Bytes()) != "pay-17" || h.Origin != nil {
		t.Errorf("got %+v", h)
	}
}

func TestAStampCountsOnlyInItsPlace(t *testing.T) {
	const whole, copied = bare + fields + checks, bare + fields + checks + ":r=5@east"
	later := noon.Add(time.Millisecond)
	for name, test := range map[string]struct {
		m       *model.Fetched
		place   header.Place
		stamped bool
	}{
		"as written":                     {message(whole, noon, own), orders, true},
		"in another topic":               {message(whole, noon, own), header.PlaceOf("orders-retry", 3), false},
		"in another partition":           {message(whole, noon, own), header.PlaceOf("orders", 0), false},
		"sent back to its partition":     {message(whole, later, own), orders, false},
		"dated by the broker":            {message(whole, later, brokers), orders, true},
		"dated by another topic's":       {message(whole, later, brokers), header.PlaceOf("retry", 3), false},
		"repaired, with a broker's date": {message(copied, later, own), orders, true},
		"repaired, and forwarded":        {message(copied, noon, own), header.PlaceOf("retry", 3), false},
		"with checks that are cut":       {message(whole[:len(whole)-1], noon, own), orders, false},
		"with empty checks":              {message(bare+":c=", noon, own), orders, false},
		"of a writer that has no checks": {message(bare, later, own), 0, true},
	} {
		if h := header.Read(test.m, test.place); h.Stamp.IsZero() == test.stamped || !test.stamped && (h.Time != 0 || h.ID != nil) {
			t.Errorf("%s: got %+v", name, h)
		}
	}
}

func FuzzAnyIDStaysData(f *testing.F) {
	for _, id := range []string{"", "a", ":r=0@east", "\x00\xff\n", ":c=", "=", fields} {
		f.Add([]byte(id))
	}
	f.Fuzz(func(t *testing.T, id []byte) {
		_, _ = header.Parse(append([]byte(bare), id...)) // It must not panic.
		value := header.AppendChecks(header.AppendFields([]byte(bare), time.Second, id), orders, noon)
		h := header.Read(message(string(value), noon, own), orders)
		if !bytes.Equal(h.ID.Bytes(), id) || h.Time != time.Second || h.Origin != nil {
			t.Errorf("%s is read as %+v", value, h)
		}
	})
}
