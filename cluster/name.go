package cluster

import "github.com/dualkafka/dualkafka/internal/base/enum"

// Name tells the two clusters apart. It indexes the per-cluster slices of a Status.
type Name int

// The two clusters.
const (
	A Name = iota
	B
)

var names = enum.Names[Name]{A: "a", B: "b"}

// String returns "a" or "b".
func (n Name) String() string { return names.String(n) }

// MarshalText returns the same text as String.
func (n Name) MarshalText() ([]byte, error) { return names.Marshal(n) }

// UnmarshalText is the inverse of MarshalText.
func (n *Name) UnmarshalText(text []byte) error { return names.Unmarshal(n, text) }
