package main

import (
	"fmt"
	"strings"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/console"
	"github.com/dualkafka/dualkafka/internal/ship"
)

// backlogProgress is each cluster's part of a line of progress.
func backlogProgress(s dualwrite.Status) string {
	var parts []string
	for _, c := range s.Clusters {
		parts = append(parts, fmt.Sprintf("%s is %s, owed %s", c.Name, c.State, console.Number(c.Backlog)))
	}
	return strings.Join(parts, "; ")
}

// describeBacklog says what a directory still owes.
func describeBacklog(dir string, r ship.Remains) string {
	return fmt.Sprintf("left on disk in %s: %s (%s in no cluster)", dir, describeOwed(r.Backlog), console.Number(r.OnlyOnDisk))
}

func describeOwed(backlog map[cluster.Name]uint64) string {
	var parts []string
	for _, c := range []cluster.Name{cluster.A, cluster.B} {
		if owed := backlog[c]; owed > 0 {
			parts = append(parts, fmt.Sprintf("%s for cluster %s", console.Count(owed, "record"), c))
		}
	}
	return strings.Join(parts, " and ")
}

// deadLetterError is nil unless the run added dead letters.
func deadLetterError(dir string, r ship.Remains) error {
	if r.NewDeadLetters == 0 {
		return nil
	}
	return fmt.Errorf("%s kept in %s, refused for good by every cluster", console.Count(r.NewDeadLetters, "dead letter"), dir)
}

// tellDeadLetters reports those that no receipt tells of.
func (a *app) tellDeadLetters() func(dualwrite.DeadLetter) {
	tell := a.firstFew()
	return func(letter dualwrite.DeadLetter) {
		if letter.Acknowledged {
			tell("dead letter "+letter.Stamp.String(), letter.Err)
		}
	}
}
