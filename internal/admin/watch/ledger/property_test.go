package ledger

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// A modelWriter has a cursor for each cluster.
type modelWriter struct {
	id          stamp.ID
	epoch, last uint64
	cursors     [2]uint64
}

// play does one thing at random: writers write, resend, give up and crash; clusters fail, and lose records if lossy; the
// watch reads a little, copies a little, saves and restarts.
func (w *world) play(random *rand.Rand, writers []modelWriter, lossy bool) {
	c, x := random.IntN(2), &writers[random.IntN(len(writers))]
	m := w.logs[c]
	switch n := random.IntN(1000); {
	case n < 100:
		x.last += random.Uint64N(4)
	case n < 280:
		for goal := min(x.last, x.cursors[c]+random.Uint64N(6)); !m.down && x.cursors[c] < goal; {
			x.cursors[c]++
			r := record(x.id, x.epoch, x.cursors[c])
			r.Time = w.now.Milliseconds()
			w.append(c, r)
		}
	case n < 290:
		x.cursors[c] -= min(x.cursors[c], random.Uint64N(3))
	case n < 310:
		x.cursors[c] = min(x.last, x.cursors[c]+random.Uint64N(4))
	case n < 320:
		*x = modelWriter{id: x.id, epoch: x.epoch + 1}
	case n < 330:
		w.append(c, Record{Time: w.now.Milliseconds()})
	case n < 345:
		m.down = !m.down && random.IntN(2) == 0
	case n < 600:
		w.round(c, 1+random.IntN(30))
	case n < 750:
		w.job(c, random.IntN(12)-3)
	case n < 790:
		w.save(c, 4096)
	case n < 797:
		w.restart()
	case n < 799 && lossy:
		m.id, m.records = m.id+2, nil
	case n < 801 && lossy:
		m.records = m.records[:random.IntN(len(m.records)+1)]
		w.append(c, Record{Time: w.now.Milliseconds()}) // or it could grow back to the very same last record
	default:
		w.now += time.Duration(random.IntN(6000)) * time.Millisecond
	}
}

func TestWhateverHappensBothClustersEndUpWithEveryRecord(t *testing.T) {
	copies, runs := 0, 0
	for seed := range uint64(200) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, w, lossy := rand.New(rand.NewPCG(seed, 0)), newWorld(t), seed%2 == 1
			runs++
			w.window = 1 + random.Int64N(60)
			w.restart()
			writers := []modelWriter{{id: 100, epoch: 1}, {id: 200, epoch: 1}, {id: 300, epoch: 1}}
			for range 2000 {
				w.play(random, writers, lossy)
			}
			w.logs[a].down, w.logs[b].down = false, false
			for range 4 {
				w.round(a, 1<<30)
				w.round(b, 1<<30)
			}
			for c := range w.logs {
				w.want(c, len(w.sent[c]), w.lacks(c))
			}
			for range 100 {
				w.now += settle // A failed job's pause may be long.
				w.pass(5 * time.Second)
			}
			for c, sent := range w.sent {
				w.want(c, len(sent), 0)
				if lacks := w.lacks(c); lacks > 0 || w.givenUp[c] != [Reasons]uint64{} {
					t.Fatalf("cluster %d lacks %d, and given up: %v", c, lacks, w.givenUp)
				}
				slices.SortFunc(sent, stamp.Stamp.Compare)
				if !lossy && len(slices.Compact(slices.Clone(sent))) < len(sent) {
					t.Fatalf("cluster %d was sent a record twice: %v", c, sent)
				}
				copies += len(sent)
			}
		})
	}
	if copies < 25*runs {
		t.Errorf("only %d copies were made in %d runs", copies, runs)
	}
}

// lacks counts what only the other log has.
func (w *world) lacks(c int) uint64 {
	only := map[stamp.Stamp]bool{}
	for _, r := range w.logs[1-c].records {
		only[r.Stamp] = true
	}
	for _, r := range w.logs[c].records {
		delete(only, r.Stamp)
	}
	delete(only, stamp.Stamp{})
	return uint64(len(only))
}
