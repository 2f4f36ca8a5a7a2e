package merge

// turns limits how many partitions are in the application's code at once. Batches line up one at a time, so that a
// handover does not wait behind a batch of every other partition.
type turns struct{ taken, line chan struct{} }

func newTurns(n int) turns { return turns{make(chan struct{}, n), make(chan struct{}, 1)} }

// takeForBatch reports false, with no turn, if the wait is cut short.
func (t turns) takeForBatch(cut <-chan struct{}) bool {
	select {
	case t.line <- struct{}{}:
		defer func() { <-t.line }()
	case <-cut:
		return false
	}
	select {
	case t.taken <- struct{}{}:
		return true
	case <-cut:
		return false
	}
}

func (t turns) takeForEvent() { t.taken <- struct{}{} }

// free reports whether the application could be given more.
func (t turns) free() bool { return len(t.taken) < cap(t.taken) }

func (t turns) giveBack() { <-t.taken }
