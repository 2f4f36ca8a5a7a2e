package demo

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/testkit/judge"
)

func TestTheTallyCountsAsTheJudgeDoes(t *testing.T) {
	const records = 12
	for seed := range uint64(200) {
		var ours tally
		var ledger judge.Ledger
		id := func(n int) judge.ID { return judge.ID{Partition: int32(n % partitions), Ordinal: uint64(n)} }
		for range records {
			ledger.Sent(id(ours.send()))
		}
		random, began := rand.New(rand.NewPCG(seed, 0)), time.Unix(0, 0)
		now := began
		ours.takePauses(now)
		for _, n := range random.Perm(records)[:random.IntN(records)] {
			now = now.Add(time.Duration(1+random.IntN(9)) * time.Second)
			ours.acknowledge(n, now)
			ledger.Acknowledged(id(n), now)
			other, late := random.IntN(records), random.IntN(4) == 0
			ours.deliver(other, late, now)
			ledger.Delivered(id(other), now, late)
		}
		now = now.Add(time.Second)
		receipts, delivery := ours.takePauses(now)
		if got, want := judge.Counts(ours.read()), ledger.Counts(); got != want || ours.read().Clean() != (ledger.Verdict() == nil) {
			t.Errorf("seed %d: got %+v, want %+v", seed, got, want)
		}
		if want := ledger.Pauses(began, now); receipts != want.Receipts || delivery != want.Delivery {
			t.Errorf("seed %d: got pauses of %v and %v, want %+v", seed, receipts, delivery, want)
		}
	}
}

func TestARecordThatNobodySentSpoilsTheTally(t *testing.T) {
	var ours tally
	ours.deliver(ours.send()+1, false, time.Now())
	if got := ours.read(); got.NeverSent != 1 || got.Clean() {
		t.Errorf("got %+v", got)
	}
}
