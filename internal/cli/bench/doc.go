// Package bench measures dualkafka beside what a team would write by hand on the same client.
//
// A Row compares two trials. Each trial is a process of its own, so that its CPU time, allocations and peak memory
// are its alone; and the two take turns on the same brokers within each round, so that their ratio outlasts the
// machine's moods. A trial that loses or repeats a record fails the run.
//
// The rows are in four tables, each in the file of its name: speed, at the load that the caller gives; wide, at 200
// partitions; scale, for costs that must not grow faster than the job; and gateway.
package bench
