package merge

import (
	"errors"
	"slices"
)

// Ready returns nil while Run is under way and some cluster answers and accepts the group, and otherwise says why not. It
// is for a readiness probe: it waits for nothing, and its error names no address. Once the consumer begins to stop it
// returns ErrClosed.
//
// A consumer with one cluster down is ready, and so is a member that has no partition. Do not restart one that is not:
// it recovers by itself.
func (c *Consumer) Ready() error {
	reachable := func(s *source) bool { return s.view().reachable() }
	switch {
	case c.life.Err() != nil:
		return ErrClosed
	case !c.used.Load():
		return errors.New("the consumer has not been started")
	case !slices.ContainsFunc(c.sources, reachable):
		return errors.New("no cluster can be reached")
	case !slices.ContainsFunc(c.sources, func(s *source) bool { return reachable(s) && s.denials.first() == nil }):
		return errors.New("no cluster that can be reached accepts the group")
	default:
		return nil
	}
}
