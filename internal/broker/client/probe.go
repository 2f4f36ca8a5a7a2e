package client

import (
	"context"
	"time"
)

// A Probe is a client that is made to ask one question.
type Probe interface {
	// Heard reports whether its cluster has ever told it anything.
	Heard() bool
	Close()
}

// Heard reports whether the client has been given any metadata.
func (h *binding) Heard() bool {
	ctx, cancel := context.WithTimeout(h.ctx, 10*time.Millisecond) // the id is kept from the first metadata
	defer cancel()
	return h.call(func() error { _, err := h.admin.ClusterID(ctx); return err }) == nil
}

// A prober makes a probe for each question. But one that has heard nothing is as good as new, so a single probe sits
// out an outage, however long.
type prober[P Probe] struct {
	open  func() (P, error)
	probe *P
}

func (p *prober[P]) ask(ctx context.Context, judge func(P) Verdict) (verdict Verdict, heard bool) {
	if p.probe == nil {
		probe, err := p.open()
		if err != nil {
			return Unserved, true // nor could a successor be made
		}
		p.probe = &probe
	}
	probe, closed := *p.probe, make(chan struct{})
	keep := context.AfterFunc(ctx, func() { probe.Close(); close(closed) }) // which cuts the question short
	verdict = judge(probe)
	heard = verdict != Unserved || probe.Heard()
	if !keep() {
		<-closed
		p.probe = nil
		return Unserved, heard
	}
	if heard {
		p.discard()
	}
	return verdict, heard
}

func (p *prober[P]) discard() {
	if p.probe != nil {
		(*p.probe).Close()
		p.probe = nil
	}
}
