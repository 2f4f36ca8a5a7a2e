package groups

import (
	"context"
	"maps"
	"slices"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin"
	"github.com/dualkafka/dualkafka/internal/broker/client"
)

// A Listing has the groups of either cluster, by name.
type Listing struct {
	Groups   []Listed `json:"groups"`
	Warnings []string `json:"warnings"`
}

// A Listed is one group, with a Presence for each cluster.
type Listed struct {
	Group    string     `json:"group"`
	Clusters []Presence `json:"clusters"`
}

// A Presence is a group as one cluster lists it. State is nil if the cluster did not answer.
type Presence struct {
	Cluster cluster.Name `json:"cluster"`
	State   *State       `json:"state"`
}

// The states that only a Presence has.
const (
	Absent State = "absent"
	// Present is for a cluster that lists the group without a state.
	Present State = "present"
)

var listedStates = map[client.GroupState]State{
	client.GroupUntold: Present, client.GroupEmpty: Empty, client.GroupStable: Stable, client.GroupRebalancing: Rebalancing,
}

// List reads the groups of the clusters that answer. It does not look at the options' Group and Topics.
func List(ctx context.Context, opts Options) (Listing, error) {
	if err := admin.CheckOptions(nil, client.CheckPair(opts.A, opts.B, client.Consuming)); err != nil {
		return Listing{}, err
	}
	answers, warnings, err := admin.AskEach(ctx, opts.A, opts.B, opts.Logger, func(ctx context.Context, from *client.Admin) (map[string]client.GroupState, error) {
		return from.ListGroups(ctx)
	})
	if err != nil {
		return Listing{}, err
	}
	var names []string
	for _, answer := range answers {
		names = slices.AppendSeq(names, maps.Keys(answer.Value))
	}
	slices.Sort(names)
	listing := Listing{Groups: []Listed{}, Warnings: warnings}
	for _, name := range slices.Compact(names) {
		listed := Listed{Group: name}
		for _, answer := range answers {
			p := Presence{Cluster: answer.Cluster}
			if state, found := answer.Value[name]; found {
				p.State = new(listedStates[state])
			} else if answer.Err == nil {
				p.State = new(Absent)
			}
			listed.Clusters = append(listed.Clusters, p)
		}
		listing.Groups = append(listing.Groups, listed)
	}
	return listing, nil
}
