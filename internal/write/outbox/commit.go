package outbox

import (
	"slices"
	"time"
)

// progressInterval is how often cursors are written during a replay. A crash sends that much of it twice.
const progressInterval = 200 * time.Millisecond

// A Commit is one atomic change to the store.
type Commit struct {
	Updates []Update
	Dead    []DeadLetter
	// Removed are the IDs of dead letters to delete.
	Removed []uint64
	// Meta is nil if it has not changed.
	Meta   *Meta
	Topics map[string]StoredTopic
	// Holes are new ones. The store keeps their entries when the cursors pass them, from this commit on.
	Holes []Hole

	amended bool // it has a step of an Amendment
}

// An Update changes one queue.
type Update struct {
	// Old is what the store has of the queue, and New what it is to have. Entries below New.Low are deleted.
	Old, New State
	// Entries are the last ones before New.End.
	Entries []Entry

	queue *queue
}

// A store is the outbox's side of the disk: what the next commit writes besides the queues, and how much it may.
type store struct {
	wake *Wakeups

	meta       Meta
	holes      []Hole
	holesTaken int          // how many of them are in a commit
	dead       []DeadLetter // not yet in a commit
	removed    []uint64     // the IDs of dead letters that the next commit deletes
	amended    bool         // a step of an Amendment is not yet in a commit
	dirty      bool         // one of the above has changed, or a topic

	syncing     *Commit // the one under way
	lastCommit  Time
	nextSpill   int // the queue that the next commit starts with, so that each has its turn
	usable      bool
	refusedRoom int // what refused entries may take, until the next commit measures it again
}

func newStore(wake *Wakeups, stored Stored, clusters int) store {
	s := store{wake: wake, meta: stored.Meta, holes: slices.Clone(stored.Holes), holesTaken: len(stored.Holes), usable: true, refusedRoom: 1}
	s.meta.Clusters, s.dirty = clusters, s.meta.Clusters != clusters
	return s
}

func (s *store) commitNow()         { s.dirty, s.wake.Commit = true, true }
func (s *store) takesRefused() bool { return s.usable && s.refusedRoom > 0 }

// keep gives a dead letter its ID, and has the next commit store it.
func (s *store) keep(letter *DeadLetter) {
	s.refusedRoom -= letter.Entry.cost()
	s.meta.DeadLetters++
	s.meta.LastDeadLetter++
	letter.ID = s.meta.LastDeadLetter
	s.dead = append(s.dead, *letter)
	s.commitNow()
}

// take returns a commit of some updates and of all else that has changed, or nil if that is nothing.
func (s *store) take(updates []Update, topics map[string]*topic, now Time) *Commit {
	if updates == nil && !s.dirty {
		return nil
	}
	commit := &Commit{Updates: updates, Dead: s.dead, Removed: s.removed, amended: s.amended}
	if s.dirty {
		commit.Meta, commit.Topics, commit.Holes = new(s.meta), map[string]StoredTopic{}, slices.Clone(s.holes[s.holesTaken:])
		for _, t := range topics {
			if t.dirty {
				commit.Topics[t.name], t.dirty = t.StoredTopic, false
			}
		}
	}
	s.holesTaken, s.dead, s.removed, s.amended, s.dirty = len(s.holes), nil, nil, false, false
	s.syncing, s.lastCommit = commit, now
	return commit
}

// due reports whether the queue has entries to spill.
func (q *queue) due(now Time) bool {
	if q.unspilled() == q.tail || !q.cfg.Strategy.Spills() || q.spools() && !q.closing || q.keptOffDisk(now) {
		return false
	}
	always := q.cfg.Strategy == Journal && q.id.Kind == Live || q.aside() || q.closing
	return always || q.memory.short() || q.flows[0].overdue(now) || q.flows[0].other().overdue(now)
}

// spillIfDue starts whatever the strategy does about the queue's overdue entries.
func (q *queue) spillIfDue(now Time) {
	if q.spools() {
		q.spool(now)
	} else if q.due(now) {
		q.wake.Commit = true
	}
}

// take puts the queue's entries up to end, and its cursors, in a commit.
func (q *queue) take(end uint64) Update {
	update := Update{Old: q.stored, queue: q}
	if first := q.unspilled(); end > first {
		update.Entries, q.taken = slices.Clone(q.between(first, end)), end
	}
	q.stored = q.snapshot(q.taken)
	q.stored.Refusals = slices.Clone(q.stored.Refusals)
	update.New = q.stored
	return update
}

// WantsDisk reports whether entries are waiting to be spilled.
func (o *Outbox) WantsDisk(now Time) bool {
	return slices.ContainsFunc(o.queues, func(q *queue) bool { return q.due(now) })
}

// SetDiskUsable says whether spilling can be expected to free memory. While it cannot, memory is the quota.
func (o *Outbox) SetDiskUsable(usable bool) { o.store.usable = usable }

// NextCommit returns what is to be written, spilling about room bytes at most, or nil if there is nothing. It must
// not be called again before Committed.
func (o *Outbox) NextCommit(room int, now Time) *Commit {
	s := &o.store
	room -= costOfLetters(s.dead)
	for _, q := range o.queues {
		room -= costOf(q.between(q.unspilled(), q.onlyInMemory()))
	}
	room, s.refusedRoom = min(room, o.memory.commitBytes()), room
	urgent := s.dirty || o.closing || now-s.lastCommit >= progressInterval
	ends, start := make([]uint64, len(o.queues)), s.nextSpill
	for n := range o.queues {
		i := (start + n) % len(o.queues)
		q := o.queues[i]
		ends[i] = q.onlyInMemory()
		if room > 0 && q.due(now) {
			entries := reaching(q.from(ends[i]), room)
			room -= costOf(entries)
			ends[i] += uint64(len(entries))
			s.nextSpill = i + 1
		}
		urgent = urgent || ends[i] > q.unspilled()
	}
	var updates []Update
	for i, q := range o.queues {
		if urgent && (ends[i] > q.unspilled() || q.dirty()) {
			updates = append(updates, q.take(ends[i]))
		}
	}
	return s.take(updates, o.topics, now)
}

// Committed records that a commit is synced.
func (o *Outbox) Committed(commit *Commit, now Time) {
	o.store.syncing = nil
	o.memory.free(costOfLetters(commit.Dead))
	for _, update := range commit.Updates {
		q := update.queue
		q.spilled = update.New.End
		o.totals.Spilled += uint64(len(update.Entries))
		q.offer()
		q.advanced(now)
	}
}
