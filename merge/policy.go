package merge

import "github.com/dualkafka/dualkafka/internal/base/enum"

// Late is a policy for records that arrive in an open gap.
type Late int

const (
	// LateDeliver delivers them, flagged Late.
	LateDeliver Late = iota
	// LateDrop drops and counts them: the strict highest-counter rule, which can lose acknowledged records. Records
	// of an older epoch are still delivered, flagged Late.
	LateDrop
)

var lateNames = enum.Names[Late]{"deliver", "drop"}

// String returns "deliver" or "drop".
func (l Late) String() string { return lateNames.String(l) }

// MarshalText returns the same text as String.
func (l Late) MarshalText() ([]byte, error) { return lateNames.Marshal(l) }

// UnmarshalText is the inverse of MarshalText.
func (l *Late) UnmarshalText(text []byte) error { return lateNames.Unmarshal(l, text) }

// Unstamped is a policy for records without a stamp, which cannot be matched between the clusters.
type Unstamped int

const (
	// UnstampedBoth delivers those of both clusters.
	UnstampedBoth Unstamped = iota
	// UnstampedA delivers those of cluster a, and drops b's.
	UnstampedA
	// UnstampedB delivers those of cluster b, and drops a's.
	UnstampedB
	// UnstampedDrop drops them all.
	UnstampedDrop
	// UnstampedFail ends Run with ErrUnstamped at the first.
	UnstampedFail
)

var unstampedNames = enum.Names[Unstamped]{"both", "a", "b", "drop", "fail"}

// String returns "both", "a", "b", "drop" or "fail".
func (u Unstamped) String() string { return unstampedNames.String(u) }

// MarshalText returns the same text as String.
func (u Unstamped) MarshalText() ([]byte, error) { return unstampedNames.Marshal(u) }

// UnmarshalText is the inverse of MarshalText.
func (u *Unstamped) UnmarshalText(text []byte) error { return unstampedNames.Unmarshal(u, text) }
