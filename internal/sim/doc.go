// Package sim runs the real cores (outbox, lanes, checkpoint and ownership) as several writers and several members of
// a group, on models of the clusters and the disks, through a schedule of faults. Package judge says whether the
// promises were kept. docs/simulator.md describes both.
//
// The invariant: a seed decides everything. A run has one goroutine, one source of chance and a clock of its own,
// and nothing in it goes by the order of a map.
//
// The models of the shells, writer and member, follow packages dualwrite and merge. A change to how those use the
// cores belongs here too.
package sim
