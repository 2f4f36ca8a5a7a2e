package bench

import (
	"strconv"
	"time"
)

// The contenders of the table speed.
const (
	onePlain              = "one plain producer"
	twoPlain              = "two producers and a counter"
	franzWriters          = "two franz-go producers and a counter"
	franzReaders          = "two franz-go consumers and a counter"
	healthy               = "dualwrite"
	twoConsumers          = "two consumers and a counter"
	merged                = "merge"
	mergedUnordered       = "merge, no OrderWait"
	relayed               = "delivery, paced"
	relayedUnordered      = "delivery, paced, no OrderWait"
	relayedAlone          = "delivery, paced, b down"
	relayedAloneUnordered = "delivery, paced, b down, no OrderWait"
	plainPaced            = "one plain producer, paced"
	oursPaced             = "dualwrite, paced"
	plainStalled          = "one plain producer, paced, stalls"
	oursStalled           = "dualwrite, paced, stalls"
	oneDown               = "dualwrite, b down"
	bothDown              = "dualwrite, both down"
	refilled              = "dualwrite, refilling b"
	journaled             = "dualwrite, journal"
	refusedByBoth         = "dualwrite, 1% too large"
	refusedByB            = "dualwrite, 1% too large for b"
	oneStream             = "merge in a group, 1 stream a partition"
	manyStreams           = "merge in a group, 10,000 streams"
	plainProduce          = "two producers, as a process"
	oursProduce           = "dualctl produce"
	plainConsume          = "two consumers, as a process"
	oursConsume           = "dualctl consume"
)

// The load at which the targets are highest.
const usualSize, usualPartitions = 200, 6

// speed is the table whose load the Settings give.
func (o Options) speed() table {
	// With larger records or more partitions the brokers do most of the work, whoever the client is.
	write, read, vsOne, vsFranz, latency := 0.9, 0.9, 0.0, 0.0, 1.2
	switch {
	case o.Size == usualSize && o.Partitions == usualPartitions:
		write, read, vsOne, vsFranz = 2, 2, 0.8, 0.5
	case o.Size == largeSize && o.Partitions == widePartitions:
		write, latency = wideWriteTarget, wideLatencyTarget
	case o.Partitions == widePartitions:
		latency = wideLatencyTarget
	}
	return table{name: "speed", courses: o.speedCourses(), rows: []Row{
		versus("write", Rate, healthy, twoPlain, write),
		versus("write-vs-one", Rate, healthy, onePlain, vsOne),
		versus("write-vs-franz", Rate, healthy, franzWriters, vsFranz),
		versus("merge", Rate, merged, twoConsumers, read),
		versus("merge-vs-franz", Rate, merged, franzReaders, vsFranz),
		versus("latency", P50, oursPaced, plainPaced, latency),
		versus("stalls", P99, oursStalled, plainStalled, 0.25),
		versus("one-down", Rate, oneDown, healthy, 0.8),
		versus("both-down", Rate, bothDown, healthy, 0.8),
		versus("refill", Rate, refilled, healthy, 1),
		versus("journal", Rate, journaled, healthy, 0.6),
		versus("refused", Rate, refusedByBoth, healthy, 0.5),
		versus("refused-by-b", Rate, refusedByB, healthy, 0.5),
		versus("streams", Rate, manyStreams, oneStream, 0.8),
		versus("order", P50, relayed, relayedUnordered, 1.3),
		versus("order-one-down", Added, relayedAlone, relayedAloneUnordered, 1),
		versus("order-merge", Rate, merged, mergedUnordered, 0.9),
		versus("produce", Rate, oursProduce, plainProduce, write),
		versus("consume", Rate, oursConsume, plainConsume, read),
	}}
}

// How long latency is measured for. A cluster stalls once in each stallPeriod.
const (
	pacedTime   = 3 * time.Second
	stalledTime = 2 * stallPeriod
)

func (o Options) speedCourses() []course {
	lines := o.linesFile()
	base := Trial{Records: o.Records, Size: o.Size, Partitions: o.Partitions}
	trial := func(kind Kind, adjust func(*Trial)) Trial {
		t := base
		t.Kind = kind
		if kind == Highest || kind == FranzHighest || kind == Merger {
			t.Records += t.Partitions // the warm-up's
		}
		if adjust != nil {
			adjust(&t)
		}
		return t
	}
	paced := func(d time.Duration) func(*Trial) {
		return func(t *Trial) { t.Rate, t.Records = o.Rate, int(d.Seconds()*float64(o.Rate)) }
	}
	fleet := func(streams int, contender string) course {
		return course{
			{trial: trial(Pair, func(t *Trial) { t.Streams = streams })},
			{contender: contender, trial: trial(Merger, func(t *Trial) { t.Group = true })},
		}
	}
	relay := func(contender string, bDown, unordered bool) course {
		t := trial(Relay, paced(pacedTime))
		t.Down[1], t.Unordered = bDown, unordered
		return course{{contender: contender, trial: t}}
	}
	fromFile := func(t *Trial) { t.Records, t.Lines = o.Lines, lines }
	return []course{
		{{contender: onePlain, trial: trial(Plain, nil)}},
		{{contender: twoPlain, trial: trial(Pair, nil)}, {contender: twoConsumers, trial: trial(Highest, nil)}},
		{
			{contender: healthy, trial: trial(Writer, nil)},
			{contender: merged, trial: trial(Merger, nil)},
			{contender: mergedUnordered, trial: trial(Merger, func(t *Trial) { t.Unordered = true })},
		},
		{{contender: franzWriters, trial: trial(FranzPair, nil)}, {contender: franzReaders, trial: trial(FranzHighest, nil)}},
		{
			{contender: oneDown, trial: trial(Writer, func(t *Trial) { t.Down = [2]bool{false, true} })},
			{contender: refilled, trial: trial(Refill, nil)},
		},
		{{contender: bothDown, trial: trial(Writer, func(t *Trial) { t.Down = [2]bool{true, true} })}},
		{{contender: journaled, trial: trial(Writer, func(t *Trial) { t.Journal = true })}},
		{{contender: refusedByBoth, trial: trial(Writer, func(t *Trial) { t.Limited = [2]bool{true, true} })}},
		{{contender: refusedByB, trial: trial(Writer, func(t *Trial) { t.Limited = [2]bool{false, true} })}},
		fleet(1, oneStream),
		fleet(10_000, manyStreams),
		{
			{contender: plainProduce, trial: trial(Pair, fromFile), process: true},
			{contender: plainConsume, trial: trial(Highest, fromFile), process: true},
		},
		{
			{contender: oursProduce, trial: trial(Writer, fromFile), process: true, args: []string{"produce", "--drain-timeout", "10m", lines}},
			{contender: oursConsume, trial: trial(Merger, fromFile), process: true, args: []string{"consume", "--count", strconv.Itoa(o.Lines)}},
		},
		{{contender: plainPaced, trial: trial(Plain, paced(pacedTime))}},
		{{contender: oursPaced, trial: trial(Writer, paced(pacedTime))}},
		relay(relayed, false, false),
		relay(relayedUnordered, false, true),
		relay(relayedAlone, true, false),
		relay(relayedAloneUnordered, true, true),
		{{contender: plainStalled, trial: trial(Plain, paced(stalledTime)), stalls: true}},
		{{contender: oursStalled, trial: trial(Writer, paced(stalledTime)), stalls: true}},
	}
}
