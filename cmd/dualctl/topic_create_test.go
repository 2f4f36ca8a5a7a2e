package main

import (
	"testing"

	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func TestTopicCreateCanBeRunUntilItSucceeds(t *testing.T) {
	s := newSite(t)
	s.Command = s.With("DUALCTL_TOPIC=events")
	s.b.Kill()
	s.Run(t, 1, "topic", "create", "--partitions", "3", "--config", "retention.ms=1000").
		Prints(`^events +a +3 +created$`).Prints(`^events +b +- +failed: `).Says(`run this again`)
	rig.Must(t, s.b.Restart())
	s.Run(t, 1, "topic", "create", "--partitions", "4", "--config", "retention.ms=2000").
		Prints(`a +3 +differs: the partition count is 3, not 4; retention.ms is "1000", not "2000"$`).Prints(`b +- +skipped: `)
	s.Run(t, 0, "topic", "create").Prints(`a +3 +exists$`).Prints(`b +3 +created$`)
	s.Run(t, 0, "topic", "create", "--partitions", "3", "--config", "retention.ms=1000", "--json").
		Prints(`^\{"topics":\[\{"topic":"events","cluster":"a","result":"exists","partitions":3\},\{.*"b","result":"exists"`)
}
