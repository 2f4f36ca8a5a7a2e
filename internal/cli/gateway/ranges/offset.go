// Package ranges makes up the offsets that the gateway's clients see.
//
// The merged stream has no lasting offsets, and a Fetch names no group. So whoever takes a partition gets a fresh range of
// offsets, and the offset in a Fetch says whose it is. An offset is the range's number times 2³², plus a count. It stays
// below 2⁵³, which JavaScript can still count in. The numbers lie in three zones:
//
//	0           Earliest (0) and Nowhere (1)
//	Readers     readers with no group, from the earliest record or from a time
//	Members     members of groups
//	Latest      what ListOffsets gives for the latest record, and readers that have caught up
//
// The order matters. sarama skips to the end unless its committed offset lies between the earliest and the latest, and a
// loop that reads to the end stops only when its offset has passed a latest that it asked for earlier.
package ranges

// An Offset is one that a client sees.
type Offset int64

// A Number names a range.
type Number int32

// A Zone is a run of numbers with one use.
type Zone int

// The zones, in the order of their numbers. An Offset can also be in none.
const (
	Readers Zone = iota
	Members
	Latest
	NoZone
)

// bounds has each zone's first number.
var bounds = [...]Number{Readers: 1, Members: 1 << 19, Latest: 3 << 19, NoZone: 1 << 21}

const (
	// Earliest opens a reader.
	Earliest Offset = 0
	// Nowhere is the committed offset of a partition that no member here has. It is in no range, as if its own had ended.
	Nowhere Offset = 1

	countBits = 32
)

// Start returns the first offset of a member's range.
func (n Number) Start() Offset { return Offset(n) << countBits }

// Middle returns an answer of ListOffsets. There is room below it, where a client looks for the last few records.
func (n Number) Middle() Offset { return n.Start() + 1<<(countBits-1) }

// Number returns that of the offset's range, or 0.
func (o Offset) Number() Number {
	if o.Zone() == NoZone {
		return 0
	}
	return Number(o >> countBits)
}

// Zone returns that of the offset's range.
func (o Offset) Zone() Zone {
	for z := range NoZone {
		if o >= bounds[z].Start() && o < bounds[z+1].Start() {
			return z
		}
	}
	return NoZone
}

// Counters give out numbers, which wrap within their zones. Any value is valid.
type Counters [NoZone]uint32

// RandomCounters returns counters that are far from wrapping, and most likely from another gateway's.
func RandomCounters(random func() uint32) (c Counters) {
	for z := range NoZone {
		c[z] = random() % (z.size() / 2)
	}
	return c
}

func (z Zone) size() uint32 { return uint32(bounds[z+1] - bounds[z]) }

// Next returns a zone's next number.
func (c *Counters) Next(z Zone) Number {
	c[z]++
	return bounds[z] + Number(c[z]%z.size())
}
