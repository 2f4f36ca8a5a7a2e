package merge

import (
	"slices"

	"github.com/dualkafka/dualkafka/internal/base/problems"
)

// reads reports whether the Partitions include a number.
func (o Options) reads(number int32) bool {
	return len(o.Partitions) == 0 || slices.Contains(o.Partitions, number)
}

// lastNeeded returns the highest partition that each topic must have.
func (o Options) lastNeeded() int32 { return slices.Max(append([]int32{0}, o.Partitions...)) }

func (o Options) checkPartitions() error {
	var wrong problems.List
	if len(o.Partitions) > 0 && o.Group != "" {
		wrong.Addf("with Partitions there can be no Group, which assigns them itself")
	}
	if slices.ContainsFunc(o.Partitions, func(number int32) bool { return number < 0 }) {
		wrong.Addf("Partitions has a negative number")
	}
	return wrong.Err()
}
