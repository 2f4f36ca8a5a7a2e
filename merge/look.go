package merge

import (
	"context"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/checkpoint"
	"github.com/dualkafka/dualkafka/internal/client"
	"github.com/dualkafka/dualkafka/internal/lanes"
	"github.com/dualkafka/dualkafka/internal/ownership"
)

// How often a source reads commits: those of its own partitions, those of partitions that are changing hands, and
// all of the group's.
const (
	calmLookInterval     = time.Second
	watchfulLookInterval = 500 * time.Millisecond
	hurriedLookInterval  = 50 * time.Millisecond
	sweepInterval        = 5 * time.Second
	// hurryTime is how long a partition's handover is followed that closely.
	hurryTime = 5 * time.Second
	// silenceTime is how long a coordinator may fail before the other cluster takes over. It is shorter than the
	// time for which one request waits, and longer than a coordinator takes to move between brokers.
	silenceTime = 2 * time.Second
)

// A looker reads one cluster's commits and roster. Its reads are also the probe of the group's coordinator, and each
// commit follows one, so that nothing is overwritten unread.
type looker struct {
	*source
	sweptAt, committedAt lanes.Time
	failingSince         lanes.Time
	everAnswered         bool
}

// An interest is what a partition wants of the next look.
type interest struct {
	read, roster, hurried bool
	visit                 bool
	since                 int64 // the time that the visit is to look up, or 0
}

// A finding is what a look has for one partition.
type finding struct {
	commit     client.Commit
	checkpoint checkpoint.Checkpoint // zero if the commit is none
	visit      *visit
}

func (s *source) lookUntil(ctx context.Context) {
	l := &looker{source: s}
	for wait := time.Duration(0); s.lookNow.Wait(ctx, wait); {
		if wait = min(calmLookInterval, s.c.opts.CommitInterval); s.view().reachable() && len(s.c.known()) > 0 {
			wait = min(wait, l.look(s.view()))
		}
	}
}

// look returns how soon the next is due.
func (l *looker) look(view *view) (wait time.Duration) {
	began, wait := l.c.clock.Now(), calmLookInterval
	var all interest
	partitions, interests := l.c.known(), map[client.Partition]interest{}
	for _, p := range partitions {
		if view.has(p.id) {
			i := p.interest(l.source, view, began)
			interests[p.id] = i
			all = interest{roster: all.roster || i.roster, hurried: all.hurried || i.hurried, visit: all.visit || i.visit}
		}
	}
	if l.c.group != nil && l.c.group.wantsRosters() || all.roster || all.visit {
		all.roster, wait = true, watchfulLookInterval
	}
	if all.hurried {
		wait = hurriedLookInterval
	}
	// A start from Latest goes by the other partitions' checkpoints.
	sweep := began-l.sweptAt > sweepInterval || all.visit && l.c.opts.From.latest
	findings, roster, err := l.read(interests, sweep, all.roster || sweep)
	if l.hearOf(err, began); err != nil {
		l.note(&l.lookErr, "read the group's offsets", err)
		return watchfulLookInterval
	}
	if sweep {
		l.sweptAt = began
	}
	if roster != nil {
		l.c.group.update(func(lanes.Time) { l.c.group.member.Described(int(l.name), roster, began) })
	}
	readAt := l.c.clock.Now()
	l.note(&l.lookErr, "read the group's offsets", l.visit(view, interests, findings))
	owed := false
	for _, p := range partitions {
		if f := findings[p.id]; f != nil {
			owed = p.saw(l.source, f, ownership.Sighting{Version: f.checkpoint.Version, Began: began, Roster: roster}, readAt) || owed
		}
	}
	untilCommit := l.committedAt + l.c.opts.CommitInterval - began
	if untilCommit <= 0 {
		l.committedAt, untilCommit = began, l.c.opts.CommitInterval
		owed = true
	}
	l.commitNow.RingIf(owed)
	return min(wait, untilCommit)
}

func (l *looker) read(interests map[client.Partition]interest, sweep, describe bool) (map[client.Partition]*finding, *ownership.Roster, error) {
	findings := map[client.Partition]*finding{}
	var ids []client.Partition
	for id, i := range interests {
		if i.read || sweep {
			findings[id], ids = &finding{commit: client.Commit{Offset: checkpoint.NoOffset}}, append(ids, id)
		}
	}
	if l.c.group == nil {
		return findings, nil, nil
	}
	if len(ids) > 0 {
		commits, err := l.admin.Get().Committed(ids)
		if err != nil {
			return nil, nil, err
		}
		for id, commit := range commits {
			if f := findings[id]; f != nil && commit.Offset >= 0 {
				f.commit = commit
				f.checkpoint, _ = checkpoint.Decode(commit.Metadata) // what is wrong with it is told at the visit
				describe = describe || f.checkpoint.Owner != l.c.group.Owner
			}
		}
	}
	if !describe && len(ids) > 0 {
		return findings, nil, nil
	}
	described, err := l.admin.Get().Describe()
	if err != nil {
		return nil, nil, err
	}
	return findings, described.Roster(), nil
}

func (l *looker) hearOf(err error, began lanes.Time) {
	if err == nil {
		l.failingSince, l.everAnswered = 0, true
		l.hear(true)
		return
	}
	if client.Code(err) == kafka.ErrGroupAuthorizationFailed {
		l.refuse(err)
	}
	if l.failingSince == 0 {
		l.failingSince = began
	}
	if failing := l.c.clock.Now() - l.failingSince; failing > visitPatience || l.everAnswered && failing > silenceTime {
		l.hear(false)
	}
}

func (p *partition) interest(s *source, view *view, now lanes.Time) (i interest) {
	p.mu.Lock()
	defer p.mu.Unlock()
	side, owes := &p.sides[s.name], p.seat.Owes(int(s.name))
	i.roster = p.duty == ownership.Wait || p.duty == ownership.Take
	i.read = i.roster || p.seat.Owns() || p.seat.Releasing()
	i.hurried = (i.roster || owes || p.duty == ownership.Confirm) && now-p.dutySince < hurryTime
	i.visit = i.read && p.takenAt != 0 && view.serves(p.id) && side.session != view.session &&
		(side.visit == nil || side.visit.session != view.session)
	if i.since = p.c.opts.From.since; p.core != nil {
		i.since = p.resume.Since
	}
	return i
}

// saw takes in a finding, and reports whether another member waits for the partition's next commit.
func (p *partition) saw(s *source, f *finding, sighting ownership.Sighting, readAt lanes.Time) (owes bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c, side, now := int(s.name), &p.sides[s.name], p.c.clock.Now()
	p.stand(now)
	if p.seat.Saw(c, sighting, readAt) {
		v := sighting.Version
		ours := side.visit == nil && v.Owner != "" && v.Owner == p.resume.Owner && v.Generation <= p.resume.Generation
		if f.commit != side.commit && !ours {
			side.session, side.visit = 0, nil
			s.lookNow.RingIf(p.core != nil)
		}
		if side.commit, side.annex = f.commit, f.checkpoint.Annex; f.visit != nil {
			side.visit, side.empty = f.visit, f.visit.start == f.visit.end
		}
	}
	if p.interrupt != nil && !p.seat.Owns() {
		p.interrupt()
	}
	p.stir.RingIf(side.visit != nil || p.seat.Duty(now) != p.duty || p.duty == ownership.Serve && p.seat.Outbid())
	return p.seat.Owes(c)
}
