package header

import (
	"testing"

	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

func TestOriginOf(t *testing.T) {
	s := stamp.Stamp{Producer: 0x9f2c41d07ab3, Epoch: 7, Run: 0x5be0c6a1d944, Seq: 1042}
	if got, want := string(Origin{12, "Zx-_", "T/+"}.Mark([]byte(s.String()+":w=1:r=3@old:t=old:x=2"))), "1:9f2c41d07ab3:7:5be0c6a1d944:1042:w=1:x=2:r=12@Zx-_:t=T/+"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for _, test := range []struct {
		fields   string
		want     Origin
		repaired bool
	}{
		{"", Origin{}, false},
		{":x=1", Origin{}, false},
		{":r=12@Zx-_", Origin{12, "Zx-_", ""}, true},
		{":x=1:r=0@id:t=2", Origin{0, "id", "2"}, true},
		{":r=12", Origin{}, true},
		{":r=-1@id", Origin{}, true},
		{":r=9223372036854775808@id", Origin{}, true},
	} {
		if got, repaired := OriginOf([]byte(s.String() + test.fields)); got != test.want || repaired != test.repaired {
			t.Errorf("%q: got %v, %v", test.fields, got, repaired)
		}
	}
}
