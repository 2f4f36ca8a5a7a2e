package groups

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

// rosters has nil for a cluster that does not answer.
type rosters [2]*ownership.Roster

// nameOf returns a listed name without its separator: the instance id, or else what names the process.
func nameOf(listed string) string { return strings.TrimSuffix(strings.TrimPrefix(listed, "/"), "/") }

func (r rosters) list(owner string) bool {
	return r[cluster.A].Lists(owner) || r[cluster.B].Lists(owner)
}

// ours asks both clusters, since a broker goes on showing a static member as the client that it first was.
func (r rosters) ours(name string) bool {
	return slices.ContainsFunc(r[:], func(roster *ownership.Roster) bool { return roster != nil && roster.Members[name] != ownership.Plain })
}

func (r rosters) populated(c cluster.Name) bool   { return r[c] != nil && len(r[c].Members) > 0 }
func (r rosters) rebalancing(c cluster.Name) bool { return r.populated(c) && !r[c].Stable }

// keepFor reports whether a name is a static member's, to which a cluster still assigns a partition.
func (r rosters) keepFor(name string, p ownership.Partition) bool {
	return strings.HasSuffix(name, "/") &&
		slices.ContainsFunc(r[:], func(roster *ownership.Roster) bool { return roster != nil && roster.Holders[p] == name })
}

func (r rosters) hasPlain(c cluster.Name) bool {
	for name := range r[c].Members {
		if !r.ours(name) {
			return true
		}
	}
	return false
}

func (r rosters) members(s *side) []Member {
	members := []Member{}
	for _, m := range s.group.Members {
		assigned := map[string][]int32{}
		for _, p := range m.Partitions {
			assigned[p.Topic] = append(assigned[p.Topic], p.Number)
		}
		for _, numbers := range assigned {
			slices.Sort(numbers)
		}
		members = append(members, Member{nameOf(ownership.NameOf(m)), !r.ours(ownership.NameOf(m)), m.InstanceID, m.ClientID, m.Host, assigned})
	}
	slices.SortFunc(members, func(m, n Member) int { return cmp.Compare(m.Name, n.Name) })
	return members
}

// infer tells the authority from the partitions' owners: listed names, or "" where no member is the owner. Each member
// chooses its authority and tells no one, so all that shows is whose assignment the owners fit.
func (r rosters) infer(owners map[ownership.Partition]string) (State, *cluster.Name) {
	candidates := slices.DeleteFunc([]cluster.Name{cluster.A, cluster.B}, func(c cluster.Name) bool { return !r.populated(c) })
	if len(candidates) == 0 && r[cluster.A] == nil {
		return Empty, new(cluster.B)
	} else if len(candidates) == 0 {
		return Empty, new(cluster.A)
	}
	rebalancing := slices.ContainsFunc(candidates, r.rebalancing)
	if i := slices.IndexFunc(candidates, r.hasPlain); i >= 0 {
		candidates = candidates[i : i+1] // plain consumers know of no other assignment, so ours follow theirs
	}
	for _, c := range candidates {
		switch fits, takenUp := r.compare(c, owners); {
		case fits && takenUp && !rebalancing:
			return Stable, &c
		case fits:
			return Rebalancing, &c
		}
	}
	if rebalancing {
		return Rebalancing, nil
	}
	return Disagreeing, nil
}

// compare reports whether cluster c assigns each owner its partitions, and whether each partition that it assigns to
// one of ours, or is about to, has an owner.
func (r rosters) compare(c cluster.Name, owners map[ownership.Partition]string) (fits, takenUp bool) {
	fits, takenUp = r[c].Stable, true
	read := map[string]bool{} // the topics that ours are assigned some of
	for p, holder := range r[c].Holders {
		read[p.Topic] = read[p.Topic] || r.ours(holder)
	}
	for p, owner := range owners {
		if holder, held := r[c].Holders[p]; owner == "" {
			// One that has been released in the first round of a cooperative rebalance is no one's until the second.
			takenUp = takenUp && !r.ours(holder) && (held || !read[p.Topic])
		} else if held {
			fits = fits && holder == owner
		} else if other := r[1-c]; other == nil || other.Holders[p] != owner {
			takenUp = false // between the two rounds of a cooperative rebalance, unless only the other cluster has it
		}
	}
	return fits, takenUp
}
