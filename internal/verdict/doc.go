// Package verdict judges a run from the outside: it is told what was sent,
// acknowledged and delivered, and counts what went wrong.
//
// It knows records only by the [ID] that the sender put in the payload. It
// reads no stamps and imports nothing of the project, so a fault in the writer
// or the merge cannot also hide itself here.
//
// A record's sending, receipt and delivery may be reported in any order, as
// they are when they come from different processes. Only the deliveries of one
// writer's partition must be reported in the order in which they happened.
//
// A [Checker] forgets nothing, and so needs about 100 bytes for each record.
package verdict
