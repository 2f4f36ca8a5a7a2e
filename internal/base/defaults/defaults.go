// Package defaults has the defaults of the libraries' options that dualctl shows in its help too.
package defaults

import "time"

// Of merge.Options.
const (
	GapTimeout     = 5 * time.Second
	OrderWait      = 100 * time.Millisecond
	ConsumerMemory = 256 << 20
)

// Of dualwrite.Options.
const (
	SpillAfter = time.Second
	MaxMemory  = 64 << 20
	MaxDisk    = 8 << 30
)
