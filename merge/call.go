package merge

import "github.com/dualkafka/dualkafka/internal/base/wake"

// A call is a request that is under way beside others. Its result and error are set once it has ended.
type call[T any] struct {
	done   chan struct{}
	result T
	err    error
}

func alongside[T any](c *Consumer, request func() (T, error)) *call[T] {
	r := &call[T]{done: make(chan struct{})}
	c.tasks.Go(func() {
		defer close(r.done)
		r.result, r.err = request()
	})
	return r
}

func (r *call[T]) wait() { <-r.done }

func (r *call[T]) ended() bool { return wake.Closed(r.done) }
