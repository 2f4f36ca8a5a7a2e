package dualwrite

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// A cluster is surveyed more often while it is down, or records wait for one of its topics.
const (
	calmSurveyInterval   = 2 * time.Second
	urgentSurveyInterval = 250 * time.Millisecond
)

// A lastSurvey is what a cluster was last asked about, and what came of it.
type lastSurvey struct {
	topics []string
	found  client.Survey
	failed bool
}

// surveyUntil keeps the outbox told of the cluster's identity, its reachability and its topics.
func (l *link) surveyUntil(ctx context.Context) {
	surveyed := sync.OnceFunc(func() { close(l.surveyed) })
	for ctx.Err() == nil {
		interval := urgentSurveyInterval
		if l.survey(ctx) {
			interval = calmSurveyInterval
		}
		surveyed()
		l.resurvey.Wait(ctx, interval)
	}
}

// createUntil asks for the topics that are wanted, after each survey. That takes a round trip for each, which must
// not hold up the surveys.
func (l *link) createUntil(ctx context.Context) {
	creator := client.NewCreator(l.target)
	defer creator.Close()
	for l.create.Wait(ctx, calmSurveyInterval) {
		l.w.mu.Lock()
		wanted := l.wanted
		l.w.mu.Unlock()
		l.resurvey.RingIf(creator.Want(ctx, wanted))
	}
}

// survey asks once. It reports whether all is well.
func (l *link) survey(ctx context.Context) (well bool) {
	var questions []outbox.Question
	var began outbox.Time
	l.w.step(func(o *outbox.Outbox, now outbox.Time) { questions, began = o.Questions(int(l.name), now), now })
	var topics, refusing []string
	for _, q := range questions {
		topics = append(topics, q.Topic)
		if q.Refusing {
			refusing = append(refusing, q.Topic)
		}
	}
	survey, err := l.surveyor.Get().Survey(topics, refusing)
	var emptied []string
	l.w.step(func(o *outbox.Outbox, now outbox.Time) {
		l.wanted, l.last = nil, lastSurvey{topics, survey.Survey, err != nil && !errors.Is(err, client.ErrClosed)}
		switch {
		case ctx.Err() != nil || errors.Is(err, client.ErrClosed):
		case err != nil && l.confirmed < began: // else it was one broker's silence, not the cluster's
			l.lose(o, err, now)
		case err == nil && l.identify(o, survey.ClusterID, now):
			well = true
			for _, q := range questions {
				answer := answerOf(survey, q.Topic)
				if o.Answered(int(l.name), q.Topic, answer, began, now) {
					emptied = append(emptied, q.Topic)
				}
				if answer.Missing && q.Owed {
					l.wanted = append(l.wanted, q.Topic)
				}
				well = well && !q.Urgent && (answer.Err == nil || !q.Owed)
			}
		}
	})
	for _, topic := range emptied {
		l.target.Log.Warn("the topic was deleted or made again; it gets the backlog, but not what the old one had", "topic", topic)
	}
	l.create.Ring()
	return well
}

func answerOf(survey client.FullSurvey, name string) outbox.Answer {
	topic, settings := survey.Topics[name], survey.Settings[name]
	return outbox.Answer{
		Partitions: topic.Partitions, ID: survey.IDs[name], Leaderless: topic.Leaderless,
		Compacted: settings.Refusal(), MaxBytes: settings.MaxBytes, MaxAge: settings.MaxAge,
		Err: topic.Err, Missing: topic.Missing(),
	}
}

func (l *link) lose(o *outbox.Outbox, err error, now outbox.Time) {
	for _, s := range l.slots {
		// What they still have queued is about to be set aside, and must not go first.
		s.rebuild.RingIf(l.err == nil && l.w.opts.Strategy == Spool)
	}
	l.err = err
	o.SetReachable(int(l.name), false, now)
}

// identify reports whether the cluster may be fed.
func (l *link) identify(o *outbox.Outbox, id string, now outbox.Time) bool {
	l.id, l.err = id, nil
	if !o.Identify(int(l.name), id, now) {
		l.err = client.SameID(id)
		return false
	}
	o.SetReachable(int(l.name), true, now)
	return true
}
