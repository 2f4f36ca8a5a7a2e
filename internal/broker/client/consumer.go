package client

import (
	"maps"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/base/wake"
)

// A consumer is what a Group and a Member have in common. They are two handles because a join holds up every request
// behind it on its connection.
type consumer struct {
	binding
	client     *kafka.Consumer
	commitRoom atomic.Int64 // the bytes that one request may have, once the broker has refused more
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

// pollEvery calls step until that has nothing more to do, and again after each interval. It waits here and not in
// librdkafka, where each client would keep a thread to itself.
func (c *consumer) pollEvery(interval time.Duration, step func() (more bool)) {
	c.tasks.Go(func() {
		wake.Poll(c.ctx, interval, func() (closed bool) {
			for more := true; more && !closed; {
				closed = c.call(func() error { more = step(); return nil }) != nil
			}
			return closed
		})
	})
}

// Close destroys the client. With its cluster dead or frozen that can take many seconds.
func (c *consumer) Close() { c.close(func() { _ = c.client.Close() }) }
