package groups

import (
	"context"
	"errors"
	"slices"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/broker/client"
)

// ErrRemains means that a cluster may still have the group, from whose checkpoints a member would go on.
var ErrRemains = errors.New("the group is not deleted everywhere")

// A DeletionPlan says what deleting a group does.
type DeletionPlan struct {
	Group    string    `json:"group"`
	Clusters []Removal `json:"clusters"`
	Warnings []string  `json:"warnings"`
}

// A Removal is one cluster's part of a DeletionPlan.
type Removal struct {
	Cluster   cluster.Name `json:"cluster"`
	Reachable bool         `json:"reachable"`
	// Topics are those in which it has offsets of the group.
	Topics []string `json:"topics"`
	// Deleted says that the cluster has confirmed that it has the group no more.
	Deleted bool `json:"deleted"`
}

// A Deletion is a DeletionPlan that can be carried out. It must be closed.
type Deletion struct {
	DeletionPlan
	survey *survey
}

// PrepareDeletion plans to delete a whole group, and changes nothing. It fails with ErrActive while a cluster that answers
// has members.
func PrepareDeletion(ctx context.Context, opts Options) (*Deletion, error) {
	v, err := connect(opts)
	if err != nil {
		return nil, err
	}
	d := &Deletion{DeletionPlan{Group: opts.Group}, v}
	if err := d.prepare(ctx); err != nil {
		v.close()
		return nil, err
	}
	return d, nil
}

// Close destroys the clients.
func (d *Deletion) Close() { d.survey.close() }

func (d *Deletion) prepare(ctx context.Context) error {
	v := d.survey
	if err := v.readStoppedGroup(ctx); err != nil {
		return err
	}
	if err := v.denial(); err != nil {
		return err
	}
	for _, s := range v.sides {
		if s.err != nil {
			v.warn("cluster %s does not answer, and keeps the group: %v", s.name, s.err)
		}
		d.Clusters = append(d.Clusters, Removal{Cluster: s.name, Reachable: s.err == nil, Topics: append([]string{}, slices.Compact(s.topics)...)})
	}
	d.Warnings = v.warnings
	return nil
}

// Execute deletes the group from the clusters that answered. It fails with ErrRemains unless that was all of them.
func (d *Deletion) Execute(ctx context.Context) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	results := change(ctx, d.survey.answering(), func(s *side) ([]client.Partition, error) { return nil, s.admin.Delete() })
	var failures problems.List
	for _, s := range d.survey.sides {
		switch err := results[s.name].err; {
		case s.err != nil:
			failures.Addf("cluster %s does not answer", s.name)
		case err != nil:
			failures.Addf("cluster %s: %w", s.name, err)
		default:
			d.Clusters[s.name].Deleted = true
		}
	}
	return failures.Wrap(ErrRemains)
}
