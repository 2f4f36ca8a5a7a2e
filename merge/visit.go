package merge

import (
	"github.com/dualkafka/dualkafka/internal/checkpoint"
	"github.com/dualkafka/dualkafka/internal/client"
	"github.com/dualkafka/dualkafka/internal/tenure"
)

// visit completes the findings of the partitions that want a visit.
func (s *source) visit(view *view, interests interests, findings findings) error {
	times := map[client.Partition]int64{}
	for id, i := range interests {
		if i.Visit {
			times[id] = i.Since
		}
	}
	if len(times) == 0 {
		return nil
	}
	places, err := s.admin.Get().Places(times)
	elders := map[string]*tenure.Outset{}
	for id, f := range findings {
		if cp := f.Checkpoint; cp.Width > 0 && cp.Owner != s.c.group.Owner {
			elders[id.Topic] = elders[id.Topic].Earlier(&tenure.Outset{Since: cp.Since, Width: cp.Width})
		}
	}
	overflows := overflowReader{source: s}
	defer overflows.close()
	for id, at := range places {
		f := findings[id]
		commit := checkpoint.Commit{Identity: view.identity(id.Topic), Offset: f.Offset, Metadata: f.Metadata}
		commit.Overflow = overflows.read(id, f.Checkpoint.Annex)
		f.Visit = &tenure.Visit{
			Commit: commit, Session: view.session, Start: at.Start, End: at.End,
			Since: times[id], AtSince: at.AtTime, Elder: elders[id.Topic],
		}
	}
	return err
}
