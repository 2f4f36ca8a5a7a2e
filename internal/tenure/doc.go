// Package tenure is one member's time with one partition. It joins the other cores: it asks package ownership whether
// the partition is the member's, resumes package lanes from what package checkpoint makes of the clusters' commits,
// and says what to read, fetch and commit next. It has no goroutine, clock or I/O; package merge and the simulator
// each give it a Shell.
//
// The invariant: a cluster's commit is overwritten only after it has been taken in, and only by a checkpoint of
// finished records.
package tenure
