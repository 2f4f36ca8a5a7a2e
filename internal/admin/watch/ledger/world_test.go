package ledger

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const settle = 30 * time.Second

// A modelLog is a partition in one cluster.
type modelLog struct {
	id      int
	records []Record // by offset, the trimmed ones too
	start   int64
	down    bool
	damaged map[int64]bool
	// refuses and hides say which copies it refuses, and which it confirms and stores damaged.
	refuses, hides func(stamp.Stamp) bool
}

func (m *modelLog) has(s stamp.Stamp) bool {
	return slices.ContainsFunc(m.records[m.start:], func(r Record) bool { return r.Stamp == s && !m.damaged[r.Offset] })
}

// A world is two logs, and a shell around a Ledger that does one thing at a time.
type world struct {
	t      *testing.T
	l      *Ledger
	now    time.Duration
	logs   [2]*modelLog
	saved  [2]string
	room   int
	window int64

	sent    [2][]stamp.Stamp // refused or not
	givenUp [2][Reasons]uint64
	read    int
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, now: time.Second, room: 1 << 16, window: 1 << 16}
	w.logs = [2]*modelLog{{id: 1, damaged: map[int64]bool{}}, {id: 2, damaged: map[int64]bool{}}}
	w.restart()
	return w
}

func (w *world) restart() {
	w.l = New(Config{
		Settle: settle, Window: w.window, OnVoid: func(int) {}, OnEarlyTrim: func(int) {},
		OnGiveUp: func(c int, why Reason, n uint64) { w.givenUp[c][why] += n },
	})
	w.l.Room = w.room
	for c, text := range w.saved {
		if text == "" || w.logs[c].down {
			continue
		}
		if err := w.l.Resume(c, text, w.now); err != nil {
			w.t.Fatal(err)
		}
	}
}

func (w *world) save(c, limit int) bool {
	text, ok := w.l.Save(c, limit)
	if len(text) > limit {
		w.t.Fatalf("%d bytes are saved, of %d", len(text), limit)
	}
	if ok {
		w.saved[c] = text
	}
	return ok
}

func (w *world) append(c int, r Record) {
	r.Offset = int64(len(w.logs[c].records))
	w.logs[c].records = append(w.logs[c].records, r)
}

// record returns one whose time is as many hours as its epoch has thousands and its seq ones.
func record(writer stamp.ID, epoch, seq uint64) Record {
	return Record{Stamp: stamp.Stamp{Producer: writer, Epoch: epoch, Run: writer + stamp.ID(epoch), Seq: seq}, Time: int64(epoch*1000+seq) * 3_600_000}
}

// write appends some of a writer's first epoch.
func (w *world) write(c int, writer stamp.ID, first, last uint64) {
	for seq := first; seq <= last; seq++ {
		w.append(c, record(writer, 1, seq))
	}
}

// round reads at most so many offsets of a cluster.
func (w *world) round(c, most int) {
	m := w.logs[c]
	w.now += time.Millisecond
	if m.down {
		w.l.Down(c)
		return
	}
	e := w.l.Begin(c, Log{ID: fmt.Sprint(m.id), Extent: Extent{m.start, int64(len(m.records))}, Clock: 1 << 60, Expiry: NoTime}, w.now)
	for offset := e.Start; offset < min(e.End, e.Start+int64(most)); offset++ {
		w.read++
		if m.damaged[offset] {
			w.l.Damaged(c)
		} else if !w.l.Add(c, m.records[offset], w.now) {
			break
		}
		w.l.Passed(c, offset+1)
	}
	w.checkBook()
}

// job copies what is due, but fails after so many records.
func (w *world) job(c, most int) {
	e, to, from := w.l.Due(c, w.now), w.logs[c], w.logs[1-c]
	if e.Empty() {
		return
	}
	outcome := Done
	for offset := e.Start; offset < e.End; offset++ {
		if to.down || from.down || most == 0 || offset < from.start || offset >= int64(len(from.records)) {
			outcome = Failed
			break
		}
		r := from.records[offset]
		if from.damaged[offset] {
			outcome = DoneButDamaged
		} else if w.l.Take(c, r) {
			most--
			w.copy(c, r)
		}
	}
	w.l.Finish(c, outcome, w.now)
	w.checkBook()
}

func (w *world) copy(c int, r Record) {
	to := w.logs[c]
	w.sent[c] = append(w.sent[c], r.Stamp)
	if to.refuses != nil && to.refuses(r.Stamp) {
		w.l.Refused(c, r)
		return
	}
	to.damaged[int64(len(to.records))], r.Repaired = to.hides != nil && to.hides(r.Stamp), true
	w.append(c, r)
}

// pass lets time go by, with a round and a job for each cluster in each second.
func (w *world) pass(d time.Duration) {
	for end := w.now + d; w.now < end; w.now += time.Second {
		for c := range w.logs {
			w.round(c, 1<<30)
			w.job(c, -1)
		}
	}
}

func (w *world) checkBook() {
	w.t.Helper()
	entries, runs, uneven := 0, [2]int{}, 0
	for _, st := range w.l.streams {
		entries += st.entries()
		if !st.even() {
			uneven++
		}
		for c, list := range st.singles {
			runs[c] += len(list)
			for i, r := range list {
				if r.first > r.last || r.to < r.from || r.size() > uint64(r.to-r.from+1) || i > 0 && list[i-1].last >= r.first {
					w.t.Fatalf("run %d is impossible: %+v", i, list)
				}
			}
		}
	}
	if entries != w.l.entries || runs != w.l.runs || uneven != len(w.l.uneven) || entries > w.room {
		w.t.Fatalf("%d entries, %v runs and %d uneven streams are counted as %d, %v and %d, in a room of %d",
			entries, runs, uneven, w.l.entries, w.l.runs, len(w.l.uneven), w.room)
	}
}

// want checks how many copies cluster c has been sent, and how many records it is said to lack.
func (w *world) want(c, sent int, lacks uint64) {
	w.t.Helper()
	if got := w.l.Standing(c).Lacks; len(w.sent[c]) != sent || got != lacks {
		w.t.Fatalf("cluster %d was sent %d and lacks %d, want %d and %d", c, len(w.sent[c]), got, sent, lacks)
	}
}
