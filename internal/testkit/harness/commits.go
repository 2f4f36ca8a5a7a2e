package harness

import (
	"fmt"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

const pollInterval = 100 * time.Millisecond

// Admin returns a client that looks at a group on one cluster. The caller closes it.
func Admin(t testing.TB, addr, group string) *client.Group {
	t.Helper()
	admin, err := client.NewGroup(client.Target{Config: cluster.At(addr), Log: discard}, group)
	rig.Must(t, err)
	return admin
}

// NoLag fails unless the group's offset in each partition is at the end of its log.
func NoLag(admin *client.Group, partitions ...client.Partition) error {
	latest := map[client.Partition]int64{}
	for _, p := range partitions {
		latest[p] = client.Latest
	}
	ends, err := admin.Offsets(latest)
	if err != nil {
		return err
	}
	commits, err := admin.Committed(partitions)
	if err != nil {
		return err
	}
	for _, p := range partitions {
		if end, ok := ends[p]; !ok || commits[p].Offset != end {
			return fmt.Errorf("%v is committed at %d, and ends at %d", p, commits[p].Offset, end)
		}
	}
	return nil
}

// Poll is rig.Await for checks that ask a broker, and so should not come as often.
func Poll(t testing.TB, check func() error) {
	t.Helper()
	rig.Await(t, func() error {
		err := check()
		if err != nil {
			time.Sleep(pollInterval)
		}
		return err
	})
}
