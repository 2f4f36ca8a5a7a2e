package stamp_test

import (
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const sample = "1:9f2c41d07ab3:7:5be0c6a1d944:1042"

func TestFurtherFieldsAreIgnored(t *testing.T) {
	for _, extra := range []string{":", ":r=12@abc", ":future:fields"} {
		if s, err := stamp.Parse([]byte(sample + extra)); err != nil || s.String() != sample {
			t.Errorf("with %q: got %v, %v", extra, s, err)
		}
	}
}

func TestParseNamesTheBadField(t *testing.T) {
	for text, field := range map[string]string{
		"":                                  "version",
		"2:9f2c41d07ab3:7:5be0c6a1d944:1":   "version",
		"01:9f2c41d07ab3:7:5be0c6a1d944:1":  "version",
		"1:9F2C41D07AB3:7:5be0c6a1d944:1":   "producer",
		"1:9f2c41d07ab:7:5be0c6a1d944:1":    "producer",
		"1:9f2c41d07ab3:0:5be0c6a1d944:1":   "epoch",
		"1:9f2c41d07ab3:07:5be0c6a1d944:1":  "epoch",
		"1:9f2c41d07ab3:+7:5be0c6a1d944:1":  "epoch",
		"1:9f2c41d07ab3:7:5be0c6a1d9440:1":  "run",
		"1:9f2c41d07ab3:7:5be0c6a1d944":     "seq",
		"1:9f2c41d07ab3:7:5be0c6a1d944:0":   "seq",
		"1:9f2c41d07ab3:7:5be0c6a1d944:1\n": "seq",

		"1:9f2c41d07ab3:7:5be0c6a1d944:18446744073709551616": "seq",
	} {
		s, err := stamp.Parse([]byte(text))
		if !errors.Is(err, stamp.ErrSyntax) || !strings.Contains(err.Error(), field) || !s.IsZero() {
			t.Errorf("%q: got %v, %v; want an error about the %s", text, s, err, field)
		}
	}
}

func TestLongestStamp(t *testing.T) {
	want := stamp.Stamp{Producer: 1, Epoch: math.MaxUint64, Run: 1<<48 - 1, Seq: math.MaxUint64}
	text := want.String()
	if got, err := stamp.Parse([]byte(text)); got != want || len(text) != stamp.MaxLen {
		t.Fatalf("%q (MaxLen %d) came back as %v, %v", text, stamp.MaxLen, got, err)
	}
}

func TestParseDoesNotAllocate(t *testing.T) {
	good, bad := []byte(sample), []byte("garbage")
	if n := testing.AllocsPerRun(100, func() { _, _ = stamp.Parse(good); _, _ = stamp.Parse(bad) }); n != 0 {
		t.Fatalf("%v allocations", n)
	}
}

func TestEpochOutranksSeq(t *testing.T) {
	old, young := stamp.Stamp{Epoch: 9, Run: 2, Seq: 500}, stamp.Stamp{Epoch: 10, Run: 1, Seq: 1}
	if old.Compare(young) != -1 || young.Compare(old) != 1 || old.Compare(old) != 0 {
		t.Fatal("wrong order")
	}
}

func TestJSON(t *testing.T) {
	type fields struct {
		Set, Zero stamp.Stamp
		ID        stamp.ID
	}
	const text = `{"Set":"` + sample + `","Zero":"","ID":"0000000000ff"}`
	var f fields
	if err := json.Unmarshal([]byte(text), &f); err != nil {
		t.Fatal(err)
	}
	if got, err := json.Marshal(f); string(got) != text || f.Set.Seq != 1042 || f.ID != 255 {
		t.Fatalf("got %s, %v from %+v", got, err, f)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add(sample + ":r=1@x")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := stamp.Parse([]byte(text))
		if err == nil && !strings.HasPrefix(text+":", s.String()+":") {
			t.Fatalf("%q is not the one way to write %v", text, s)
		}
	})
}
