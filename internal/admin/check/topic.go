package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/dualkafka/dualkafka/internal/broker/client"
)

// Three replicas of which two must confirm a write let a cluster lose a broker, and neither a record nor service.
const soundReplicas, soundInSync = 3, 2

// alike has the limits that must be the same in both clusters, and what follows if they are not.
var alike = []struct{ key, why string }{
	{"retention.ms", "old records are in one cluster only, and are lost with it"},
	{"retention.bytes", "old records are in one cluster only, and are lost with it"},
}

func topicSetting(topic, key string) setting {
	return setting{topic, key, func(v *view) string { return v.topics[topic].Effective[key] }}
}

// ofTopic returns a setting that is known wherever the topic has been described.
func ofTopic(topic, name string, value func(*view) string) setting {
	return setting{topic, name, func(v *view) string {
		if v.topics[topic].Partitions == 0 {
			return ""
		}
		return value(v)
	}}
}

func exists(topic string) setting {
	return setting{topic, "exists", func(v *view) string {
		switch d := v.topics[topic]; {
		case d.Absent():
			return "no"
		case d.Partitions > 0:
			return "yes"
		default:
			return ""
		}
	}}
}

func (j *judgement) checkTopic(topic string) {
	j.checkReadable(Problem, topic)
	j.require(Problem, exists(topic), func(v *view) bool { return v.topics[topic].Absent() },
		"a cluster without the topic gets no copy of its records",
		func(*view) string {
			if slices.ContainsFunc(j.views, func(v *view) bool { return v.topics[topic].Partitions > 0 }) {
				return "dualctl topic create -t " + topic + ", and then dualctl repair -t " + topic
			}
			return "dualctl topic create -t " + topic + " --partitions N"
		})

	partitions := ofTopic(topic, "partitions", func(v *view) string { return strconv.Itoa(v.topics[topic].Partitions) })
	if j.differs(partitions) {
		fewer, more := j.byNumber(partitions)
		j.report(Problem, partitions, "a record goes to the same partition in both clusters, so the extra ones are unused or have no second copy; note that keys move when a writer finds more in both",
			fmt.Sprintf("kafka-topics.sh --bootstrap-server %s --alter --topic %s --partitions %s", fewer.servers, topic, partitions.value(more)))
	}

	j.require(Problem, topicSetting(topic, "cleanup.policy"), func(v *view) bool { return v.topics[topic].Compacted() },
		"in a compacted topic, a late record brings back an old value of its key", alter(topic, "cleanup.policy", "delete"))

	timestamps, severity := topicSetting(topic, "message.timestamp.type"), Warning
	if j.differs(timestamps) {
		severity = Problem
	}
	j.require(severity, timestamps, func(v *view) bool { return timestamps.value(v) == "LogAppendTime" },
		"a record has another timestamp in each cluster, so one time is two different places", alter(topic, timestamps.name, "CreateTime"))

	for _, limit := range alike {
		if s := topicSetting(topic, limit.key); j.differs(s) {
			lower, higher := j.byNumber(s)
			j.report(Problem, s, limit.why, alter(topic, s.name, s.value(higher))(lower))
		}
	}
	j.checkSizeLimit(topic)
	j.checkAgeLimit(topic)
	j.checkFutureLimit(topic)
	j.checkOtherSettings(topic)
	j.checkDurability(topic)
	j.checkHealth(topic)
}

// checkSizeLimit only warns of the few bytes by which versions and services differ out of the box. A writer sends no
// record above the least of those, unless its message.max.bytes is raised.
func (j *judgement) checkSizeLimit(topic string) {
	const leastStock, mostStock = 1_000_000, 1_048_588
	size := topicSetting(topic, "max.message.bytes")
	if !j.differs(size) {
		return
	}
	lower, higher := j.byNumber(size)
	severity := Problem
	if size.number(lower) >= leastStock && size.number(higher) <= mostStock {
		severity = Warning
	}
	j.report(severity, size, "a record that only one cluster takes has no second copy, and repair cannot make one", alter(topic, size.name, size.value(higher))(lower))
}

func (j *judgement) checkReadable(severity Severity, topic string) {
	failure := func(v *view) error {
		if d := v.topics[topic]; !d.Absent() {
			return cmp.Or(d.Err, d.ConfigErr)
		}
		return nil
	}
	readable := setting{topic, "settings readable", func(v *view) string {
		if v.err != nil || v.topics[topic].Absent() {
			return ""
		}
		return outcome("yes", failure(v))
	}}
	j.require(severity, readable, func(v *view) bool { return failure(v) != nil },
		"the topic's settings were not checked", on("allow this client Describe and DescribeConfigs on the topic "+topic))
}

// checkOtherSettings compares what was set for the topic itself and has no rule of its own. The clusters' defaults
// are left alone: they differ between versions of Kafka in many ways that do not matter.
func (j *judgement) checkOtherSettings(topic string) {
	setOn := map[string]*view{}
	for _, v := range slices.Backward(j.views) {
		for key := range v.topics[topic].Configs {
			setOn[key] = v
		}
	}
	for _, limit := range alike {
		delete(setOn, limit.key)
	}
	for _, key := range []string{
		"cleanup.policy", "max.message.bytes", "message.timestamp.type", "unclean.leader.election.enable",
		client.MinInSync, client.TimestampBefore, client.TimestampAfter, client.TimestampDifference,
	} {
		delete(setOn, key)
	}
	for _, key := range slices.Sorted(maps.Keys(setOn)) {
		if s, v := topicSetting(topic, key), setOn[key]; j.differs(s) && !client.NamesBrokers(key) {
			j.report(Warning, s, "the topics are set differently, though no promise rests on this", alter(topic, key, s.value(v))(j.views[1-v.name]))
		}
	}
}

// replicationFactor is not known where a cluster names no replicas, as Event Hubs does not.
func replicationFactor(topic string) setting {
	return setting{topic, "replication.factor", func(v *view) string {
		if n := v.topics[topic].Replicas; n > 0 {
			return strconv.Itoa(n)
		}
		return ""
	}}
}

func (j *judgement) checkDurability(topic string) {
	replicas := replicationFactor(topic)
	j.require(Warning, replicas, func(v *view) bool { return replicas.number(v) < soundReplicas },
		"one broker's failure can lose the cluster's copy of a record, or stop its writes",
		on(fmt.Sprintf("give each partition %d replicas with kafka-reassign-partitions.sh", soundReplicas)))

	inSync := topicSetting(topic, client.MinInSync)
	j.require(Warning, inSync, func(v *view) bool { return inSync.number(v) < soundInSync },
		"the writer lets go of a record that a single broker has confirmed",
		func(v *view) string {
			if replicas.number(v) < soundReplicas {
				return on(fmt.Sprintf("set %s=%d once the topic has %d replicas", inSync.name, soundInSync, soundReplicas))(v)
			}
			return alter(topic, inSync.name, strconv.Itoa(soundInSync))(v)
		})
	j.require(Warning, inSync, func(v *view) bool {
		return replicas.number(v) >= soundReplicas && inSync.number(v) >= replicas.number(v)
	},
		"every replica must confirm a write, so any broker's restart stops the cluster's writes",
		func(v *view) string { return alter(topic, inSync.name, strconv.Itoa(replicas.number(v)-1))(v) })

	j.checkElections(topic)
}

func (j *judgement) checkElections(topic string) {
	unclean := topicSetting(topic, "unclean.leader.election.enable")
	j.require(Warning, unclean, func(v *view) bool { return unclean.value(v) == "true" },
		"a new leader can drop records that were confirmed, and use their offsets again", alter(topic, unclean.name, "false"))
}

// checkHealth looks for partitions that take no writes now, or never can.
func (j *judgement) checkHealth(topic string) {
	replicas, inSync := replicationFactor(topic), topicSetting(topic, client.MinInSync)
	j.require(Problem, inSync, func(v *view) bool {
		return replicas.value(v) != "" && inSync.number(v) > replicas.number(v) && client.WaitsForMissingReplicas(v.configs, v.topics[topic].Effective)
	},
		"before Kafka 3.7, a topic with fewer replicas than this takes no records",
		func(v *view) string {
			return on(fmt.Sprintf("give each partition %s replicas with kafka-reassign-partitions.sh, or run: ", inSync.value(v)))(v) +
				alter(topic, inSync.name, replicas.value(v))(v)
		})

	stuck := ofTopic(topic, "unwritable partitions", func(v *view) string {
		d, count := v.topics[topic], 0
		for _, n := range d.InSync {
			if n == 0 || n < min(inSync.number(v), d.Replicas) {
				count++
			}
		}
		return strconv.Itoa(count)
	})
	j.require(Problem, stuck, func(v *view) bool { return stuck.number(v) > 0 },
		"a partition without a leader, or with fewer replicas in sync than min.insync.replicas, takes no records",
		func(v *view) string {
			return fmt.Sprintf("bring back the brokers that are out of sync in: kafka-topics.sh --bootstrap-server %s --describe --topic %s", v.servers, topic)
		})
}
