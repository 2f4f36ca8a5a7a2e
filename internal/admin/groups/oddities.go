package groups

import (
	"errors"
	"fmt"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
)

// oddities returns what is odd about a partition on one cluster.
func (v *survey) oddities(s *side, p *partition) (found []Oddity) {
	commit := s.commits[p.id]
	if commit == nil {
		return nil
	}
	add := func(kind Kind, format string, args ...any) {
		found = append(found, Oddity{kind, &s.name, fmt.Sprintf(format, args...)})
	}
	switch cp, err := checkpoint.Decode(commit.Metadata); {
	case commit.Offset == checkpoint.NoOffset:
	case errors.Is(err, checkpoint.ErrForeign):
		add(NoCheckpoint, "offset %d has no checkpoint: a plain consumer or another tool committed it", commit.Offset)
	case errors.Is(err, checkpoint.ErrNewer):
		add(Newer, "%v", err)
	case err != nil:
		add(Damaged, "%v; records may be repeated", err)
	case cp.Generation < p.resume.Generation:
		add(Superseded, "its checkpoint is from before the group was moved; a member that reaches only this cluster would go on from offset %d", commit.Offset)
	}
	if err := s.overflowErrs[p.id]; err != nil {
		add(Incomplete, "part of the checkpoint cannot be read, so streams and gaps may be left out: %v", err)
	}
	lane, was := p.resume.Lanes[s.name], v.formerIdentity(s, p)
	switch place, bounded := s.places[p.id]; {
	case was.ClusterID != commit.ClusterID:
		add(Replaced, "the checkpoint is of a cluster with the id %s, and this one has %s; it will be read from its start", was.ClusterID, commit.ClusterID)
	case was.TopicID != commit.TopicID:
		add(Replaced, "the topic was deleted and created again; it will be read from its start")
	case !bounded:
		add(Leaderless, "its leader does not answer")
	case lane.Offset > place.End:
		add(OutOfRange, "the log ends at %d, before the checkpoint's offset %d; it will be read from its start", place.End, lane.Offset)
	case lane.Offset > 0 && lane.Offset < place.Start:
		add(OutOfRange, "retention has removed offsets %d to %d before they were read", lane.Offset, place.Start-1)
	}
	return found
}

// formerIdentity returns the log that the checkpoint in force placed the cluster's lane in: the present one, unless
// that has been replaced since.
func (v *survey) formerIdentity(s *side, p *partition) checkpoint.Identity {
	now := s.commits[p.id].Identity
	if p.resume.Lanes[s.name] != (checkpoint.Lane{Identity: now}) {
		return now // Resume has not started the lane over
	}
	for _, holder := range v.sides {
		commit := holder.commits[p.id]
		if commit == nil {
			continue
		}
		cp, _ := checkpoint.Decode(commit.Metadata)
		lane := cp.Lanes[s.name]
		if cp.Lanes[1-holder.name].ClusterID == holder.id {
			lane = cp.Lanes[1-s.name] // its writer had a and b the other way round
		}
		if cp.Generation == p.resume.Generation && lane.Placed() && lane.Identity != now {
			return lane.Identity
		}
	}
	return now
}
