package verdict

// Counts is the tally so far. All but Repeated count distinct records.
type Counts struct {
	Sent         int `json:"sent"`
	Acknowledged int `json:"acknowledged"`
	Delivered    int `json:"delivered"`
	// Lost is the records acknowledged but not delivered. Until the run has
	// drained, that includes those still on their way.
	Lost int `json:"lost"`
	// Repeated is the deliveries of a record after its first.
	Repeated int `json:"repeated"`
	// OutOfOrder is the records first delivered after a later one of their
	// writer and partition, and not flagged late.
	OutOfOrder int `json:"out_of_order"`
	// Late is the records first delivered with the flag late.
	Late int `json:"late"`
	// NeverSent is the records delivered that nobody sent.
	NeverSent int `json:"never_sent"`
}

// Clean reports whether every acknowledged record, and nothing made up, arrived
// once and in order. A late record is a declared exception, and does not spoil
// that; nor does a record without a receipt, whether it arrived or not.
func (c Counts) Clean() bool {
	return c.Lost == 0 && c.Repeated == 0 && c.OutOfOrder == 0 && c.NeverSent == 0
}
