package check

import (
	"fmt"
	"strconv"

	"github.com/dualkafka/dualkafka/internal/broker/client"
)

// stockFutureMillis is how far ahead a timestamp may be by default since Kafka 4.0. Before that there was no limit.
const stockFutureMillis = 3_600_000

// timestampLimit is the limit that is in force, whichever key sets it. A topic that stamps records itself has none.
func timestampLimit(topic, key string) setting {
	return setting{topic, key, func(v *view) string {
		configs := v.topics[topic].Effective
		limit, known := client.TimestampLimit(configs, key)
		if !known || configs["message.timestamp.type"] == "LogAppendTime" {
			return ""
		}
		return strconv.FormatInt(limit, 10)
	}}
}

func (j *judgement) checkAgeLimit(topic string) {
	age := timestampLimit(topic, client.TimestampBefore)
	if j.differs(age) {
		lower, higher := j.byNumber(age)
		j.report(Problem, age, "one cluster refuses old timestamps that the other takes", setAgeLimit(topic, int64(age.number(higher)))(lower))
	}
	j.require(Warning, age, func(v *view) bool { return int64(age.number(v)) != client.NoLimit },
		"after an outage that lasts longer, the backlog is refused as too old, and has no second copy or becomes dead letters",
		setAgeLimit(topic, client.NoLimit))
}

// setAgeLimit returns a fix in the keys that the cluster has. Where it can, it keeps the limit on future timestamps.
func setAgeLimit(topic string, limit int64) func(*view) string {
	value := strconv.FormatInt(limit, 10)
	return func(v *view) string {
		configs := v.topics[topic].Effective
		switch {
		case configs[client.TimestampBefore] == "":
			return alter(topic, client.TimestampDifference, value)(v)
		case limit == client.NoLimit && finite(configs[client.TimestampDifference]): // The old key counts wherever a new one sets no limit.
			return alterAll(topic, client.JoinConfigs(map[string]string{
				client.TimestampBefore: value, client.TimestampDifference: value,
				client.TimestampAfter: timestampLimit(topic, client.TimestampAfter).value(v),
			}))(v)
		default:
			return alter(topic, client.TimestampBefore, value)(v)
		}
	}
}

func finite(value string) bool {
	return value != "" && value != strconv.FormatInt(client.NoLimit, 10)
}

// checkFutureLimit only warns while both clusters allow an hour, as those of Kafka 3 and 4 do by default: a clock has to
// be far out for it to matter. The limit guards retention against such clocks, so no fix raises it above that hour.
func (j *judgement) checkFutureLimit(topic string) {
	future := timestampLimit(topic, client.TimestampAfter)
	if !j.differs(future) {
		return
	}
	lower, higher := j.byNumber(future)
	severity, limit := Warning, future.number(lower)
	if limit < stockFutureMillis {
		severity, limit = Problem, min(future.number(higher), stockFutureMillis)
	}
	j.require(severity, future, func(v *view) bool { return future.number(v) != limit },
		"one cluster refuses future timestamps that the other takes",
		func(v *view) string {
			switch {
			case v.topics[topic].Effective[client.TimestampAfter] != "":
				return alter(topic, client.TimestampAfter, strconv.Itoa(limit))(v)
			case future.number(v) < limit:
				return alter(topic, client.TimestampDifference, strconv.Itoa(limit))(v)
			default: // The old key would refuse a backlog too.
				return on(fmt.Sprintf("set %s=%d once it has Kafka 3.6 or later; until then, keep the writers' clocks right", client.TimestampAfter, limit))(v)
			}
		})
}
