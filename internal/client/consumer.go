package client

import (
	"maps"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// A consumer is what a Reader, a Group and a Member have in common. They are three handles because a commit that
// waits for its coordinator would keep a shared one from fetching new partitions, and a join holds up every request
// behind it on its connection.
type consumer struct {
	handle
	client *kafka.Consumer
}

// outsider returns the overrides for a handle that never joins.
func outsider(group string) kafka.ConfigMap {
	return kafka.ConfigMap{"group.id": group, "group.instance.id": nil, "max.poll.interval.ms": nil, "session.timeout.ms": nil}
}

// open leaves out the properties whose override is nil.
func (c *consumer) open(target Target, defaults, overrides kafka.ConfigMap) (err error) {
	props := configure(target.Config, Consuming, defaults)
	maps.Copy(props, overrides)
	maps.DeleteFunc(props, func(_ string, value kafka.ConfigValue) bool { return value == nil })
	c.init(target, props)
	if c.client, err = kafka.NewConsumer(&props); err != nil {
		return err
	}
	admin, err := kafka.NewAdminClientFromConsumer(c.client)
	if err != nil {
		_ = c.client.Close()
		return err
	}
	c.start(admin)
	return nil
}

// Commit writes commits, and returns the partitions that took theirs. It has no timeout: with the coordinator gone,
// it can take a minute. Only a Member can commit to a group that has members.
func (c *consumer) Commit(commits map[Partition]Commit) (done []Partition, err error) {
	var list []kafka.TopicPartition
	for p, commit := range commits {
		tp := at(p, commit.Offset)
		tp.Metadata = &commit.Metadata
		list = append(list, tp)
	}
	if err := c.call(func() (err error) { list, err = c.client.CommitOffsets(list); return err }); err != nil {
		return nil, err
	}
	for _, tp := range list {
		if tp.Error == nil {
			done = append(done, PartitionOf(tp))
		} else {
			err = partitionError(tp)
		}
	}
	return done, err
}

// Close destroys the client. With its cluster dead or frozen that can take many seconds.
func (c *consumer) Close() { c.close(func() { _ = c.client.Close() }) }
