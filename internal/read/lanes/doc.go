// Package lanes merges the two clusters' copies of one partition. It is a state machine with no goroutine, clock or
// I/O: the caller serialises the calls, pushes what each lane shows, and takes batches out.
//
// Say that lane a shows a stream's records 1, 2 and 4. The first two are delivered, and 4 is held, since b may have 3.
// If b shows 3, then 3 and 4 are delivered. If b shows 4 too, or nothing for GapTimeout, 4 is delivered after a gap. The
// gap stays open, so 3 is still delivered if it turns up, flagged late. The second copy of each is dropped.
//
// So each stream has a mark, the highest seq delivered, and the open gaps below it. A record goes by its seq:
//
//	mark + 1 ───────────────────────────────────────────────────────────▶ delivered
//	above that ──────▶ held ─┬─ the records before it come ─────────────▶ delivered
//	                         └─ both lanes pass it, or time or room ends ▶ delivered, after a gap
//	in an open gap ─────────────────────────────────────────────────────▶ delivered, late
//	else ───────────────────────────────────────────────────────────────▶ dropped
//
// The first record of a run past epoch 1 is held too: the other lane may have the end of the run before.
//
// A hold waits in a queue by its deadline (waiting.go), so it costs the same however many others there are.
// Which lane is read next goes by the writers' times (order.go). A record whose id was delivered is dropped (ids.go).
//
// The invariant: a record is dropped only if its very stamp or its id was delivered, and a lane's offset in a snapshot
// passes a record only if it is finished. When in doubt the merge repeats; it never loses.
package lanes
