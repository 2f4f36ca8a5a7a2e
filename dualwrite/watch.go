package dualwrite

import (
	"context"
	"slices"

	"github.com/dualkafka/dualkafka/internal/broker/client"
)

// What each of a link's clients waits for, and what replaces it. See client.Watch.

// newProbe leaves out OnDown: a probe's troubles are no news of the cluster.
func (l *link) newProbe() (*client.Surveyor, error) {
	return client.NewSurveyor(client.Target{Config: l.target.Config, Log: l.target.Log})
}

func (l *link) lastSurvey() lastSurvey {
	l.w.mu.Lock()
	defer l.w.mu.Unlock()
	return l.last
}

func (l *link) watchSurveyor(ctx context.Context) {
	client.Watch[struct{}, *client.Surveyor]{
		Client: "surveyor", NewProbe: l.newProbe, Replace: l.renewSurveyor,
		Stalled: func() []struct{} { return client.WorkIf(l.lastSurvey().failed) },
		Judge: func(probe *client.Surveyor, _ []struct{}) client.Verdict {
			survey, err := probe.Survey(l.lastSurvey().topics, nil)
			return client.StuckIf(err == nil && survey.HasBrokers())
		},
	}.Run(ctx, l.target.Log)
}

func (s *slot) watch(ctx context.Context) {
	client.Watch[client.Partition, *client.Surveyor]{
		Client: "producer", NewProbe: s.link.newProbe, Stalled: s.stalled, Judge: s.judge,
		Replace: func() error { s.rebuild.Ring(); return nil },
	}.Run(ctx, s.link.target.Log)
}

// stalled returns the partitions that have a leader by the last survey, and whose records get no answer.
func (s *slot) stalled() []client.Partition {
	s.link.w.mu.Lock()
	s.prove()
	p, last := s.producer, s.link.last
	s.link.w.mu.Unlock()
	if p == nil {
		return nil
	}
	return slices.DeleteFunc(p.Stalled(), func(id client.Partition) bool { return last.failed || !last.found.Serves(id) })
}

func (s *slot) judge(probe *client.Surveyor, overdue []client.Partition) client.Verdict {
	found := probe.Leaders(overdue)
	s.link.w.mu.Lock()
	p := s.producer
	s.link.w.mu.Unlock()
	if p == nil { // it is being replaced as it is
		return client.Unserved
	}
	return p.Judge(overdue, found)
}
