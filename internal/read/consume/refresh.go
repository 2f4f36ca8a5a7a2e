package consume

import (
	"cmp"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

// How often a cluster's commits are read: those of the member's own partitions, those of partitions that are changing
// hands, and all of the group's.
const (
	SlowRefresh     = time.Second
	FastRefresh     = 500 * time.Millisecond
	handoverRefresh = 50 * time.Millisecond
	readAllInterval = 5 * time.Second
	// handoverTime is how long a partition's handover is followed that closely.
	handoverTime = 5 * time.Second
	// silenceTime is how long a coordinator may fail before the other cluster takes over. It is shorter than the
	// time for which one request waits, and longer than a coordinator takes to move between brokers.
	silenceTime = 2 * time.Second
)

// A commitState says whether a cluster's commit may be overwritten, as the package comment draws it.
type commitState int

const (
	unread commitState = iota
	lookedUp
	takenIn
)

func (l *lane) commitState(view View) commitState {
	switch {
	case l.takenIn == view.Revision:
		return takenIn
	case l.lookup != nil && l.lookup.Revision == view.Revision:
		return lookedUp
	default:
		return unread
	}
}

// A Request is what a partition wants of the next refresh of a cluster.
type Request struct {
	Read, Lookup bool
	// Since is the time whose offset the lookup is to find, or 0.
	Since int64
	// ByWriter says that it is a time by the writers' clocks, as when the group began is, rather than a timestamp.
	ByWriter bool

	roster, handover, readAll bool
	ifReleased                bool             // the lookup is of use only if the commit is a release
	awaitsOwner               bool             // who has not released the partition, and may be gone
	known                     checkpoint.Claim // as last read
	delay                     time.Duration
}

// Takes reports whether a response is to have a lookup.
func (req Request) Takes(r *Response) bool {
	return req.Lookup && (!req.ifReleased || r.Checkpoint.Released)
}

// NeedsRoster reports whether what the partition does next depends on who is in the group.
func (req Request) NeedsRoster(r *Response, owner string) bool {
	return req.Read && (req.awaitsOwner || r.ByOther(owner) && !r.Checkpoint.Released)
}

// Surprised reports whether it also depends on a claim that is news. A roster that was read alongside may be from before
// that member joined, so the refresh needs a later one.
func (req Request) Surprised(r *Response, owner string) bool {
	return req.Read && r.Checkpoint.Claim != req.known && r.Checkpoint.Owner != "" && r.ByOther(owner) && !r.Checkpoint.Released
}

// Request returns what the partition wants of a refresh that begins now.
func (p *Partition[P]) Request(c int, view View, now lanes.Time) (req Request) {
	req.roster = p.state == ownership.Waiting || p.state == ownership.Claiming || p.claimant.Lacks(c) && now-p.stateSince > FastRefresh
	req.Read = req.roster || p.claimant.Owns() || p.claimant.Releasing()
	req.handover = (req.roster || p.claimant.MustCommit(c) || p.state == ownership.Confirming) && now-p.stateSince < handoverTime
	// Of a slow cluster, the read that finds the release is to bring the lookup too.
	req.ifReleased = p.state == ownership.Waiting && p.claimant.RoundTrip(c) > handoverRefresh
	req.Lookup = req.Read && (p.lookupsSince != 0 || req.ifReleased) && view.Serves && p.lanes[c].commitState(view) == unread
	req.awaitsOwner = req.roster && !p.claimant.Owns() && !p.claimant.Releasing() && !p.claimant.Newest().Released
	req.known, req.delay = p.claimant.Committed(c).Claim, p.claimant.ReadDelay(c, now)
	req.readAll = req.Lookup && p.cfg.Latest // that goes by the other partitions' checkpoints
	req.Since, req.ByWriter = p.cfg.Since, p.cfg.ByWriter
	if p.merge != nil {
		req.Since = p.resume.Since
		req.ByWriter = (req.ByWriter || req.Since != p.cfg.Since) && !p.resume.Lanes[c].Placed()
	}
	return req
}

// A Response is what a refresh has for one partition.
type Response struct {
	Commit
	// Checkpoint is zero if the commit is none.
	Checkpoint checkpoint.Checkpoint
	Lookup     *Lookup
}

// NewResponse returns the response of a commit. What is wrong with its checkpoint is told when it is looked up.
func NewResponse(commit Commit) *Response {
	if commit.Offset < 0 {
		return &Response{Commit: Commit{Offset: checkpoint.NoOffset}}
	}
	cp, _ := checkpoint.Decode(commit.Metadata)
	return &Response{Commit: commit, Checkpoint: cp}
}

// ByOther reports whether someone other than this owner has committed, so that the refresh needs the roster too.
func (r *Response) ByOther(owner string) bool { return r.Offset >= 0 && r.Checkpoint.Owner != owner }

// GroupStart returns what the checkpoint says of where the group began, or nil if that is no news to a member which was
// opened at some time. Its own checkpoint is news too, if it took that partition over from an earlier member.
func (r *Response) GroupStart(owner string, opened lanes.Time) *GroupStart {
	cp := &r.Checkpoint
	if cp.Width == 0 || cp.Owner == owner && cp.Since >= opened.Milliseconds() {
		return nil
	}
	return &GroupStart{cp.Since, cp.Width}
}

// Beyond reports whether the commit is past an end of its cluster's log. An end that was listed alongside may be from
// before the commit, so the lookup needs a later one: else the log would seem to have gone back.
func (r *Response) Beyond(id checkpoint.Identity, end int64) bool {
	return r.Offset > end || slices.ContainsFunc(r.Checkpoint.Lanes[:], func(l checkpoint.Lane) bool { return l.Same(id) && l.Beyond(end) })
}

// Refreshed takes the response to a refresh, whose reads ended at readAt. It reports false if that is older than the
// member's own write, and so void. Afterwards, CommitDue says whether the partition's next commit is not to wait.
func (p *Partition[P]) Refreshed(c int, r *Response, refresh Refresh, readAt, now lanes.Time) (current bool) {
	p.Update(now)
	current = p.claimant.Read(c, r.Checkpoint.Version, refresh.Roster, refresh.Began, readAt)
	if current {
		p.noteCommit(c, r)
	}
	if p.lanes[c].lookup != nil || p.claimant.State(now) != p.state || p.state == ownership.Serving && p.claimant.Outbid() {
		p.shell.Wake()
	}
	return current
}

// noteCommit moves a lane's commitState on.
func (p *Partition[P]) noteCommit(c int, r *Response) {
	l, v := &p.lanes[c], r.Checkpoint.Version
	own := v.Owner != "" && v.Owner == p.resume.Owner && v.Generation <= p.resume.Generation
	switch {
	case r.Commit == l.commit:
	case own && l.lookup == nil: // it has nothing new, and there is no lookup for it to put out of date
	default:
		l.takenIn, l.lookup = 0, nil
		if p.merge != nil {
			p.shell.Refresh(c)
		}
	}
	l.commit, l.overflow = r.Commit, r.Checkpoint.OverflowRef
	if r.Lookup != nil {
		l.lookup, l.empty = r.Lookup, r.Lookup.Start == r.Lookup.End
	}
}

// A Refresh is one round of reads of a cluster: the commits, the roster and the logs' bounds, each if need be. They are read
// side by side. The roster and the bounds are read again afterwards if the commits show that they may be too old.
type Refresh struct {
	// Began is when the reads do. The shell waits for that, since Add can put it off by a round trip.
	Began lanes.Time
	// ReadAll asks for the commits of all partitions, and Describe for the roster.
	ReadAll, Describe bool
	// Roster is for the shell to fill in.
	Roster *ownership.Roster

	planned lanes.Time
	wait    time.Duration
}

// Add makes the refresh serve a partition's request.
func (r *Refresh) Add(req Request) {
	if req.roster || req.Lookup {
		r.Describe, r.wait = true, min(r.wait, FastRefresh)
	}
	if req.handover {
		r.wait = handoverRefresh
	}
	r.ReadAll = r.ReadAll || req.readAll
	r.Began = max(r.Began, r.planned+req.delay)
}

// Hurried reports whether a handover waits for the refresh. That then does not wait for a roster that no partition needs,
// since librdkafka takes two round trips to get one.
func (r *Refresh) Hurried() bool { return r.wait == handoverRefresh }

// A RefreshSchedule paces the refreshes of one cluster. They are also the probe of the group's coordinator, and each commit
// closely follows one, so that nothing is overwritten unread.
type RefreshSchedule struct {
	CommitInterval time.Duration

	readAllAt, committedAt lanes.Time
	failingSince           lanes.Time
	everAnswered           bool
}

// Begin returns the next refresh. describe says that the member wants the roster, whatever its partitions do.
func (s *RefreshSchedule) Begin(describe bool, now lanes.Time) Refresh {
	readAll := now-s.readAllAt > readAllInterval
	r := Refresh{Began: now, planned: now, ReadAll: readAll, Describe: readAll, wait: SlowRefresh}
	r.Add(Request{roster: describe})
	return r
}

// Failed says that the coordinator did not answer a refresh, and reports whether it now counts as silent. The next refresh
// is due after FastRefresh.
func (s *RefreshSchedule) Failed(r Refresh, now lanes.Time) (silent bool) {
	s.failingSince = cmp.Or(s.failingSince, r.Began)
	failing := now - s.failingSince
	return failing > lookupPatience || s.everAnswered && failing > silenceTime
}

// Answered ends a refresh that the coordinator answered. It says whether a commit is due, and how soon the next refresh is.
func (s *RefreshSchedule) Answered(r Refresh) (commit bool, wait time.Duration) {
	s.failingSince, s.everAnswered = 0, true
	if r.ReadAll {
		s.readAllAt = r.Began
	}
	untilCommit := s.committedAt + s.CommitInterval - r.Began
	commit = untilCommit <= 0
	if commit {
		s.committedAt, untilCommit = r.Began, s.CommitInterval
	}
	return commit, min(r.wait, untilCommit)
}
