package merge

import "github.com/dualkafka/dualkafka/internal/broker/client"

// Pause keeps a partition's records from the handler until Resume. A batch that is under way is not interrupted. The
// member keeps the partition for any length of time, and hands it over as usual.
//
// It may be called at any time, from the handler too. Unlike Kafka's own, it also holds for a partition that is assigned
// to this member later, or again. Other members know nothing of it.
func (c *Consumer) Pause(topic string, partition int32) {
	c.paused.Store(client.Partition{Topic: topic, Number: partition}, true)
}

// Resume undoes Pause.
func (c *Consumer) Resume(topic string, partition int32) {
	id := client.Partition{Topic: topic, Number: partition}
	c.paused.Delete(id)
	if p := c.partition(id); p != nil {
		p.stepDue.Ring()
	}
}

func (p shell) Suspended() bool {
	_, paused := p.c.paused.Load(p.id)
	return paused || p.shelved.Load()
}
