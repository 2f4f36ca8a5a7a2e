package client

import (
	"context"
	"errors"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// A GroupState is what a list of groups says of one.
type GroupState int

// The states. A broker before Kafka 2.6 tells none.
const (
	GroupUntold GroupState = iota
	GroupEmpty
	GroupStable
	GroupRebalancing
)

// ListGroups returns the consumer groups that the client may see. Each broker knows only its own, so it fails unless
// all of them answer.
func (a *Admin) ListGroups(ctx context.Context) (map[string]GroupState, error) {
	var result kafka.ListConsumerGroupsResult
	err := a.call(func() (err error) { result, err = a.admin.ListConsumerGroups(ctx); return err })
	if err := errors.Join(append(result.Errors, err)...); err != nil {
		return nil, err
	}
	groups := map[string]GroupState{}
	for _, g := range result.Valid {
		switch g.State {
		case kafka.ConsumerGroupStateDead:
		case kafka.ConsumerGroupStateEmpty:
			groups[g.GroupID] = GroupEmpty
		case kafka.ConsumerGroupStateStable:
			groups[g.GroupID] = GroupStable
		case kafka.ConsumerGroupStatePreparingRebalance, kafka.ConsumerGroupStateCompletingRebalance:
			groups[g.GroupID] = GroupRebalancing
		default:
			groups[g.GroupID] = GroupUntold
		}
	}
	return groups, nil
}

// Delete deletes the group and its commits. It is no error if there is no such group.
func (g *Group) Delete() error {
	var result kafka.DeleteConsumerGroupsResult
	err := g.askCoordinator(func(ctx context.Context, timeout kafka.AdminOptionRequestTimeout) (err error) {
		result, err = g.admin.DeleteConsumerGroups(ctx, []string{g.name}, timeout)
		return err
	})
	for _, group := range result.ConsumerGroupResults {
		if code := group.Error.Code(); code != kafka.ErrNoError && code != kafka.ErrGroupIDNotFound {
			return group.Error
		}
	}
	return err
}
