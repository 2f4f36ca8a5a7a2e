package directory

import (
	"context"
	"errors"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/store/backlog"
	"github.com/dualkafka/dualkafka/internal/store/control"
	"github.com/dualkafka/dualkafka/internal/store/counter"
	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// A Status is a directory's. If it is not Live, what only a writer knows is zero.
type Status struct {
	control.Status
	Live bool
}

// Backlog counts the records that each cluster is owed.
func (s Status) Backlog() map[cluster.Name]uint64 {
	owed := map[cluster.Name]uint64{}
	for name, c := range s.Clusters {
		owed[cluster.Name(name)] = c.Backlog
	}
	return owed
}

// ReadStatus describes a directory.
func ReadStatus(ctx context.Context, dir string) (s Status, err error) {
	err = Reach(ctx, dir, func(_ *control.Client, status control.Status) error {
		s = Status{status, true}
		return nil
	}, func() (err error) {
		s.Status, err = closedStatus(dir)
		return err
	})
	return s, err
}

func closedStatus(dir string) (s control.Status, err error) {
	store, stored, err := backlog.OpenReadOnly(dir)
	if err != nil {
		return s, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	// A writer that crashed before its first stamp leaves no sequencer.
	c, err := counter.Peek(dir)
	if err != nil && !errors.Is(err, disk.ErrNoStore) {
		return s, err
	}
	meta := stored.Meta
	s = control.Status{
		Producer: c.Producer, Epoch: c.Epoch, Clusters: make([]control.ClusterStatus, clusters(meta)),
		DeadLetters: meta.DeadLetters, LastDeadLetter: meta.LastDeadLetter, GivenUp: meta.GivenUp,
		Lost: meta.Lost, MayHaveLostMore: meta.MayHaveLostMore,
	}
	for c := range s.Clusters {
		s.Clusters[c].ID = meta.ClusterIDs[c]
	}
	for _, q := range stored.Queues {
		if err := addQueue(&s, store, q); err != nil {
			return s, err
		}
	}
	for _, hole := range stored.Holes {
		s.DiskErr, s.DiskDamaged = backlog.HoleError(dir, stored.Holes).Error(), true
		addOnlyOnDisk(&s, hole.OnlyOnDisk, hole.Since)
	}
	s.DiskBytes, err = store.Size()
	return s, err
}

func addQueue(s *control.Status, store *backlog.Store, q outbox.State) error {
	for c := range s.Clusters {
		owed := q.End - q.Cursors[c]
		s.Clusters[c].Backlog += owed
		if q.Kind >= outbox.Aside {
			s.Clusters[c].SetAside += owed
		}
	}
	at, _, err := store.OnlyOnDiskSince(q)
	addOnlyOnDisk(s, q.OnlyOnDisk(), at)
	return err
}

func addOnlyOnDisk(s *control.Status, entries uint64, at outbox.Time) {
	if since := time.Unix(0, int64(at)); entries > 0 && (s.OnlyOnDisk == 0 || since.Before(s.OnlyOnDiskSince)) {
		s.OnlyOnDiskSince = since
	}
	s.OnlyOnDisk += entries
}

// ReadCounter returns the sequencer's counter. It needs nothing of the fallback, which may be damaged.
func ReadCounter(ctx context.Context, dir string) (c counter.Counter, live bool, err error) {
	err = Reach(ctx, dir, func(_ *control.Client, status control.Status) error {
		c, live = counter.Counter{Producer: status.Producer, Epoch: status.Epoch}, true
		return nil
	}, func() (err error) {
		c, err = counter.Peek(dir)
		return err
	})
	return c, live, err
}
