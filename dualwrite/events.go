package dualwrite

import (
	"context"
	"log/slog"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// Events are told of changes. They run on the writer's goroutines: keep them short, and do not wait for the writer
// in one. Any may be nil.
type Events struct {
	// Cluster tells of a cluster whose State or ID has changed.
	Cluster func(ClusterStatus)
	// Disk tells why the fallback has stopped working, and is called with nil when it works again.
	Disk func(error)
	// Spilled, Dropped and GivenUp tell by how many records the Status count of that name has grown. They are
	// called at most ten times a second.
	Spilled, Dropped, GivenUp func(records uint64)
	// Refused is the same for a cluster's count of the records that it refused for good.
	Refused func(by cluster.Name, records uint64)
	// DeadLetter tells of each record that every cluster has refused for good.
	DeadLetter func(DeadLetter)
}

// A DeadLetter is a record that every cluster refused for good. It is kept in the writer's directory.
type DeadLetter struct {
	Topic     string
	Partition int32
	Stamp     stamp.Stamp
	// Acknowledged says that the record had its receipt before it was refused, or is from an earlier run, so that
	// this event is the only word of it. Otherwise its receipt carries Err too.
	Acknowledged bool
	// Err wraps ErrRefused and each cluster's kafka.Error.
	Err error
}

const (
	watchInterval = 100 * time.Millisecond
	// burstEnd is how long a count must stand still for its burst to be over.
	burstEnd = 5 * time.Second
)

// A watcher turns the differences between snapshots into events and log lines, so that no record pays for either.
type watcher struct {
	events Events
	log    *slog.Logger
	last   Status
	bursts map[string]*burst
	causes [2]client.Causes // those logged since each cluster's state changed
}

// A burst is a spell in which a count keeps growing. It is logged when it begins, and again with its size.
type burst struct {
	records uint64
	grew    time.Time
}

// newWatcher starts from what the directory remembers. It is called before any goroutine starts.
func (w *Writer) newWatcher() *watcher {
	last := w.Status()
	ids := w.outbox.Status(w.clock.Now()).ClusterIDs
	for c := range last.Clusters {
		last.Clusters[c].ID, last.Clusters[c].State = ids[c], Connecting
	}
	return &watcher{events: w.opts.Events, log: w.opts.Logger, last: last, bursts: map[string]*burst{}}
}

// run looks until the context ends, and once more.
func (v *watcher) run(ctx context.Context, status func() Status) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
		v.compare(status(), ctx.Err() != nil)
	}
}

func (v *watcher) compare(s Status, last bool) {
	for c := range s.Clusters {
		now, was := &s.Clusters[c], v.last.Clusters[c]
		if now.ID == "" {
			now.ID = was.ID
		}
		v.cluster(was, *now, v.last.Clusters[len(s.Clusters)-1-c].ID)
		v.count("having records refused by cluster "+now.Name.String(), slog.LevelWarn, now.Refused-was.Refused, func(records uint64) {
			if v.events.Refused != nil {
				v.events.Refused(now.Name, records)
			}
		}, last)
	}
	if (s.DiskErr == nil) != (v.last.DiskErr == nil) {
		v.disk(s.DiskErr)
	}
	v.count("spilling records to disk", slog.LevelInfo, s.Spilled-v.last.Spilled, v.events.Spilled, last)
	v.count("dropping records: memory is full", slog.LevelWarn, s.Dropped-v.last.Dropped, v.events.Dropped, last)
	v.count("giving up records that only the other cluster has", slog.LevelWarn, s.GivenUp-v.last.GivenUp, v.events.GivenUp, last)
	v.count("losing acknowledged records: the only cluster that had them has lost them", slog.LevelError, s.Lost-v.last.Lost, nil, last)
	v.count("keeping refused records as dead letters", slog.LevelError, s.DeadLetters-min(v.last.DeadLetters, s.DeadLetters), nil, last)
	v.last = s
}

func (v *watcher) cluster(was, now ClusterStatus, otherID string) {
	if now.State != was.State {
		v.causes[now.Name] = client.Causes{}
	}
	newCause := v.causes[now.Name].Add(now.Err)
	if now.Growing && !was.Growing {
		v.log.Warn("the backlog is growing: records come faster than the cluster takes them", "cluster", now.Name, "backlog", now.Backlog)
	}
	changed := now.ID != was.ID || now.State != was.State
	if !changed && !newCause {
		return
	}
	log := v.log.With("cluster", now.Name)
	switch {
	case now.ID == was.ID || was.ID == "" || now.State == Down:
	case now.ID == otherID:
		log.Warn("the clusters have changed places; each keeps its own backlog", "id", now.ID)
	default:
		log.Warn("the cluster was replaced; it gets the backlog, but not what the old one had", "id", now.ID, "old_id", was.ID)
	}
	switch {
	case newCause:
		log.Warn("cluster is "+now.State.String(), "backlog", now.Backlog, "error", now.Err)
	case now.State == was.State:
	case was.State == Connecting && now.State == Healthy:
		log.Debug("cluster is healthy", "id", now.ID)
	default:
		log.Info("cluster is "+now.State.String(), "backlog", now.Backlog)
	}
	if changed && v.events.Cluster != nil {
		v.events.Cluster(now)
	}
}

func (v *watcher) disk(err error) {
	if err != nil {
		v.log.Error("the fallback has stopped working", "error", err)
	} else {
		v.log.Info("the fallback works again")
	}
	if v.events.Disk != nil {
		v.events.Disk(err)
	}
}

func (v *watcher) count(what string, level slog.Level, grown uint64, event func(uint64), last bool) {
	b := v.bursts[what]
	if grown > 0 {
		if b == nil {
			b = &burst{}
			v.bursts[what] = b
			v.log.Log(context.Background(), level, what)
		}
		b.records, b.grew = b.records+grown, time.Now()
		if event != nil {
			event(grown)
		}
	}
	if b != nil && (last || time.Since(b.grew) >= burstEnd) {
		v.log.Info("finished "+what, "records", b.records)
		delete(v.bursts, what)
	}
}
