package check

import (
	"fmt"
	"strconv"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
)

const (
	// companion is the topic of the checkpoints that are too large for a commit. Its partition count is free.
	companion = checkpoint.CompanionTopic
	// companionRecordBytes leaves room for a chunk of 512 KiB, and for what is batched with it.
	companionRecordBytes = 1_000_000
)

func (j *judgement) checkCompanion() {
	j.checkReadable(Warning, companion)
	j.require(Warning, exists(companion), func(v *view) bool { return v.topics[companion].Absent() },
		"a checkpoint that outgrows its commit goes there; a consumer without the right to create the topic forgets streams instead, and can repeat records",
		func(*view) string {
			return fmt.Sprintf("let consumers create it, or run: dualctl topic create -t %s --config cleanup.policy=compact", companion)
		})

	policy := topicSetting(companion, "cleanup.policy")
	j.require(Problem, policy, func(v *view) bool { return policy.value(v) != "compact" },
		"retention deletes checkpoints that groups still need", alter(companion, policy.name, "compact"))

	size := topicSetting(companion, "max.message.bytes")
	j.require(Problem, size, func(v *view) bool { return size.number(v) < companionRecordBytes },
		"checkpoints are written in chunks of up to 512 KiB", alter(companion, size.name, strconv.Itoa(1<<20)))

	j.checkElections(companion)
	j.checkHealth(companion)
}
