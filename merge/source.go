package merge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
)

// A cluster is surveyed more often while it, or one of its topics, is missing.
const (
	calmSurveyInterval   = time.Second
	urgentSurveyInterval = 250 * time.Millisecond
)

// noGroup is the name that librdkafka gets when there is no group. Nothing is committed under it.
const noGroup = "dualkafka-no-group"

// A source is the consumer's side of one cluster.
type source struct {
	c       *Consumer
	name    cluster.Name
	log     *slog.Logger
	target  client.Target
	admin   client.Renewable[*client.Group]
	member  client.Renewable[*client.Member] // empty without a group
	fetcher *fetcher

	resurvey, refreshNow, commitNow wake.Signal
	surveyed                        chan struct{} // closed after the first survey, whatever its result
	left                            chan struct{} // closed once the member is
	answers, refused                atomic.Bool   // the group's coordinator
	cluttered                       atomic.Bool   // the admin knows of dropped topics, and would ask about them for good
	denials                         denials
	fencedAt                        atomic.Int64 // the lanes.Time of the member's last fence
	damagedOffsets, trimmedOffsets  atomic.Uint64

	causes     client.Causes // those logged of the present outage
	settings   client.SettingsCache
	schedule   consume.RefreshSchedule
	describing *call[description] // nil unless a roster has been asked for, and not yet taken
	listedAt   lanes.Time         // when the topics were, for the patterns
	// applying keeps a commit from being drafted while only some partitions have been given what was read.
	applying sync.Mutex

	latest     atomic.Pointer[view]
	refreshErr atomic.Pointer[error]
	commitErr  atomic.Pointer[error]
	fetchErr   atomic.Pointer[error]
}

// A view is what a source knows of its cluster. It is never changed.
type view struct {
	client.Survey // the last that succeeded
	topicIDs      map[string]string
	err           error      // why the last one failed
	since         lanes.Time // when the survey began that found the cluster's present state
	// revision rises whenever the cluster comes back or is found changed: its commits must then be read again.
	revision uint64
}

func (v *view) connecting() bool { return v.revision == 0 && v.err == nil }
func (v *view) reachable() bool  { return v.revision > 0 && v.err == nil }

func (v *view) serves(id client.Partition) bool { return v.reachable() && v.Serves(id) }

func (v *view) of(id client.Partition) consume.View {
	return consume.View{
		Identity: v.identity(id.Topic), Revision: v.revision, Since: v.since,
		Connecting: v.connecting(), Reachable: v.reachable(), Serves: v.serves(id),
	}
}

func (v *view) has(id client.Partition) bool { return id.Number < v.Topics[id.Topic].Partitions }

func (v *view) identity(topic string) checkpoint.Identity {
	return checkpoint.Identity{ClusterID: v.ClusterID, TopicID: v.topicIDs[topic]}
}

// why says what keeps the partition from being read.
func (v *view) why(id client.Partition) error {
	switch topic := v.Topics[id.Topic]; {
	case v.err != nil:
		return v.err
	case topic.Err != nil:
		return topic.Err
	case isPattern(id.Topic):
		return errors.New("it has no topic that matches and can be read")
	case id.Number >= topic.Partitions:
		return fmt.Errorf("it has no partition %d", id.Number)
	case !v.serves(id):
		return fmt.Errorf("partition %d has no leader", id.Number)
	default:
		return errors.New("its offsets cannot be read")
	}
}

func newSource(c *Consumer, name cluster.Name, cfg cluster.Config) (*source, error) {
	s := &source{
		c: c, name: name, log: c.opts.Logger.With("cluster", name),
		resurvey: wake.New(), refreshNow: wake.New(), commitNow: wake.New(),
		surveyed: make(chan struct{}), left: make(chan struct{}),
	}
	s.latest.Store(&view{})
	s.target = client.Target{Config: cfg, Log: s.log, OnDown: s.resurvey.Ring}
	var err error
	if s.fetcher, err = newFetcher(s); err == nil {
		err = s.renewAdmin()
	}
	if err == nil && c.group != nil {
		err = s.member.Set(c.group.newMember(s))
	}
	if err != nil {
		s.fetcher.reader.Close()
		s.admin.Close()
		return nil, err
	}
	return s, nil
}

func (s *source) view() *view { return s.latest.Load() }

func (s *source) run(ctx context.Context) {
	var tasks sync.WaitGroup
	tasks.Go(func() { s.surveyUntil(ctx) })
	tasks.Go(func() { s.refreshUntil(ctx) })
	tasks.Go(func() { s.fetcher.run(ctx) })
	tasks.Go(func() { s.renewUntil(ctx) })
	if s.c.group != nil {
		tasks.Go(func() { s.commitUntil(ctx) })
		tasks.Go(func() {
			<-ctx.Done()
			s.member.Close()
			close(s.left)
		})
	}
	<-ctx.Done()
	s.admin.Close()
	tasks.Wait()
	s.admin.Wait()
	s.member.Wait()
}

func (s *source) surveyUntil(ctx context.Context) {
	surveyed := sync.OnceFunc(func() { close(s.surveyed) })
	for {
		if s.admin.Get().Spent() { // it must go whatever the state of its cluster, so no probe is asked
			s.log.Debug("replacing a client that was left with a request", "error", s.renewAdmin())
		} else if s.cluttered.Swap(false) {
			s.log.Debug("replacing a client that knows of deleted topics", "error", s.renewAdmin())
		}
		admin := s.admin.Get()
		next := s.survey(admin)
		if ctx.Err() != nil {
			return
		} else if next.err != nil && admin != s.admin.Get() {
			continue // it was cut short
		}
		s.publish(next)
		surveyed()
		interval := calmSurveyInterval
		missing := func(topic string) bool { return !next.has(client.Partition{Topic: topic}) }
		if next.err != nil || slices.ContainsFunc(s.c.topics.named, missing) {
			interval = urgentSurveyInterval
		}
		if !s.resurvey.Wait(ctx, interval) {
			return
		}
	}
}

func (s *source) survey(admin *client.Group) *view {
	old, began := s.view(), s.c.clock.Now()
	next := *old
	survey, err := s.surveyTopics(admin, began)
	var ids map[string]string
	var told bool
	if err == nil {
		ids, told, err = admin.Identify(survey)
	}
	next.err = err
	if err != nil {
		if old.err == nil {
			next.since = began
		}
		return &next
	}
	if told {
		s.settings.Refresh(admin, ids)
	} else if survey.ClusterID == old.ClusterID {
		for name := range ids {
			ids[name] = old.topicIDs[name]
		}
	}
	for name, topic := range survey.Topics {
		if _, ok := ids[name]; !ok && topic.Err == nil {
			survey.Topics[name] = client.Topic{Err: errors.New("it is being created or deleted")}
		} else if err := s.settings.Get(name).Refusal(); err != nil {
			survey.Topics[name] = client.Topic{Err: err}
			delete(ids, name)
		}
	}
	next.Survey, next.topicIDs, next.since = survey, ids, began
	if !old.reachable() || old.ClusterID != next.ClusterID || !maps.Equal(old.topicIDs, ids) {
		next.revision++
	}
	return &next
}

func (s *source) publish(next *view) {
	old := s.latest.Swap(next)
	s.logChanges(old, next)
	for _, other := range s.c.sources {
		if other != s && next.reachable() && other.view().reachable() && other.view().ClusterID == next.ClusterID {
			s.c.fail(client.SameID(next.ClusterID))
		}
	}
	s.c.refuseCompacted()
	for name, id := range old.topicIDs {
		if next.topicIDs[name] != id || next.ClusterID != old.ClusterID {
			s.fetcher.stale.Store(true)
		}
	}
	if next.err != nil {
		s.probed(false)
	}
	s.refreshNow.RingIf(next.revision != old.revision)
	s.c.changed.Ring()
	for _, p := range s.c.known() {
		p.stepDue.RingIf(old.connecting() || old.serves(p.id) != next.serves(p.id))
	}
}

// refuseCompacted ends the run over a topic that one cluster compacts, unless the other has it as it should be, or may.
// A compacted lane is never read, so a wrong setting in one cluster is an outage of that cluster. A topic that
// only a pattern names ends nothing, since anyone might create one.
func (c *Consumer) refuseCompacted() {
	for _, name := range c.topics.named {
		var compacted, hope bool
		for _, s := range c.sources {
			v := s.view()
			compacted = compacted || errors.Is(v.Topics[name].Err, cluster.ErrCompacted)
			hope = hope || !v.reachable() || !errors.Is(v.Topics[name].Err, cluster.ErrCompacted) && !v.Topics[name].Missing()
		}
		if compacted && !hope {
			c.fail(fmt.Errorf("topic %q: %w", name, cluster.ErrCompacted))
		}
	}
}

func (s *source) logChanges(old, next *view) {
	if next.err == nil {
		s.causes = client.Causes{}
	}
	switch {
	case s.causes.Add(next.err):
		s.log.Warn("cluster is down", "error", next.err)
	case next.err != nil:
	case old.ClusterID != "" && old.ClusterID != next.ClusterID:
		s.log.Warn("the cluster was replaced; reading it from the start", "id", next.ClusterID, "old_id", old.ClusterID)
	case old.err != nil:
		s.log.Info("cluster is back")
	}
	for _, name := range s.c.topics.names() {
		if err := next.Topics[name].Err; err != nil && old.Topics[name].Err == nil {
			s.log.Warn("topic cannot be read", "topic", name, "error", err)
		}
	}
}

func (s *source) damaged(d *client.Damage) {
	s.damagedOffsets.Add(uint64(d.Last - d.First + 1))
	s.log.Warn("records are damaged in the log; only the other cluster's copies can be delivered",
		"topic", d.Topic, "partition", d.Number, "first_offset", d.First, "last_offset", d.Last)
}

// note keeps the outcome of some recurring work, and logs when it begins to fail and when it works again.
func (s *source) note(last *atomic.Pointer[error], what string, err error) {
	if errors.Is(err, client.ErrClosed) || errors.Is(err, context.Canceled) {
		return
	}
	was := last.Swap(&err)
	switch failing := was != nil && *was != nil; {
	case err != nil && !failing && s.view().reachable():
		s.log.Warn("cannot "+what, "error", err)
	case err == nil && failing:
		s.log.Info("can " + what + " again")
	}
}
