package kafkatest

import (
	"bytes"
	"fmt"
	"time"
)

const toolTimeout = 2 * time.Minute

// ConsumerGroups runs kafka-consumer-groups against the cluster, and returns its standard output.
func (c *Cluster) ConsumerGroups(args ...string) (string, error) {
	command := c.broker.java("org.apache.kafka.tools.consumer.group.ConsumerGroupCommand", append([]string{"--bootstrap-server", c.addr}, args...)...)
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	err := command.Start()
	if err == nil {
		defer time.AfterFunc(toolTimeout, func() { _ = command.Process.Kill() }).Stop()
		err = command.Wait()
	}
	if err != nil {
		return "", fmt.Errorf("kafka-consumer-groups on %s: %w\n%s%s", c.name, err, &stdout, &stderr)
	}
	return stdout.String(), nil
}

// ClassPath returns that of the cluster's Kafka, which has its Java client too.
func (c *Cluster) ClassPath() string { return c.broker.classPath() }
