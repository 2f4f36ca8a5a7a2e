package checkpoint_test

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

var sample = checkpoint.Checkpoint{
	Version:     checkpoint.Version{Claim: checkpoint.Claim{Generation: 3, Term: 12, Owner: "billing-0/AB12"}, Counter: 900, Released: true},
	Width:       6,
	Reset:       true,
	OverflowRef: checkpoint.OverflowRef{Slot: 1, Sum: 0xfeedbeef, Chunks: []checkpoint.Chunk{{Partition: 2, Offset: 300}}},
	Since:       1798156800000,
	Lanes: [2]checkpoint.Lane{
		{Identity: checkpoint.Identity{ClusterID: "A", TopicID: "t"}, Position: checkpoint.Position{Offset: 10, Read: 12}, Floor: 2, Unscanned: 7},
	},
	Streams: []checkpoint.Stream{
		{StreamID: checkpoint.StreamID{Producer: 0x9f2c41d07ab3, Epoch: 7, Run: 0x5be0c6a1d944}, Mark: 1042, Gaps: checkpoint.Gaps{{First: 1, Last: 4}, {First: 9, Last: 9}}, Seen: 400 * time.Second},
		{StreamID: checkpoint.StreamID{Producer: 1, Epoch: 1, Run: 2}, Mark: 5, Seen: 500 * time.Second, Settled: true},
	},
}

// format1 is sample as it is stored in clusters. It must stay readable for good.
const format1 = "dualkafka1:AwwPYmlsbGluZy0wL0FCMTKJDoCg/dOqNA0CQQJ0CgICBwEBAAAAAAEB7/229w8CrAL0AwKfLEHQerNb4Mah2UQHkgjIAQIBAwUAAAAAAAABAAAAAAACAQUBAK+F+2I"

func TestFormat1(t *testing.T) {
	if got, _ := sample.Encode(checkpoint.MaxMetadata); got != format1 {
		t.Errorf("encoded as %s", got)
	}
	if got, err := checkpoint.Decode(format1); err != nil || !reflect.DeepEqual(got, sample) {
		t.Errorf("decoded as %+v, %v", got, err)
	}
}

func TestWhatIsNoCheckpointIsNamed(t *testing.T) {
	for text, want := range map[string]error{
		"": checkpoint.ErrForeign, "host-7": checkpoint.ErrForeign, "dualkafka:x": checkpoint.ErrForeign,
		"dualkafka2:": checkpoint.ErrNewer, "dualkafka1:": checkpoint.ErrDamaged, format1[:40]: checkpoint.ErrDamaged,
		format1[:30] + "_" + format1[31:]: checkpoint.ErrDamaged, format1[:30] + "/" + format1[31:]: checkpoint.ErrDamaged,
	} {
		if _, err := checkpoint.Decode(text); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", text, err, want)
		}
	}
}

// The fuzzer would never find a checksum, so each input is given the right one.
func FuzzDecode(f *testing.F) {
	const prefix = "dualkafka1:"
	body, _ := base64.RawStdEncoding.DecodeString(format1[len(prefix):])
	f.Add(body[:len(body)-crc32.Size])
	f.Fuzz(func(t *testing.T, body []byte) {
		text := prefix + base64.RawStdEncoding.EncodeToString(binary.BigEndian.AppendUint32(body, crc32.ChecksumIEEE(body)))
		commit := &checkpoint.Commit{Identity: sample.Lanes[0].Identity, Metadata: text, Overflow: body}
		r, err := checkpoint.Resume([2]*checkpoint.Commit{commit, commit}, time.Now())
		again, _ := r.Encode(1 << 30)
		if _, failed := checkpoint.Decode(again); err != nil || failed != nil {
			t.Fatal(err, failed)
		}
	})
}

const seqs = 200

func delivered(c checkpoint.Checkpoint) map[stamp.Stamp]bool {
	set := map[stamp.Stamp]bool{}
	for _, s := range c.Streams {
		for seq := range s.Mark {
			set[stamp.Stamp{Producer: s.Producer, Seq: seq + 1}] = true
		}
		for _, gap := range s.Gaps {
			for seq := gap.First; seq <= gap.Last; seq++ {
				delete(set, stamp.Stamp{Producer: s.Producer, Seq: seq})
			}
		}
	}
	return set
}

func randomCheckpoint(random *rand.Rand, streams int) checkpoint.Checkpoint {
	c := checkpoint.Checkpoint{Lanes: sample.Lanes}
	for producer := range streams {
		s := checkpoint.Stream{StreamID: checkpoint.StreamID{Producer: stamp.ID(producer), Epoch: 1}, Mark: 2 + random.Uint64N(seqs)}
		s.Gaps = checkpoint.Gaps{{First: 1, Last: s.Mark - 1}}
		for range random.IntN(2 * seqs) {
			s.Gaps.Fill(random.Uint64N(seqs))
		}
		c.Streams = append(c.Streams, s)
	}
	return c
}

func TestMakingItFitNeverClaimsARecord(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		whole := randomCheckpoint(random, 1+random.IntN(200))
		text, forgotten := whole.Encode(checkpoint.MaxMetadata)
		fitted, err := checkpoint.Decode(text)
		if err != nil || len(text) > checkpoint.MaxMetadata || len(fitted.Streams)+forgotten != len(whole.Streams) {
			t.Fatalf("seed %d: %d bytes, %d streams and %d forgotten, %v", seed, len(text), len(fitted.Streams), forgotten, err)
		}
		truth := delivered(whole)
		for s := range delivered(fitted) {
			if !truth[s] {
				t.Fatalf("seed %d: %+v would be skipped", seed, s)
			}
		}
	}
}

func TestTakeInKeepsWhatEitherDelivered(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		ours, theirs := randomCheckpoint(random, 3), randomCheckpoint(random, 2)
		theirs.Streams[0].Mark += 2 * seqs
		want := delivered(ours)
		for s := range delivered(theirs) {
			want[s] = true
		}
		text, _ := theirs.Encode(checkpoint.MaxMetadata)
		r := checkpoint.Resumption{Checkpoint: ours, Found: true}
		news, err := r.TakeIn(0, checkpoint.Commit{Identity: ours.Lanes[0].Identity, Metadata: text}, time.Now())
		if !news || err != nil || !reflect.DeepEqual(delivered(r.Checkpoint), want) {
			t.Fatalf("seed %d: news %v, %v, %+v", seed, news, err, r)
		}
		if news, _ := r.TakeIn(0, checkpoint.Commit{Identity: ours.Lanes[0].Identity, Metadata: text}, time.Now()); news {
			t.Fatalf("seed %d: news a second time", seed)
		}
	}
}

func TestAHigherGenerationBeatsAHigherCounter(t *testing.T) {
	var commits [2]*checkpoint.Commit
	for c, version := range []checkpoint.Version{{Claim: checkpoint.Claim{Generation: 1, Term: 9}, Counter: 500}, {Claim: checkpoint.Claim{Generation: 2}}} {
		text, _ := checkpoint.Checkpoint{Version: version}.Encode(checkpoint.MaxMetadata)
		commits[c] = &checkpoint.Commit{Identity: checkpoint.Identity{ClusterID: "ab"[c : c+1]}, Metadata: text}
	}
	if r, err := checkpoint.Resume(commits, time.Now()); err != nil || r.Generation != 2 {
		t.Fatalf("%+v, %v", r, err)
	}
}

func TestAnOverflowRestoresEveryStreamAndAWrongOneNone(t *testing.T) {
	for _, streams := range []int{1, 30, 500} {
		whole := randomCheckpoint(rand.New(rand.NewPCG(1, 0)), streams)
		head, overflow, forgotten := whole.Split(checkpoint.MaxMetadata)
		if (overflow == nil) != (streams <= 30) || forgotten > 0 {
			t.Fatalf("%d streams: %d bytes of overflow, %d forgotten", streams, len(overflow), forgotten)
		}
		if overflow != nil {
			head.OverflowRef = head.OverflowRef.Next(overflow)
			head.OverflowRef.Chunks = slices.Repeat([]checkpoint.Chunk{{Partition: math.MaxInt32, Offset: math.MaxInt64}}, 8)
		}
		text, left := head.Encode(checkpoint.MaxMetadata)
		resume := func(overflow []byte) checkpoint.Checkpoint {
			r, err := checkpoint.Resume([2]*checkpoint.Commit{{Identity: whole.Lanes[0].Identity, Metadata: text, Overflow: overflow}}, time.Now())
			if err != nil || left > 0 {
				t.Fatal(err, left)
			}
			return r.Checkpoint
		}
		if !reflect.DeepEqual(delivered(resume(overflow)), delivered(whole)) {
			t.Errorf("%d streams: not restored", streams)
		}
		_, another, _ := randomCheckpoint(rand.New(rand.NewPCG(2, 0)), 500).Split(checkpoint.MaxMetadata)
		if !reflect.DeepEqual(delivered(resume(another)), delivered(head)) {
			t.Errorf("%d streams: another checkpoint's overflow was believed", streams)
		}
	}
}

func TestAnOverflowHasALimit(t *testing.T) {
	var whole checkpoint.Checkpoint
	for producer := range 100_000 {
		huge := uint64(1) << 60
		whole.Streams = append(whole.Streams, checkpoint.Stream{
			StreamID: checkpoint.StreamID{Producer: stamp.ID(producer), Epoch: huge}, Mark: huge, Gaps: checkpoint.Gaps{{First: huge / 4, Last: huge / 2}},
		})
	}
	if _, overflow, forgotten := whole.Split(checkpoint.MaxMetadata); len(overflow) > 8*checkpoint.ChunkSize || forgotten == 0 || forgotten > 20_000 {
		t.Fatalf("%d bytes, %d forgotten", len(overflow), forgotten)
	}
}

func TestALaneThatStartedOverBeatsItsHigherOffsetFromBefore(t *testing.T) {
	id := checkpoint.Identity{ClusterID: "A"}
	before := checkpoint.Lane{Identity: id, Position: checkpoint.Position{Offset: 9, Read: 9}}
	after := checkpoint.Lane{Identity: id, Position: checkpoint.Position{Offset: 2, Read: 2}, Floor: 9}
	for _, order := range [][2]checkpoint.Lane{{before, after}, {after, before}} {
		r := checkpoint.Resumption{Checkpoint: checkpoint.Checkpoint{Lanes: [2]checkpoint.Lane{order[0]}}, Found: true}
		text, _ := checkpoint.Checkpoint{Lanes: [2]checkpoint.Lane{order[1]}}.Encode(checkpoint.MaxMetadata)
		if _, err := r.TakeIn(0, checkpoint.Commit{Identity: id, Metadata: text}, time.Now()); err != nil || r.Lanes[0] != after {
			t.Errorf("%+v, %v", r.Lanes[0], err)
		}
	}
}

// A repaired copy is dropped unseen if its source is between the floor and the offset. Kafka's tool may have set this
// offset to the earliest, so what retention took before it must not count as read.
func TestABareOffsetDoesNotVouchForWhatRetentionTook(t *testing.T) {
	const start, end = 100, 200
	id := checkpoint.Identity{ClusterID: "A", TopicID: "t"}
	for _, offset := range []int64{0, start - 1, start, start + 1, end} {
		resumed, err := checkpoint.Resume([2]*checkpoint.Commit{{Identity: id, Offset: offset}}, time.Now())
		if lane := resumed.Lanes[0].Within(start, end); err != nil || lane.Floor != start || lane.Offset != max(offset, start) {
			t.Errorf("at %d: %+v, %v", offset, lane, err)
		}
	}
	if read := (checkpoint.Lane{Identity: id, Position: checkpoint.Position{Offset: start}}).Within(start, end); read.Floor != 0 {
		t.Errorf("a lane that was read up to the log's start has the floor %d", read.Floor)
	}
}
