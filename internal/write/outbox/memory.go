package outbox

// What an entry and a pending receipt cost in memory beyond the record's bytes, slack in their slices included.
const (
	entryOverhead = 128
	waiterCost    = 128
)

// A budget counts memory against MaxMemory.
type budget struct {
	wake    *Wakeups
	limit   int
	used    int    // by entries in memory, dead letters not yet synced, and receipts not yet delivered
	senders int    // the queues that are not Unrouted
	full    bool   // an Append was turned away since memory was last freed
	paced   *queue // the one for which an Append was last told to wait, until its cursors move
}

// fits lets in an entry that is larger than the whole budget, if it is alone.
func (b *budget) fits(cost int) bool { return b.used+cost <= b.limit || b.used == 0 }

// short is when spilling starts: at half the budget, so that the other half takes what arrives while the disk works.
func (b *budget) short() bool { return b.full || b.used > b.limit/2 }

// share is what each queue can always have in flight to a cluster, so that one that is stuck cannot fill the producer.
// They share an eighth of the budget; or up to three eighths, if that would leave each less than a batch worth sending.
func (b *budget) share() int {
	worthSending := b.limit / 256
	return min(max(b.limit/8/b.senders, min(b.limit/8*3/b.senders, worthSending)), maxWindow)
}

// pace is how far a queue may run ahead of a cluster that is at work. Together they stay below half the budget.
func (b *budget) pace() int { return min(2*b.share(), b.limit/16*7/b.senders) }

// commitBytes is the most that one commit spills of its own accord.
func (b *budget) commitBytes() int { return min(b.limit/4, 4<<20) }

func (b *budget) free(bytes int) {
	b.used -= bytes
	if b.full && bytes > 0 {
		b.full, b.wake.Room = false, true
	}
}

// CopiedBytes is the size up to which an entry's Data is copied to a slab.
const CopiedBytes = 2 << 10

// A slab is the room left in the block that a queue's small records are copied to. It saves an allocation for each, and
// has them side by side when they are sent. A block is freed with its last record.
type slab []byte

// copy makes a new block an eighth as large as what the queue holds, so that thousands of quiet queues waste nothing.
func (s *slab) copy(data []byte, queued int) []byte {
	const largest = 32 << 10
	if len(data) > CopiedBytes {
		return data
	}
	if len(*s) < len(data) {
		*s = make([]byte, max(min(queued/8, largest), len(data)))
	}
	n := copy(*s, data)
	data, *s = (*s)[:n:n], (*s)[n:]
	return data
}

// A fifo is a slice that uses its array again and again, but does not keep that of its largest burst.
type fifo[T any] struct {
	items []T
	array []T // all of it
}

func (f *fifo[T]) push(item T) {
	if len(f.items) == cap(f.items) {
		f.moveTo(max(len(f.array), 2*len(f.items), 4))
	}
	f.items = append(f.items, item)
}

func (f *fifo[T]) drop(n int) {
	clear(f.items[:n])
	f.items = f.items[n:]
}

// shrink is to be called now and then.
func (f *fifo[T]) shrink() {
	const tolerated = 16
	if len(f.array) > 4*len(f.items)+tolerated {
		f.moveTo(2 * len(f.items))
	}
}

// moveTo puts the items at the start of an array of some size.
func (f *fifo[T]) moveTo(size int) {
	if size != len(f.array) {
		f.array = make([]T, size)
	}
	n := copy(f.array, f.items)
	clear(f.items) // Within one array, they were in its second half.
	f.items = f.array[:n]
}
