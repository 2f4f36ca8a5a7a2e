// Package send runs a writer for the length of one command: Produce gives it lines, and Replay lets it send what
// its directory still owes. A Live is the writer of another process, which is asked to do the same.
//
// The invariant: however a run ends, the writer is closed, and every line that was read has been counted as safe,
// refused or malformed.
package send
