package dualwrite

import (
	"os"
	"testing"
)

func TestReadinessFollowsTheAckLevel(t *testing.T) {
	full := os.ErrPermission
	for _, test := range []struct {
		a, b     State
		strategy Strategy
		ack      Ack
		diskErr  error
		ready    bool
	}{
		{Down, Healthy, Block, AckFirst, full, true},
		{Refilling, Down, Breaker, AckCluster, full, true},
		{Stalled, Down, Drop, AckFirst, nil, true},
		{Down, Down, Breaker, AckFirst, nil, true},
		{Down, Down, Breaker, AckFirst, full, false},
		{Down, Down, Breaker, AckCluster, nil, false},
		{Connecting, Down, Block, AckFirst, nil, false},
		{Down, Healthy, Breaker, AckAll, nil, true},
		{Down, Healthy, Breaker, AckAll, full, false},
		{Healthy, Healthy, Breaker, AckAll, full, true},
		{Down, Down, Breaker, AckAll, nil, false},
	} {
		s := Status{Strategy: test.strategy, DiskErr: test.diskErr, Clusters: []ClusterStatus{{State: test.a}, {State: test.b}}}
		if err := s.ready(test.ack); (err == nil) != test.ready {
			t.Errorf("%+v: %v", test, err)
		}
	}
}
