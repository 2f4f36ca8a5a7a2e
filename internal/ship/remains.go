package ship

import (
	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
)

// Remains is what a run has left in the writer's directory.
type Remains struct {
	// Backlog counts the records that each cluster is owed.
	Backlog    map[cluster.Name]uint64 `json:"backlog"`
	OnlyOnDisk uint64                  `json:"only_on_disk"`
	// DeadLetters counts all that the directory holds, and NewDeadLetters those of them that this run added.
	DeadLetters    uint64 `json:"dead_letters"`
	NewDeadLetters uint64 `json:"new_dead_letters"`
	// GivenUp is the directory's running total.
	GivenUp uint64 `json:"given_up"`
}

// Owed reports whether any cluster has a backlog.
func (r Remains) Owed() bool { return r.Backlog[cluster.A]+r.Backlog[cluster.B] > 0 }

func remainsOf(s dualwrite.Status, newDeadLetters uint64) Remains {
	r := Remains{
		Backlog: map[cluster.Name]uint64{}, OnlyOnDisk: s.OnlyOnDisk,
		DeadLetters: s.DeadLetters, NewDeadLetters: newDeadLetters, GivenUp: s.GivenUp,
	}
	for _, c := range s.Clusters {
		r.Backlog[c.Name] = c.Backlog
	}
	return r
}
