// Package sim runs the real cores (outbox, consume, lanes, checkpoint and ownership) as several writers and several
// members of a group, on models of the clusters and the disks, through a schedule of faults. Package judge says whether
// the promises were kept. docs/testing.md describes both.
//
// The invariant: a seed decides everything. A run has one goroutine, one source of chance and a clock of its own,
// and nothing in it goes by the order of a map.
//
// Writer and member do the cores' I/O, as packages dualwrite and merge do. A change to the order of that belongs here
// too.
package sim
