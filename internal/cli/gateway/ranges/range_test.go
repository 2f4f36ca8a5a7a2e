package ranges

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestZonesKeepTheirOrderWhateverTheCounters(t *testing.T) {
	for _, value := range []uint32{0, 1<<19 - 3, 1<<20 - 2, math.MaxUint32 - 1} {
		c := Counters{value, value, value}
		for range 4 {
			reader, member, answer := c.Next(Readers).Start(), c.Next(Members).Start(), c.Next(Latest).Middle()
			if reader <= Nowhere || reader.Zone() != Readers || member.Zone() != Members || answer.Zone() != Latest || answer >= 1<<53 {
				t.Errorf("from %d: %d, %d and %d", value, reader, member, answer)
			}
		}
	}
}

// A client follows the offsets as Kafka's do, and now and then goes back. Each record is a byte that has its own number.
func TestAClientGetsTheRecordOfItsOffsetOrARefusal(t *testing.T) {
	for seed := range uint64(300) {
		random, number := rand.New(rand.NewPCG(seed, 0)), Number(1)
		r, at, next := New(number.Start()), number.Start(), 0
		been, finished := map[Offset]int{}, 0
		for step := 0; next < int(r.Count()) || step < 200; step++ {
			switch action := random.IntN(10); {
			case step >= 200:
			case action < 3:
				data := make([]byte, 1+random.IntN(4))
				for i := range data {
					data[i] = byte(r.Count()) + byte(i)
				}
				r.Append(data, len(data))
				continue
			case action == 3:
				number++
				r.Jump(number.Start())
				r.DropJumps()
			case action == 4:
				r.Finish(at)
				r.Trim(random.IntN(200))
				finished = max(finished, next)
			case action == 5:
				back := at - Offset(random.IntN(6))
				if record, ok := been[back]; ok && r.Has(back) {
					at, next = back, record
				} else if ok && record >= finished {
					t.Fatalf("seed %d: record %d is not finished, and has gone", seed, record)
				}
			}
			if _, ok := r.Finish(r.End() + 1); ok || !r.Has(at) {
				t.Fatalf("seed %d: at %d of %+v", seed, at, r)
			}
			batches, _ := r.Read(at, random.IntN(8), true)
			for _, b := range batches {
				if b.Data == nil {
					at = b.Offset + 1
				}
				for i, record := range b.Data {
					if offset := b.Offset + Offset(i); offset >= at {
						if record != byte(next) {
							t.Fatalf("seed %d: got record %d, want %d", seed, record, next)
						}
						been[offset], at, next = next, offset+1, next+1
					}
				}
			}
		}
	}
}

func TestARangeIsFullBeforeItsOffsetsRunOut(t *testing.T) {
	r := New(Number(5).Start())
	r.Append(nil, 1<<32-reserve-1)
	if r.Full() {
		t.Error("it is full too soon")
	}
	r.Append(nil, 1)
	if !r.Full() {
		t.Error("it is not full")
	}
}

func TestARecordThatWasNotGivenCannotBeSkipped(t *testing.T) {
	start := Number(5).Start()
	r := New(start)
	r.Append([]byte("a"), 1)
	r.Append([]byte("b"), 1)
	r.Read(start, 1, true)
	if _, finished := r.Finish(start + 2); finished || r.Has(start+2) || !r.Has(start+1) {
		t.Errorf("a client that has only the first record: %+v", r)
	}
	r.AllowSeekToEnd()
	r.Append([]byte("c"), 1)
	if _, finished := r.Finish(start + 2); !finished || r.Has(start+3) || r.Ready() != r.Unfinished() {
		t.Errorf("a client that was told the end: %+v", r)
	}
}

func TestJumpsGoWithTheirRecords(t *testing.T) {
	r := New(Number(1).Start())
	for n := Number(2); n < 100; n++ {
		at := r.End()
		r.Append([]byte("a"), 1)
		r.Read(at, 1, true)
		r.Finish(at + 1)
		r.Trim(0)
		r.Jump(n.Start())
		r.DropJumps()
		if len(r.jumps) > 2 || !r.Has(at+1) {
			t.Fatalf("after %d: %+v", n, r)
		}
	}
}
