package client

import "sync"

// A Renewable holds a client that may be replaced while others use it. Their calls on the old one fail.
type Renewable[C interface{ Close() }] struct {
	mu          sync.Mutex
	client      C
	set, closed bool
	closing     sync.WaitGroup
}

// Get returns the present client.
func (r *Renewable[C]) Get() C {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.client
}

// Set takes the result of creating a client. Any earlier one is closed in the background.
func (r *Renewable[C]) Set(next C, err error) error {
	if err != nil {
		return err
	}
	r.mu.Lock()
	closed := r.closed
	if !closed {
		if r.set {
			r.closing.Go(r.client.Close)
		}
		r.client, r.set = next, true
	}
	r.mu.Unlock()
	if closed {
		next.Close()
	}
	return nil
}

// Close closes the present client, if there is one.
func (r *Renewable[C]) Close() {
	r.mu.Lock()
	set := r.set
	r.closed = true
	r.mu.Unlock()
	if set {
		r.Get().Close()
	}
}

// Wait waits, after Close, for the clients that were replaced.
func (r *Renewable[C]) Wait() { r.closing.Wait() }
