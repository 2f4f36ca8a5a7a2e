package merge

import (
	"github.com/dualkafka/dualkafka/internal/checkpoint"
	"github.com/dualkafka/dualkafka/internal/client"
)

// A visit is all that a cluster has to say before a lane can be placed in it.
type visit struct {
	checkpoint.Commit
	session    uint64
	start, end int64
	// atSince is the offset of the time since, in Unix ms.
	since, atSince int64
	// elder is what other consumers' checkpoints say of the topic, if it has any.
	elder *outset
}

// visit completes the findings of the partitions that want a visit.
func (s *source) visit(view *view, interests map[client.Partition]interest, findings map[client.Partition]*finding) error {
	times := map[client.Partition]int64{}
	for id, i := range interests {
		if i.visit {
			times[id] = i.since
		}
	}
	if len(times) == 0 {
		return nil
	}
	places, err := s.admin.Get().Places(times)
	elders := map[string]*outset{}
	for id, f := range findings {
		if cp := f.checkpoint; cp.Width > 0 && cp.Owner != s.c.group.Owner {
			elders[id.Topic] = elders[id.Topic].earlier(&outset{cp.Since, cp.Width})
		}
	}
	overflows := overflowReader{source: s}
	defer overflows.close()
	for id, at := range places {
		f := findings[id]
		commit := checkpoint.Commit{Identity: view.identity(id.Topic), Offset: f.commit.Offset, Metadata: f.commit.Metadata}
		commit.Overflow = overflows.read(id, f.checkpoint.Annex)
		f.visit = &visit{commit, view.session, at.Start, at.End, times[id], at.AtTime, elders[id.Topic]}
	}
	return err
}
