package main

import (
	"testing"

	"github.com/dualkafka/dualkafka/internal/testkit/audittest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func TestAuditTellsOfDamage(t *testing.T) {
	t.Parallel()
	orders := map[string]int32{"orders": 1}
	a, b := rig.OnDisk(t, orders), rig.OnDisk(t, orders)
	for _, c := range []rig.DiskCluster{a, b} {
		rig.Write(t, c.Addr(), rig.BatchesOf(2), audittest.Messages("orders", 0, "x1-6")...)
	}
	ctl := dualctl(t).With("DUALCTL_CLUSTER_A="+a.Addr(), "DUALCTL_CLUSTER_B="+b.Addr(), "DUALCTL_TOPIC=orders", "DUALCTL_SETTLE=0s")

	rig.Damage(t, a.Segment("orders", 0), 2, rig.FlipLastByte)
	ctl.Run(t, 3, "audit", "--json", "-X", "check.crcs=false").
		Prints(`"only_b":2,.*"damaged":2,"unaccounted":0,.*"damage":\[\{"first_offset":2,"last_offset":3\}\]`)
	ctl.Run(t, 0, "repair", "--execute").Prints(`^copied 2 records to a and 0 to b; 0 left`)
	ctl.Run(t, 0, "audit").Prints(`^  a is damaged at offsets 2-3$`).Prints(`^no holes$`).Says(`note: 2 damaged offsets`)

	rig.Damage(t, a.Segment("orders", 0), 4, rig.FlipLastByte)
	rig.Damage(t, b.Segment("orders", 0), 4, rig.FlipLastByte)
	ctl.Run(t, 3, "audit").Prints(`^  b is damaged at offsets 4-5$`).Says(`4 damaged offsets for which no whole copy was found`)
}
