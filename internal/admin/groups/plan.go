package groups

import (
	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/merge"
)

// A Plan says what a reset does.
type Plan struct {
	Group string     `json:"group"`
	To    merge.From `json:"to"`
	// Moves has an entry for each partition on each cluster.
	Moves    []Move   `json:"moves"`
	Warnings []string `json:"warnings"`
}

// A Move is what a reset does to one lane. Its counts are of offsets, and zero unless both ends are known.
type Move struct {
	Topic     string       `json:"topic"`
	Partition int32        `json:"partition"`
	Cluster   cluster.Name `json:"cluster"`
	// Old is nil if the group has no place there. New is nil if the lane stays unplaced.
	Old      *int64 `json:"old"`
	New      *int64 `json:"new"`
	Skipped  int64  `json:"skipped"`
	Repeated int64  `json:"repeated"`
	// Written says that the cluster has taken the new checkpoint.
	Written bool `json:"written"`
}

// A Total sums up one cluster's Moves.
type Total struct {
	Cluster                     cluster.Name
	Partitions, Placed, Written int
	Skipped, Repeated           int64
}

// Totals returns a Total for each cluster.
func (p Plan) Totals() (totals []Total) {
	for _, m := range p.Moves {
		if int(m.Cluster) == len(totals) {
			totals = append(totals, Total{Cluster: m.Cluster})
		}
		t := &totals[m.Cluster]
		t.Partitions, t.Skipped, t.Repeated = t.Partitions+1, t.Skipped+m.Skipped, t.Repeated+m.Repeated
		if m.New != nil {
			t.Placed++
		}
		if m.Written {
			t.Written++
		}
	}
	return totals
}
