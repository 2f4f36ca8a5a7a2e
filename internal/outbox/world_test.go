package outbox_test

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/outbox"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const (
	partitions = 2
	spillAfter = time.Second
	maxMemory  = 8 << 10
)

// A world does an Outbox's I/O on a model of a disk and of two clusters. Its methods panic on a broken promise.
type world struct {
	random  *rand.Rand
	cfg     outbox.Config
	box     *outbox.Outbox
	now     outbox.Time
	epoch   uint64
	retries int

	records []*sample // by number, which is also the token
	brokers [2]broker

	stored  outbox.Stored
	states  map[outbox.QueueID]outbox.State
	entries map[outbox.QueueID]map[uint64]outbox.Entry
	dead    map[uint64]outbox.DeadLetter
	commit  *outbox.Commit // being written
}

type sample struct {
	refusedBy [2]bool
	epoch     uint64
	stamp     stamp.Stamp
	partition int32
	in        [2]bool

	settled, acknowledged bool
}

type broker struct {
	down    bool
	pending []outbox.Send
	// log lists each partition's records, without resends.
	log map[string][]int
}

func number(e outbox.Entry) int { return int(binary.BigEndian.Uint32(e.Data)) }

func require(ok bool, format string, args ...any) {
	if !ok {
		panic(fmt.Sprintf(format, args...))
	}
}

func newWorld(seed uint64, cfg outbox.Config) *world {
	w := &world{
		random: rand.New(rand.NewPCG(seed, 0)), cfg: cfg, now: time.Hour,
		stored:  outbox.Stored{Partitions: map[string]int32{}},
		states:  map[outbox.QueueID]outbox.State{},
		entries: map[outbox.QueueID]map[uint64]outbox.Entry{},
		dead:    map[uint64]outbox.DeadLetter{},
		brokers: [2]broker{{log: map[string][]int{}}, {log: map[string][]int{}}},
	}
	w.cfg.SpillAfter, w.cfg.MaxMemory = spillAfter, maxMemory
	w.cfg.Route = func(_ string, data []byte, count int32, _ outbox.Time) int32 { return int32(data[3]) % count }
	w.cfg.Stream = func(string, int32) func() stamp.Stamp {
		s := stamp.Stamp{Epoch: w.epoch}
		return func() stamp.Stamp { s.Seq++; return s }
	}
	w.open()
	return w
}

// open starts a writer on what the disk has. If one is running, it has crashed.
func (w *world) open() {
	if w.commit != nil && w.random.IntN(2) == 0 {
		w.write(w.commit)
	}
	w.commit, w.brokers[0].pending, w.brokers[1].pending = nil, nil, nil
	w.epoch++
	w.stored.Queues = slices.SortedFunc(maps.Values(w.states), func(a, b outbox.State) int {
		return slices.Compare([]byte(fmt.Sprint(a.QueueID)), []byte(fmt.Sprint(b.QueueID)))
	})
	w.box = outbox.New(w.cfg, w.stored)
	for _, q := range w.stored.Queues {
		w.box.Date(q.QueueID, cmp.Or(w.entries[q.QueueID][q.FirstOnlyOnDisk()].At, w.now))
	}
}

func (w *world) append(topic string, refusedBy [2]bool) {
	n := len(w.records)
	data := binary.BigEndian.AppendUint32(make([]byte, 0, 300), uint32(n))
	entry := outbox.Entry{Partition: outbox.AnyPartition, At: w.now, Data: data[:4+w.random.IntN(200)]}
	if w.random.IntN(4) == 0 {
		entry.Partition = int32(n % partitions)
	}
	if w.box.Append(topic, entry, outbox.Token(n)) {
		w.records = append(w.records, &sample{refusedBy: refusedBy, epoch: w.epoch})
		require(w.box.Status(w.now).Memory <= maxMemory, "memory is over its budget")
	}
}

func (w *world) survey(c int) {
	if !w.brokers[c].down {
		w.box.Identify(c, fmt.Sprint("cluster ", c), w.now)
		for _, topic := range w.box.Topics() {
			w.box.SetPartitions(c, topic, partitions, nil, w.now)
		}
	}
	w.box.SetReachable(c, !w.brokers[c].down, w.now)
}

func (w *world) read(span outbox.Span) (entries []outbox.Entry) {
	for pos := span.From; len(entries) < 5; pos++ {
		e, ok := w.entries[span.Queue][pos]
		if !ok {
			break
		}
		entries = append(entries, e)
	}
	require(len(entries) > 0, "%+v is not on disk", span)
	return entries
}

func (w *world) send(c int) {
	for _, send := range w.box.NextSends(c, nil, w.now) {
		if send.Entries == nil {
			require(w.box.Loaded(&send, w.read(send.Span), nil, w.now), "a fresh load is not wanted")
		}
		for i, e := range send.Entries {
			_, stored := w.entries[send.Queue][send.From+uint64(i)]
			require(stored || w.cfg.Strategy != outbox.Journal, "journal sent %d before it was synced", number(e))
		}
		w.brokers[c].pending = append(w.brokers[c].pending, send)
	}
}

var errRefused = errors.New("refused")

// land has a cluster deal with its oldest batch. If the answer is lost, the producer is rebuilt.
func (w *world) land(c int, loseAnswer bool) {
	b := &w.brokers[c]
	if b.down || len(b.pending) == 0 {
		return
	}
	send := b.pending[0]
	b.pending = b.pending[1:]
	refused := slices.ContainsFunc(send.Entries, func(e outbox.Entry) bool { return w.records[number(e)].refusedBy[c] })
	for i, e := range send.Entries {
		if !refused {
			w.log(c, send.Queue, e)
		}
		switch {
		case loseAnswer:
		case refused:
			w.box.Failed(&send.Tickets[i], outbox.Verdict, 10, errRefused, w.now)
		default:
			w.box.Confirmed(&send.Tickets[i], w.now)
		}
	}
	if loseAnswer {
		w.rebuild(c, send.Carrier)
	}
	w.rebuildBroken()
}

func (w *world) rebuild(c int, carrier outbox.Carrier) {
	b := &w.brokers[c]
	b.pending = slices.DeleteFunc(b.pending, func(send outbox.Send) bool { return send.Carrier == carrier })
	w.box.Rewind(c, carrier)
}

func (w *world) rebuildBroken() {
	for c, carriers := range w.box.Wakeups().Rebuild {
		for carrier, broken := range carriers {
			if broken {
				w.rebuild(c, outbox.Carrier(carrier))
			}
		}
	}
}

func (w *world) log(c int, q outbox.QueueID, e outbox.Entry) {
	r := w.records[number(e)]
	require(!e.Stamp.IsZero(), "%d was sent without a stamp", number(e))
	require(r.stamp.IsZero() || r.stamp == e.Stamp && r.partition == q.Partition, "%d has two stamps", number(e))
	r.stamp, r.partition = e.Stamp, q.Partition
	if name := fmt.Sprint(q.Topic, q.Partition); !r.in[c] && q.Kind == outbox.Live {
		w.brokers[c].log[name] = append(w.brokers[c].log[name], number(e))
	}
	r.in[c] = true
}

// disk starts a commit, or finishes the one under way.
func (w *world) disk(room int) {
	if w.commit != nil {
		w.write(w.commit)
		w.box.Committed(w.commit, w.now)
		w.commit = nil
		return
	}
	if span, ok := w.box.NextRecall(); ok {
		w.box.Recalled(span, w.read(span), w.now)
	}
	w.commit = w.box.NextCommit(room, w.now)
}

func (w *world) write(commit *outbox.Commit) {
	if commit.Meta != nil {
		w.stored.Meta = *commit.Meta
	}
	maps.Copy(w.stored.Partitions, commit.Partitions)
	for _, letter := range commit.Dead {
		r := w.records[number(letter.Entry)]
		require(r.refusedBy[0] && r.refusedBy[w.cfg.Clusters-1], "%d is an innocent dead letter", number(letter.Entry))
		w.dead[letter.ID] = letter
	}
	for _, id := range commit.Removed {
		delete(w.dead, id)
	}
	require(w.stored.Meta.DeadLetters == uint64(len(w.dead)), "%d dead letters are counted as %d", len(w.dead), w.stored.Meta.DeadLetters)
	for _, u := range commit.Updates {
		q := u.New.QueueID
		if w.entries[q] == nil {
			w.entries[q] = map[uint64]outbox.Entry{}
		}
		for pos := u.Old.Low(); pos < min(u.New.Low(), u.Old.End); pos++ {
			delete(w.entries[q], pos)
		}
		for i, e := range u.Entries {
			w.entries[q][u.New.End-uint64(len(u.Entries)-i)] = e
		}
		require(uint64(len(w.entries[q])) == u.New.End-u.New.Low(), "the disk does not hold just %+v", u.New)
		if w.states[q] = u.New; u.New.Empty() {
			delete(w.states, q)
		}
	}
	w.checkCopies()
}

// retry returns the oldest dead letter to the backlog, as a tool may between two commits.
func (w *world) retry() {
	if w.commit != nil || len(w.dead) == 0 {
		return
	}
	w.box.Retry(w.dead[slices.Min(slices.Collect(maps.Keys(w.dead)))])
	w.commit = w.box.NextCommit(0, w.now)
	w.retries++
}

// checkAge requires the status never to make the records that are only on disk younger than they are.
func (w *world) checkAge() {
	s := w.box.Status(w.now)
	require((s.OnlyOnDisk == 0) == (s.OnlyOnDiskSince == 0), "%d only on disk since %v", s.OnlyOnDisk, s.OnlyOnDiskSince)
	for _, q := range w.box.Stored().Queues {
		if e, stored := w.entries[q.QueueID][q.FirstOnlyOnDisk()]; stored && q.OnlyOnDisk() > 0 && q.Kind == outbox.Live {
			require(s.OnlyOnDiskSince <= e.At, "%d is older than the oldest", number(e))
		}
	}
}

func (w *world) onDisk() map[int]bool {
	on := map[int]bool{}
	for _, entries := range w.entries {
		for _, e := range entries {
			on[number(e)] = true
		}
	}
	return on
}

// checkCopies is the invariant: whatever was acknowledged has a copy that would survive a crash now.
func (w *world) checkCopies() {
	onDisk := w.onDisk()
	for _, letter := range w.dead {
		onDisk[number(letter.Entry)] = true
	}
	for n, r := range w.records {
		require(!r.acknowledged || r.in[0] || r.in[1] || onDisk[n], "%d was acknowledged, and has no copy", n)
	}
}

func (w *world) deliver() {
	outcomes := w.box.TakeOutcomes(nil)
	if len(outcomes) == 0 {
		return
	}
	onDisk := w.onDisk()
	for _, out := range outcomes {
		if out.Token == outbox.NoToken {
			r := w.records[number(out.Dead.Entry)]
			require(r.settled || r.epoch < w.epoch, "an event stands in for a receipt")
			continue
		}
		r := w.records[out.Token]
		require(!r.settled, "%d has two receipts", out.Token)
		if r.settled = true; out.Dead != nil || out.Abandoned {
			continue
		}
		r.acknowledged = true
		a, b, disk := out.InCluster[0], out.InCluster[1], out.OnDisk
		require((!a || r.in[0]) && (!b || r.in[1]) && (!disk || onDisk[int(out.Token)]), "false receipt %+v", out)
		other := a && b || disk || w.cfg.Clusters == 1 || r.refusedBy != [2]bool{}
		enough := map[outbox.Ack]bool{outbox.AckFirst: a || b || disk, outbox.AckCluster: a || b, outbox.AckAll: (a || b) && other}
		require(enough[w.cfg.Ack], "early receipt %+v", out)
	}
	w.box.Release(len(outcomes))
}

func (w *world) tick(d time.Duration) {
	w.now += d
	w.box.Tick(w.now)
	w.rebuildBroken()
}

// close ends the writer cleanly, with the given room on disk, and opens the next.
func (w *world) close(room int) {
	w.box.BeginClose(w.now)
	for range 2 {
		if w.commit != nil {
			w.disk(room)
		}
		for w.disk(room); w.commit != nil; w.disk(room) {
			w.disk(room)
			w.deliver()
		}
		w.box.Abandon()
		w.deliver()
	}
	for n, r := range w.records {
		require(r.settled || r.epoch < w.epoch, "%d had no receipt by the end of Close", n)
	}
	w.open()
}
