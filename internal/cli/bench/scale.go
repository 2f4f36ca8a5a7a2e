package bench

import (
	"cmp"
	"time"
)

// The contenders of the table scale.
const (
	slowOnFew     = "slow reader, 12 partitions"
	slowOnMany    = "slow reader, 400 partitions"
	blocked       = "blocked reader, 600 zstd records"
	memberOfFew   = "member, 500 partitions"
	memberOfMany  = "member, 5,000 partitions"
	afterFew      = "resuming after 100 runs"
	afterMany     = "resuming after 300 runs"
	farWriter     = "dualwrite, b 80 ms away"
	fewHeadless   = "15,000 streams without seq 1"
	manyHeadless  = "150,000 streams without seq 1"
	handover      = "handover, b 1 s away"
	plainAtRest   = "one plain consumer at rest"
	oursAtRest    = "member at rest"
	watchedWriter = "dualwrite, 1,500,000 records"
	watchOfFew    = "watch, 150,000 records"
	watchOfMany   = "watch, 1,500,000 records"
)

const (
	budgetMiB = 300
	// tenfold is the most that ten times the job may cost.
	tenfold      = 12
	farTrip      = 80 * time.Millisecond
	handoverTrip = time.Second
	headlessTime = 25 * time.Second
)

// How long a trial may take before it counts as a miss, and one that prepares a topic for it.
const (
	trialPatience   = time.Minute
	preparePatience = 3 * time.Minute
)

// scale is the table of costs that must not grow faster than the job.
func (o Options) scale() table {
	rows := []Row{
		against("slow-reader", Memory, slowOnFew, budgetMiB, 1),
		against("slow-reader-wide", Memory, slowOnMany, budgetMiB, 1),
		against("blocked-reader", Memory, blocked, budgetMiB, 1),
		versus("start", CPU, memberOfMany, memberOfFew, tenfold),
		against("idle", Idle, memberOfMany, 1, 0.15),
		// Twice as long, and a second.
		{Name: "resume", Metric: Time, Ours: afterMany, Baseline: afterFew, Allowance: 0.5, Target: 2},
		against("far-spill", Unspilled, farWriter, 1, 1),
		against("far-latency", P50, farWriter, 250, 1),
		versus("headless", CPU, manyHeadless, fewHeadless, tenfold),
		against("headless-time", Time, manyHeadless, headlessTime.Seconds(), 1),
		against("handover", Time, handover, handoverTrip.Seconds(), 3),
		// The protocol needs no more than a plain consumer of each cluster has.
		versus("threads", Threads, oursAtRest, plainAtRest, 2),
		versus("connections", Connections, oursAtRest, plainAtRest, 2),
		versus("watch-memory", Memory, watchOfMany, watchOfFew, 1.2),
	}
	for i := range rows {
		rows[i].ofScale = true
	}
	rows = append(rows, versus("watch", Rate, watchOfMany, watchedWriter, 1))
	courses := o.scaleCourses()
	for _, c := range courses {
		for i := range c {
			if c[i].contender == "" {
				c[i].trial.Patience = preparePatience
			}
			c[i].trial.Patience = cmp.Or(c[i].trial.Patience, trialPatience)
		}
	}
	return table{name: "scale", rows: rows, courses: courses, costly: true}
}

// A trial that writes begins with a record for each partition, besides its Records.
func (o Options) scaleCourses() []course {
	watch := func(d time.Duration) time.Duration { return time.Duration(o.shrunk(int(d))) }
	backlog := func(contender string, partitions int) course {
		return course{
			{trial: Trial{Kind: Writer, Partitions: o.shrunk(partitions), Records: o.shrunk(480_000), Size: 1000}},
			{contender: contender, trial: Trial{Kind: Slow, Rate: 5000, Watch: watch(6 * time.Second)}},
		}
	}
	member := func(contender string, kind Kind, partitions int, rest time.Duration) course {
		return course{
			{trial: Trial{Kind: Pair, Partitions: partitions, Size: usualSize, Run: 1}},
			{contender: contender, trial: Trial{Kind: kind, Partitions: partitions, Watch: watch(rest)}},
		}
	}
	resume := func(contender string, runs int) course {
		partitions := o.shrunk(100)
		return course{
			{trial: Trial{Kind: Pair, Partitions: partitions, Size: usualSize, Run: 1, Records: (runs - 1) * partitions}},
			{trial: Trial{Kind: Merger, Group: true, Records: runs * partitions}},
			{trial: Trial{Kind: Pair, Partitions: partitions, Size: usualSize, Run: runs + 1}},
			{contender: contender, trial: Trial{Kind: Member, Partitions: partitions}},
		}
	}
	// b has nothing, so every stream is held at once, until GapTimeout.
	headless := func(contender string, streams int) course {
		return course{
			{trial: Trial{Kind: Plain, Partitions: 1, Size: 10, Records: streams - 1, Streams: streams, Headless: true}},
			{contender: contender, trial: Trial{Kind: Merger, Records: streams, Patience: headlessTime}},
		}
	}
	watched := func(writer, contender string, records int) course {
		return course{
			{contender: writer, trial: Trial{Kind: Writer, Partitions: usualPartitions, Size: usualSize, Records: records}},
			{contender: contender, trial: Trial{Kind: Watcher, Records: records + usualPartitions}},
		}
	}
	return []course{
		watched("", watchOfFew, o.shrunk(150_000)),
		watched(watchedWriter, watchOfMany, o.shrunk(1_500_000)),
		member(plainAtRest, PlainMember, usualPartitions, time.Second),
		member(oursAtRest, Member, usualPartitions, time.Second),
		{{contender: handover, roundTrip: handoverTrip, trial: Trial{Kind: Handover, Partitions: usualPartitions, Watch: watch(3 * handoverTrip)}}},
		{{contender: farWriter, roundTrip: farTrip, trial: Trial{Kind: Far, Partitions: o.shrunk(500), Size: usualSize, Rate: 200, Records: o.shrunk(2000)}}},
		headless(fewHeadless, o.shrunk(15_000)),
		headless(manyHeadless, o.shrunk(150_000)),
		resume(afterFew, o.shrunk(100)),
		resume(afterMany, o.shrunk(300)),
		{
			{trial: Trial{Kind: Pair, Partitions: usualPartitions, Size: 900_000, Records: o.shrunk(600) - usualPartitions, Streams: 1, Zstd: true}},
			{contender: blocked, trial: Trial{Kind: Slow, Watch: watch(5 * time.Second)}},
		},
		backlog(slowOnFew, 12),
		backlog(slowOnMany, 400),
		// Five seconds take in one of a member's readings of all checkpoints.
		member(memberOfFew, Member, o.shrunk(500), 5*time.Second),
		member(memberOfMany, Member, o.shrunk(5000), 5*time.Second),
	}
}
