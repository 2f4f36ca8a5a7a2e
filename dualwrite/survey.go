package dualwrite

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/dualkafka/dualkafka/internal/client"
	"github.com/dualkafka/dualkafka/internal/outbox"
)

// A cluster is surveyed more often while it, or one of its topics, is missing.
const (
	calmSurveyInterval   = 2 * time.Second
	urgentSurveyInterval = 250 * time.Millisecond
)

// surveyUntil keeps the outbox told of the cluster's identity, reachability and partition counts.
func (l *link) surveyUntil(ctx context.Context) {
	surveyed := sync.OnceFunc(func() { close(l.surveyed) })
	for ctx.Err() == nil {
		var topics []string
		var began outbox.Time
		l.w.step(func(o *outbox.Outbox, now outbox.Time) { topics, began = o.Topics(), now })
		survey, err := l.lone.Get().Survey(topics)
		interval := urgentSurveyInterval
		l.w.step(func(o *outbox.Outbox, now outbox.Time) {
			switch {
			case ctx.Err() != nil || errors.Is(err, client.ErrClosed):
			case err == nil && l.learn(o, survey, now):
				interval = calmSurveyInterval
			case err != nil && l.confirmed < began: // else it was one broker's silence, not the cluster's
				l.lose(o, err, now)
			}
		})
		surveyed()
		l.resurvey.Wait(ctx, interval)
	}
}

func (l *link) lose(o *outbox.Outbox, err error, now outbox.Time) {
	if l.err == nil && l.w.opts.Strategy == Spool {
		l.rebuildAll() // what they still have queued is about to be set aside, and must not go first
	}
	l.err = err
	o.SetReachable(int(l.name), false, now)
}

// learn takes in a survey, and reports whether all is well.
func (l *link) learn(o *outbox.Outbox, survey client.Survey, now outbox.Time) (well bool) {
	c := int(l.name)
	l.id, l.err = survey.ClusterID, nil
	switch o.Identify(c, survey.ClusterID, now) {
	case outbox.Same:
		l.err = client.SameID(survey.ClusterID)
		return false
	case outbox.Replaced:
		l.rebuildAll() // they know the old cluster's producer id and leaders
	}
	o.SetReachable(c, true, now)
	well = true
	for name, topic := range survey.Topics {
		o.SetPartitions(c, name, topic.Partitions, topic.Err, now)
		o.SetLeaderless(c, name, topic.Leaderless)
		well = well && topic.Err == nil
	}
	return well
}
