package lanes

// A Rule is one of the merge's ways of dealing with a record. docs/merge.md states them.
type Rule int

// The rules, and their number.
const (
	InOrder Rule = iota
	Duplicate
	Late
	LateDropped
	OlderEpoch
	CopyDropped
	Unstamped
	Scanned
	Held
	HoleFilled
	LanesPassed
	TimedOut
	OlderFirst
	MemoryFull
	QuietHead
	WaitOver
	WaitCut
	Sorted
	RepeatedID
	Rules
)

// Applied returns how often each rule has been, so that a test can tell which it has reached.
func (p *Partition[P]) Applied() [Rules]uint64 { return p.applied }
