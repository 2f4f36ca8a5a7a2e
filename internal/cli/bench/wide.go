package bench

import "time"

const (
	largeSize, widePartitions          = 10 << 10, 200
	wideWriteTarget, wideLatencyTarget = 1, 1.5
)

// The contenders of the table wide.
const (
	twoPlainLarge   = "two producers, 200 partitions, 10 KiB"
	oursLarge       = "dualwrite, 200 partitions, 10 KiB"
	plainPacedWide  = "one plain producer, paced, 200 partitions"
	oursPacedWide   = "dualwrite, paced, 200 partitions"
	plainPacedLarge = "one plain producer, paced, 200 partitions, 10 KiB"
	oursPacedLarge  = "dualwrite, paced, 200 partitions, 10 KiB"
)

// wide is the table of writing to many partitions, where a batch has few records.
func (o Options) wide() table {
	partitions := o.shrunk(widePartitions)
	full := func(contender string, kind Kind) course {
		return course{{contender: contender, trial: Trial{Kind: kind, Partitions: partitions, Size: largeSize, Records: o.shrunk(defaultBytes / largeSize)}}}
	}
	paced := func(contender string, kind Kind, size int) course {
		records := o.shrunk(Defaults.Rate * int(pacedTime/time.Second))
		return course{{contender: contender, trial: Trial{Kind: kind, Partitions: partitions, Size: size, Rate: Defaults.Rate, Records: records}}}
	}
	return table{
		name: "wide",
		rows: []Row{
			versus("wide-write", Rate, oursLarge, twoPlainLarge, wideWriteTarget),
			versus("wide-latency", P50, oursPacedWide, plainPacedWide, wideLatencyTarget),
			versus("wide-latency-large", P50, oursPacedLarge, plainPacedLarge, wideLatencyTarget),
		},
		courses: []course{
			full(twoPlainLarge, Pair), full(oursLarge, Writer),
			paced(plainPacedWide, Plain, usualSize), paced(oursPacedWide, Writer, usualSize),
			paced(plainPacedLarge, Plain, largeSize), paced(oursPacedLarge, Writer, largeSize),
		},
	}
}
