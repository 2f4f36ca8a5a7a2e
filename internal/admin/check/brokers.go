package check

import (
	"fmt"
	"slices"
)

// A consumer puts up to commitMetadataBytes in a commit. Where a cluster allows less, as Event Hubs does, it moves
// streams to the companion topic, and can do with leastMetadataBytes.
const commitMetadataBytes, leastMetadataBytes = 4096, 512

// checkClusters reports whether there is any sense in going on.
func (j *judgement) checkClusters() bool {
	reachable := setting{name: "reachable", value: func(v *view) string { return outcome("yes", v.err) }}
	j.require(Problem, reachable, func(v *view) bool { return v.err != nil },
		"nothing more can be checked of a cluster that does not answer",
		func(v *view) string {
			return fmt.Sprintf("make sure that cluster %s is up at %s, and that -%[1]s, --config-%[1]s and -X are right", v.name, v.servers)
		})
	if len(j.views) == 2 && j.views[0].id != "" && j.views[0].id == j.views[1].id {
		j.report(Problem, setting{name: "cluster.id", value: func(v *view) string { return v.id }},
			"a and b are the same cluster, so one failure takes both copies",
			"give -a and -b different clusters; two that were formatted with one id need an id each")
		return false
	}
	return true
}

func outcome(good string, err error) string {
	if err != nil {
		return "no (" + err.Error() + ")"
	}
	return good
}

// checkProducerID only warns if no cluster gives one, since the check may be run as a user who is not meant to write.
func (j *judgement) checkProducerID() {
	given := setting{name: "producer id given", value: func(v *view) string {
		if !v.hasProducerID && v.producerIDErr == nil {
			return ""
		}
		return outcome("yes", v.producerIDErr)
	}}
	severity := Warning
	if slices.ContainsFunc(j.views, func(v *view) bool { return v.hasProducerID }) {
		severity = Problem
	}
	j.require(severity, given, func(v *view) bool { return v.producerIDErr != nil },
		"a writer with these settings can send that cluster nothing", on("allow the writer's user Write on its topics"))
}

func brokerSetting(key string) setting {
	return setting{name: key, value: func(v *view) string { return v.configs[key] }}
}

func (j *judgement) checkBrokers() {
	readable := setting{name: "broker settings readable", value: func(v *view) string {
		if v.err != nil {
			return ""
		}
		return outcome("yes", v.configErr)
	}}
	j.require(Warning, readable, func(v *view) bool { return v.configErr != nil },
		"the brokers' own settings were not checked", on("allow this client DescribeConfigs on the cluster"))

	metadata := brokerSetting("offset.metadata.max.bytes")
	severity := Warning
	if slices.ContainsFunc(j.views, func(v *view) bool { return metadata.value(v) != "" && metadata.number(v) < leastMetadataBytes }) {
		severity = Problem
	}
	j.require(severity, metadata, func(v *view) bool { return metadata.number(v) < commitMetadataBytes },
		fmt.Sprintf("checkpoints ride in the metadata of commits, and take up to %d bytes; with less they need the companion topic sooner, and below %d they may not fit at all", commitMetadataBytes, leastMetadataBytes),
		on(fmt.Sprintf("set %s=%d in each broker's properties", metadata.name, commitMetadataBytes)))

	if retention := brokerSetting("offsets.retention.minutes"); j.differs(retention) {
		shorter, longer := j.byNumber(retention)
		j.report(Warning, retention, "a group that is stopped for long keeps its checkpoints in one cluster only",
			on(fmt.Sprintf("set %s=%s in each broker's properties", retention.name, retention.value(longer)))(shorter))
	}

	creates := brokerSetting("auto.create.topics.enable")
	j.require(Warning, creates, func(v *view) bool { return creates.value(v) == "true" },
		"a cluster that is replaced under a running writer makes its topics with the default partition count and settings",
		on("set auto.create.topics.enable=false in each broker's properties"))
}
