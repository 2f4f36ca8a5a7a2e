package merge

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/dualkafka/dualkafka/internal/broker/client"
)

// denials are the ways in which one cluster will not serve the group, for now. Each makes it count as down.
type denials struct{ refresh, join, commit atomic.Pointer[error] }

func (d *denials) first() error {
	if err := cmp.Or(d.refresh.Load(), d.join.Load(), d.commit.Load()); err != nil {
		return *err
	}
	return nil
}

// refuse takes a refusal of the member. Rights are each cluster's own, and a new one may have none yet. Any other
// refusal is of the member's settings, and ends the consumer: a failover would only hide the mistake.
func (s *source) refuse(err error) {
	switch client.Code(err) {
	case client.GroupDenied:
		s.deny(&s.denials.join, err)
		return
	case client.InstanceFenced:
		err = fmt.Errorf("%w, %q; give each member its own InstanceID", ErrDuplicateInstance, s.c.opts.InstanceID)
	case client.InconsistentProtocol:
		err = fmt.Errorf("%w: %w; set partition.assignment.strategy to one that its members have, such as range", ErrGroupRefused, err)
	case client.InvalidSession:
		err = fmt.Errorf("%w: %w; session.timeout.ms must be within the brokers' group.min.session.timeout.ms and group.max.session.timeout.ms", ErrGroupRefused, err)
	default:
		err = fmt.Errorf("%w: %w", ErrGroupRefused, err)
	}
	s.c.fail(s.ofGroup(err))
	s.refused.Store(true)
	s.probed(false)
}

func (s *source) ofGroup(err error) error {
	return fmt.Errorf("cluster %s: group %q: %w", s.name, s.c.opts.Group, err)
}

func (s *source) deny(denial *atomic.Pointer[error], err error) {
	if s.denials.first() == nil {
		s.log.Error("the cluster refuses the group, and counts as down until it relents", "group", s.c.opts.Group, "error", err)
	}
	denial.Store(&err)
	s.probed(false)
}

func (s *source) relent(denial *atomic.Pointer[error]) {
	if denial.Swap(nil) != nil && s.denials.first() == nil {
		s.log.Info("the cluster accepts the group again")
	}
}

// denial returns why the cluster will not serve the group a topic, or nil.
func (s *source) denial(topic string) error {
	if err := s.view().Topics[topic].Err; client.Code(err) == client.TopicDenied {
		return cmp.Or(s.denials.first(), fmt.Errorf("topic %q: %w", topic, err))
	}
	return s.denials.first()
}

// endIfAllDeny ends the run if a cluster refuses the group, and no other would make up for it.
func (c *Consumer) endIfAllDeny() {
	for _, s := range c.sources {
		err := s.denials.first()
		if err != nil && slices.ContainsFunc(c.opts.Topics, c.allDeny) {
			c.fail(s.ofGroup(fmt.Errorf("%w: %w", ErrGroupRefused, err)))
		}
	}
}

func (c *Consumer) allDeny(topic string) bool {
	return !slices.ContainsFunc(c.sources, func(s *source) bool { return s.denial(topic) == nil })
}
