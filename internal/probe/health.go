package probe

import (
	"errors"
	"slices"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/merge"
)

// WriterHealth is nil while a writer has somewhere to make a record safe. An outage that it rides out is no reason
// to take it out of service.
func WriterHealth(s dualwrite.Status) error {
	switch {
	case slices.ContainsFunc(s.Clusters, func(c dualwrite.ClusterStatus) bool { return c.State < dualwrite.Stalled }):
		return nil
	case s.Strategy == dualwrite.Drop || s.Strategy == dualwrite.Block:
		return errors.New("no cluster takes records, and the strategy does not spill")
	case s.DiskErr != nil:
		return errors.New("no cluster takes records, and nor does the disk")
	}
	return nil
}

// ConsumerHealth is nil while a consumer can reach a cluster.
func ConsumerHealth(s merge.Status) error {
	if slices.ContainsFunc(s.Clusters, func(c merge.ClusterStatus) bool { return c.Reachable }) {
		return nil
	}
	return errors.New("no cluster can be reached")
}
