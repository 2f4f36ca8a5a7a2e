package fallback

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/store/directory"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// A Partition is one partition's part of the backlog.
type Partition struct {
	Topic string
	// Partition is kafka.PartitionAny for the records of the topic that wait to be routed.
	Partition int32
	// Backlog counts the records that each cluster is owed, indexed by cluster.Name.
	Backlog []uint64
	// OnlyOnDisk counts the records that are in no cluster.
	OnlyOnDisk uint64
	// SetAside counts the records that later ones may overtake.
	SetAside uint64
	// Oldest is when the writer took the record that has waited longest.
	Oldest time.Time
}

// List returns the partitions that have a backlog on disk, by topic and number.
func List(ctx context.Context, dir string) (partitions []Partition, err error) {
	err = directory.Read(ctx, dir, func(v *directory.View) error {
		for _, queues := range byPartition(v.Queues) {
			p, err := sumUp(ctx, v, queues)
			if err != nil {
				return err
			}
			if !p.Oldest.IsZero() {
				partitions = append(partitions, p)
			}
		}
		return nil
	})
	return partitions, err
}

func sumUp(ctx context.Context, v *directory.View, queues []outbox.State) (Partition, error) {
	p := Partition{Topic: queues[0].Topic, Partition: queues[0].Partition, Backlog: make([]uint64, v.Clusters())}
	for _, q := range queues {
		page, err := v.Entries(ctx, q.QueueID, q.Low(), 1)
		if err != nil {
			return p, err
		}
		if len(page.Entries) == 0 {
			continue // its writer has just emptied it
		}
		if at := accepted(page.Entries[0]); p.Oldest.IsZero() || at.Before(p.Oldest) {
			p.Oldest = at
		}
		for c := range p.Backlog {
			p.Backlog[c] += q.End - q.Cursors[c]
		}
		p.OnlyOnDisk += q.OnlyOnDisk()
		if q.Kind >= outbox.Aside {
			p.SetAside += q.End - q.Low()
		}
	}
	return p, nil
}

// byPartition groups the queues. A topic's unrouted queue comes last, as its records are the youngest.
func byPartition(queues []outbox.State) (groups [][]outbox.State) {
	order := func(a, b outbox.State) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(uint32(a.Partition), uint32(b.Partition)))
	}
	for _, q := range slices.SortedStableFunc(slices.Values(queues), order) {
		if n := len(groups); n == 0 || order(groups[n-1][0], q) != 0 {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], q)
	}
	return groups
}
