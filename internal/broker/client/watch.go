package client

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/wake"
)

const (
	checkupInterval = time.Second
	// Work is overdue when it has been stalled for the patience. That doubles with each replacement, up to the most,
	// until a client has outlived it by provingTime with nothing overdue.
	leastPatience = 2 * time.Second
	mostPatience  = 64 * time.Second
	provingTime   = 5 * time.Second
	// The pause between probes doubles while they find that the client is right to wait. The least is also what a client
	// gets to find by itself a cluster that has only just come back.
	leastProbePause = 2 * time.Second
	mostProbePause  = 8 * time.Second
	// longestWait is how long a broker is believed to be working on what it was asked.
	longestWait = 5 * time.Minute
)

// A Verdict is what a probe makes of a client's overdue work. The greater wins.
type Verdict int

const (
	// Unserved means that the cluster would not serve a new client either.
	Unserved Verdict = iota
	// Awaited means that it would, and that the client is asking the right broker, which is taking its time.
	Awaited
	// Stuck means that it would, and that the client is not.
	Stuck
)

// StuckIf is the verdict on a client whose requests all have short timeouts, and so are never Awaited.
func StuckIf(served bool) Verdict {
	if served {
		return Stuck
	}
	return Unserved
}

// WorkIf is the stalled work of a client that has only one thing to do.
func WorkIf(stalled bool) []struct{} {
	if stalled {
		return []struct{}{{}}
	}
	return nil
}

// A Watch replaces a client that makes no progress while a probe shows that the cluster could serve it.
//
// librdkafka can be stuck for good on what it once learnt. It ignores a leader whose epoch has gone back, as after a
// restore; it keeps a coordinator's address while the broker's id is the same; and when a cluster lists no brokers, as
// after a freeze, it drops those that it knows. A probe is a new client, and so knows nothing of the kind.
type Watch[Work comparable, P Probe] struct {
	Client string // for the log
	// Stalled returns the work that is outstanding, and has not moved since the last call. It may leave out what the
	// cluster is known not to serve, which saves a probe.
	Stalled  func() []Work
	NewProbe func() (P, error)
	Judge    func(probe P, overdue []Work) Verdict
	Replace  func() error
	// LongestWait is how long work may be Awaited, if not longestWait.
	LongestWait time.Duration
	// Cheap says that replacing the client costs nothing, so that one probe is enough and its work is overdue at once.
	Cheap bool
}

// Run watches until the context ends.
func (w Watch[Work, P]) Run(ctx context.Context, log *slog.Logger) {
	probes := prober[P]{open: w.NewProbe}
	defer probes.discard()
	firstPatience := leastPatience
	if w.Cheap {
		firstPatience = 0
	}
	stalled, patience := stalls[Work]{}, firstPatience
	var doubt suspicion
	var lastOverdue time.Time
	for wake.Sleep(ctx, checkupInterval) == nil {
		stalled = stalled.next(w.Stalled())
		overdue, waited := stalled.olderThan(patience)
		if len(overdue) == 0 {
			probes.discard()
			doubt = suspicion{}
			if time.Since(lastOverdue) > patience+provingTime {
				patience = firstPatience
			}
			continue
		}
		lastOverdue = time.Now()
		if lastOverdue.Before(doubt.nextProbe) {
			continue
		}
		verdict, heard := probes.ask(ctx, func(probe P) Verdict { return w.Judge(probe, overdue) })
		stuck := verdict == Stuck || verdict == Awaited && waited > cmp.Or(w.LongestWait, longestWait)
		if !stuck || !doubt.stuck && !w.Cheap {
			doubt.note(stuck, heard, lastOverdue)
			continue
		}
		log.Info("replacing a client that is stuck while its cluster is well", "client", w.Client, "for", waited.Round(time.Second))
		if err := w.Replace(); err != nil {
			log.Warn("cannot replace a client", "client", w.Client, "error", err)
		}
		stalled, patience, lastOverdue = nil, min(max(2*patience, leastPatience), mostPatience), time.Now()
	}
}

// A suspicion is the probes of one spell of overdue work. It takes two in a row to find a client stuck.
type suspicion struct {
	stuck     bool // by the last probe
	pause     time.Duration
	nextProbe time.Time
}

func (s *suspicion) note(stuck, heard bool, askedAt time.Time) {
	s.stuck = stuck
	switch {
	case stuck:
		s.nextProbe = askedAt.Add(leastProbePause)
	case heard: // else the same probe is asked again, which costs nothing
		s.pause = min(max(2*s.pause, leastProbePause), mostProbePause)
		s.nextProbe = askedAt.Add(s.pause)
	}
}

// stalls says since when each piece of work has been stalled.
type stalls[Work comparable] map[Work]time.Time

func (s stalls[Work]) next(stalled []Work) stalls[Work] {
	now, next := time.Now(), make(stalls[Work], len(stalled))
	for _, work := range stalled {
		next[work] = cmp.Or(s[work], now)
	}
	return next
}

func (s stalls[Work]) olderThan(patience time.Duration) (overdue []Work, longest time.Duration) {
	for work, since := range s {
		if waited := time.Since(since); waited >= patience {
			overdue, longest = append(overdue, work), max(longest, waited)
		}
	}
	return overdue, longest
}
