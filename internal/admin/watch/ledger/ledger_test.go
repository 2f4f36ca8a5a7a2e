package ledger

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const a, b = 0, 1

func TestATailAndAnUnseenStreamAreCopiedOnceTheyHaveSettled(t *testing.T) {
	w := newWorld(t)
	w.pass(2 * settle)
	w.write(a, 'x', 1, 10)
	w.write(b, 'x', 1, 6)
	w.write(b, 'y', 1, 3)
	w.pass(settle - 2*time.Second)
	w.want(a, 0, 3)
	w.want(b, 0, 4)
	if got := w.l.Standing(a).Oldest; got != record('y', 1, 1).Time {
		t.Errorf("the oldest is of %d", got)
	}
	w.pass(5 * settle)
	w.want(a, 3, 0)
	w.want(b, 4, 0)
}

func TestSettleCountsFromAClustersReturn(t *testing.T) {
	w := newWorld(t)
	w.pass(settle)
	w.logs[b].down = true
	w.write(a, 'x', 1, 500)
	w.pass(10 * settle)
	w.want(b, 0, 500)
	w.logs[b].down = false
	w.pass(settle - 2*time.Second)
	w.want(b, 0, 500)
	w.pass(5 * time.Second)
	w.want(b, 500, 0)
}

func TestAnAdvancingRefillIsLeftAloneAndSoIsTheNextEpoch(t *testing.T) {
	w := newWorld(t)
	w.write(a, 'x', 1, 20)
	w.append(a, record('x', 2, 1))
	for seq := range uint64(15) {
		w.write(b, 'x', seq+1, seq+1)
		w.pass(settle / 2)
	}
	w.want(b, 0, 6)
	w.pass(settle)
	w.want(b, 6, 0)
}

func TestLiveTrafficDoesNotShieldAHoleThatItHasPassed(t *testing.T) {
	w := newWorld(t)
	w.write(a, 'x', 1, 10)
	w.append(a, record('x', 2, 1)) // of a copy of the directory
	for seq := uint64(2000); seq < 2040; seq++ {
		w.write(a, 'x', seq, seq)
		w.pass(time.Second)
		w.write(b, 'x', seq, seq)
	}
	w.pass(time.Second)
	w.want(b, 11, 0)
}

func TestAWriterThatNeverReachesAClusterIsCopiedAsItGoes(t *testing.T) {
	w := newWorld(t)
	for seq := range uint64(300) {
		w.write(a, 'x', seq+1, seq+1)
		w.pass(time.Second)
		if lacks := w.l.Standing(b).Lacks; lacks > 45 {
			t.Fatalf("b lacks %d", lacks)
		}
	}
}

func TestAJobStopsForAWriterThatReturns(t *testing.T) {
	w := newWorld(t)
	w.write(a, 'x', 1, 10)
	for w.l.Due(b, w.now).Empty() {
		w.now += time.Second
		w.round(a, 100)
		w.round(b, 100)
	}
	w.write(b, 'x', 1, 1)
	w.round(b, 100)
	if w.l.Take(b, w.logs[a].records[1]) {
		t.Fatal("the next record of the refill is copied")
	}
	w.l.Finish(b, Done, w.now)
	w.want(b, 0, 9)
}

func TestAReaderThatLagsCopiesNothing(t *testing.T) {
	w := newWorld(t)
	w.write(a, 'x', 1, 200)
	for range 200 {
		w.append(b, Record{})
	}
	w.write(b, 'x', 1, 200)
	for range 500 {
		w.now += time.Second
		w.round(a, 1000)
		w.round(b, 2)
		w.job(b, -1)
	}
	w.want(b, 0, 0)
}

func TestWhatRetentionTookIsNoSingle(t *testing.T) {
	for first := range 2 {
		w := newWorld(t)
		w.write(a, 'y', 1, 3)
		w.write(a, 'x', 1, 10)
		w.write(b, 'y', 1, 3)
		w.write(b, 'x', 1, 8)
		// This writer's records were stored a little out of the order of their times.
		early, late := record('z', 1, 1), record('z', 1, 2)
		early.Time = record('x', 1, 6).Time + 1000
		late.Time = early.Time
		w.append(a, early)
		w.append(a, late)
		w.append(b, late)
		w.logs[b].start = 8
		w.round(first, 1000)
		w.save(a, 4096)
		w.restart()
		w.pass(5 * time.Second)
		w.want(b, 0, 2)
		w.pass(3 * settle)
		w.want(b, 2, 0)
	}
}

func TestASingleThatIsTrimmedIsDropped(t *testing.T) {
	w := newWorld(t)
	w.write(a, 'x', 1, 10)
	w.pass(5 * time.Second)
	w.logs[a].start = 7
	w.pass(time.Second)
	w.want(b, 0, 3)
	w.pass(2 * settle)
	w.want(b, 3, 0)
}

func TestARefusedRecordIsSentOnceAndStillCounts(t *testing.T) {
	w := newWorld(t)
	w.logs[b].refuses = func(s stamp.Stamp) bool { return s.Seq%5 < 2 }
	w.write(a, 'x', 1, 20)
	w.pass(5 * settle)
	w.save(b, 4096)
	w.restart()
	w.pass(5 * settle)
	w.want(b, 20, 8)
	w.write(b, 'x', 1, 20)
	w.pass(2 * time.Second)
	w.want(b, 20, 0)
	if w.givenUp[b] != [Reasons]uint64{Refusal: 8} {
		t.Errorf("given up: %v", w.givenUp)
	}
}

func TestDamageIsMendedOrGivenUp(t *testing.T) {
	w := newWorld(t)
	w.write(a, 'x', 1, 10)
	w.write(b, 'x', 1, 5)
	w.logs[b].damaged[1] = true
	w.logs[b].hides = func(s stamp.Stamp) bool { return s.Seq == 9 }
	w.pass(5 * time.Second)
	w.logs[a].damaged[6] = true
	w.pass(10 * settle)
	w.want(b, 4+maxCopies, 1)
	if !w.logs[b].has(record('x', 1, 2).Stamp) || w.givenUp[b] != [Reasons]uint64{Damage: 2} {
		t.Errorf("given up: %v", w.givenUp)
	}
}

func TestALogThatWasRestoredAndHasGrownIsNoticed(t *testing.T) {
	w := newWorld(t)
	for c := range w.logs {
		w.write(c, 'x', 1, 10)
	}
	w.pass(settle)
	w.logs[b].records = w.logs[b].records[:4]
	for c := range w.logs {
		w.write(c, 'x', 11, 30)
	}
	w.pass(2 * settle)
	w.want(b, 6, 0)
	if !w.logs[b].has(record('x', 1, 5).Stamp) {
		t.Errorf("these were copied: %v", w.sent[b])
	}
}

func TestAResendIsNoSingle(t *testing.T) {
	w := newWorld(t)
	w.write(a, 'x', 1, 10)
	w.write(b, 'x', 1, 10)
	w.pass(settle)
	w.save(a, 4096)
	w.restart()
	w.write(a, 'x', 8, 10)
	w.pass(2 * settle)
	w.want(b, 0, 0)
}

func TestWorkAndStateFollowTheTraffic(t *testing.T) {
	w := newWorld(t)
	for seq := uint64(1); seq < 100_000; seq += 100 {
		w.write(a, 'x', seq, seq+99)
		w.write(b, 'x', max(seq, 11)-10, seq+89) // b always trails
		w.pass(time.Second)
		if w.l.entries > 5 {
			t.Fatalf("%d entries", w.l.entries)
		}
	}
	w.save(a, 256)
	w.restart()
	w.read = 0
	w.pass(2 * settle)
	w.want(b, 10, 0)
	if w.read > 20 {
		t.Errorf("%d offsets were read after a restart", w.read)
	}
}

func TestManyStreamsWaitForTheOtherLogAndTrueHolesAreGivenUp(t *testing.T) {
	w := newWorld(t)
	w.room = LeastRoom
	w.restart()
	for writer := range stamp.ID(500) {
		w.write(a, writer+1, 1, 2)
		w.write(b, writer+1, 1, 2)
	}
	w.pass(10 * settle)
	w.want(a, 0, 0)
	w.want(b, 0, 0)
	for writer := range stamp.ID(500) {
		w.write(a, writer+1000, 1, 2)
	}
	w.pass(20 * settle)
	if lost := w.givenUp[b][Memory]; lost == 0 || int(lost)+len(w.sent[b]) != 1000 || w.givenUp[a][Memory] > 0 {
		t.Errorf("%d were sent, and given up: %v", len(w.sent[b]), w.givenUp)
	}
}

func TestABadSavedStateIsRefusedOrHarmless(t *testing.T) {
	w := newWorld(t)
	w.write(a, 'x', 1, 10)
	w.write(b, 'x', 4, 6)
	w.write(b, 'y', 1, 3)
	w.pass(time.Second)
	w.save(a, 4096)
	good := w.saved[a]
	for i := range len(good) - 1 {
		for _, bad := range []string{good[:i], good[:i] + string(good[i]^1) + good[i+1:]} {
			if err := w.l.Resume(a, bad, w.now); !errors.Is(err, ErrSaved) {
				t.Fatalf("%q: %v", bad, err)
			}
		}
	}
	// With a checksum that matches, it must at least leave a Ledger that works.
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		raw, _ := savedText.DecodeString(good[len(prefix):])
		raw = raw[:len(raw)-crc32.Size]
		raw[random.IntN(len(raw))] = byte(random.IntN(256) >> random.IntN(8))
		w.saved = [2]string{}
		w.restart()
		if w.l.Resume(a, prefix+savedText.EncodeToString(binary.BigEndian.AppendUint32(raw, crc32.ChecksumIEEE(raw))), w.now) == nil {
			w.pass(2 * time.Second)
		}
	}
}

func TestTheClustersMayChangePlaces(t *testing.T) {
	w := newWorld(t)
	w.write(a, 'x', 1, 100)
	w.write(b, 'x', 1, 90)
	w.pass(time.Second)
	w.save(a, 4096)
	w.logs, w.saved, w.read = [2]*modelLog{w.logs[b], w.logs[a]}, [2]string{"", w.saved[a]}, 0
	w.restart()
	w.pass(time.Second)
	w.want(a, 0, 10)
	if w.read != 2 {
		t.Errorf("%d offsets were read, and only the witnesses need be", w.read)
	}
}
