package merge

import (
	"context"
	"sync"
	"time"
)

const (
	checkupInterval = time.Second
	// A client is replaced when it has failed so many checkups in a row. The limit doubles, up to the most, for as
	// long as that does not help.
	leastFailedCheckups = 4
	mostFailedCheckups  = 16
)

// A renewable holds a client that may be replaced while others use it. Their calls on the old one fail.
type renewable[C interface{ Close() }] struct {
	mu      sync.Mutex
	client  C
	closed  bool
	closing sync.WaitGroup
}

func (r *renewable[C]) get() C {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.client
}

func (r *renewable[C]) replace(next C) {
	r.mu.Lock()
	closed := r.closed
	if !closed {
		r.closing.Go(r.client.Close)
		r.client = next
	}
	r.mu.Unlock()
	if closed {
		next.Close()
	}
}

// close does not wait for the clients that were replaced; closing does.
func (r *renewable[C]) close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.get().Close()
}

// renewUntil replaces a client whenever it has been ailing for a while. Once a broker has dropped out of the metadata,
// librdkafka can be left with no broker at all, or with the dropped one as a coordinator, and never recover.
func (s *source) renewUntil(ctx context.Context, name string, ailing func() bool, renew func() error) {
	for failed, limit := 0, leastFailedCheckups; ; {
		select {
		case <-time.After(checkupInterval):
		case <-ctx.Done():
			return
		}
		if !ailing() {
			failed, limit = 0, leastFailedCheckups
		} else if failed++; failed == limit {
			failed, limit = 0, min(2*limit, mostFailedCheckups)
			s.log.Debug("replacing a client that does not recover", "client", name, "error", renew())
		}
	}
}

// adminAiling cannot tell a client's fault from the cluster's, but nothing is lost by replacing this one.
func (s *source) adminAiling() bool {
	err := s.lookErr.Load()
	return s.view().err != nil || err != nil && *err != nil
}

func (s *source) renewAdmin() error {
	admin, err := s.newAdmin()
	if err == nil {
		s.admin.replace(admin)
	}
	return err
}

func (s *source) readerAiling() bool {
	return s.view().reachable() && s.fetcher.reader.get().Stranded(s.c.opts.Topics[0])
}

func (s *source) renewReader() error {
	s.fetcher.stale.Store(true)
	return nil
}

func (s *source) memberAiling() bool {
	return s.view().reachable() && !s.refused.Load() && s.member.get().Stranded(s.c.opts.Topics[0])
}

func (s *source) renewMember() error {
	member, err := s.c.group.newMember(s)
	if err == nil {
		s.member.get().Abandon()
		s.member.replace(member)
	}
	return err
}
