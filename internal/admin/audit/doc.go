// Package audit compares the stamps that two clusters hold.
//
// It reads each partition up to where it ended when the audit began, and keeps of each stream only the spans of seqs
// that each cluster has, so memory grows with streams and holes, not with records. Whatever is appended later can
// fill a hole but never lengthens a stream: under live traffic there would otherwise always be a record in flight.
//
// A record that a cluster lacks is a hole only if the cluster would still have it. What retention may have taken is
// counted apart, as trimmed; see horizon.
//
// The ledger and the comparison do no I/O. An Auditor feeds them from the clusters.
package audit
