package sim

import (
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

// A source is a member's side of one cluster. It surveys, refreshes, commits and fetches, each as a task of its own.
type source struct {
	*member
	membership
	cluster *cluster
	index   int // as the member has its clusters
	view    view

	surveyor, refresher, committer task
	schedule                       consume.RefreshSchedule
	fetching                       bool
	throttledAt                    time.Duration
	restarts                       int // of the cluster, when the fetcher connected
}

type view struct {
	checkpoint.Identity
	incarnation int
	width       int
	failed      bool
	since       time.Duration
	revision    uint64
}

func (v view) reachable() bool { return v.revision > 0 && !v.failed }

func (v view) of(p *partition) consume.View {
	serves := v.reachable() && int(p.id.Number) < v.width
	return consume.View{
		Identity: v.Identity, Revision: v.revision, Since: v.since,
		Connecting: v.revision == 0 && !v.failed, Reachable: v.reachable(), Serves: serves,
	}
}

func newSource(m *member, c *cluster) *source {
	s := &source{member: m, cluster: c, index: len(m.sources), schedule: consume.RefreshSchedule{CommitInterval: time.Second}}
	s.surveyor = task{process: &m.process, work: s.survey}
	s.refresher = task{process: &m.process, work: s.refresh}
	s.committer = task{process: &m.process, work: s.commit}
	s.surveyor.ring()
	s.after(s.between(10*time.Millisecond, 300*time.Millisecond), s.beat)
	return s
}

func (s *source) survey() {
	began := s.now
	var found view
	s.cluster.call(&s.process, whichever, requestTimeout, func() {
		found = view{Identity: s.cluster.identity(), incarnation: s.cluster.incarnation, width: s.cluster.width, since: began, revision: s.view.revision}
	}, func(ok bool) {
		if !ok {
			if !s.view.failed {
				s.view.failed, s.view.since = true, began
			}
			s.probed(false)
			s.surveyor.rest(250 * time.Millisecond)
			return
		}
		if !s.view.reachable() || found.Identity != s.view.Identity {
			found.revision++
			s.refresher.ring()
		}
		s.view = found
		s.surveyor.rest(time.Second)
	})
}

func (s *source) probed(answers bool) {
	counts := map[string]int32{}
	if s.view.revision > 0 {
		counts[topic] = int32(s.view.width)
	}
	s.group.Probed(s.index, answers && s.view.reachable(), ownership.Cluster{ID: s.view.ClusterID, Counts: counts}, s.now)
	s.changed()
}
