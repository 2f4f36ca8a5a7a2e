package client

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// The topic settings whose meaning depends on the version of Kafka.
const (
	MinInSync = "min.insync.replicas"

	// Kafka 3.6 split the limit on a timestamp's distance from the broker's clock in two, and 4.0 dropped the old key.
	TimestampBefore     = "message.timestamp.before.max.ms"
	TimestampAfter      = "message.timestamp.after.max.ms"
	TimestampDifference = "message.timestamp.difference.max.ms"
)

// NoLimit is the value of a limit on timestamps that limits nothing.
const NoLimit int64 = math.MaxInt64

// TimestampLimit returns the limit that is in force for TimestampBefore or TimestampAfter, in milliseconds, by
// whichever key it is set.
func TimestampLimit(configs map[string]string, key string) (limit int64, known bool) {
	for _, name := range []string{key, TimestampDifference} {
		if n, err := strconv.ParseInt(configs[name], 10, 64); err == nil && n != NoLimit {
			return n, true
		} else if err == nil {
			known = true
		}
	}
	return NoLimit, known
}

// otherTimestampKeys returns the limit of key in the terms of the versions that lack that key, or nil if it has none.
// The one old limit is the looser of the two new ones, so that it refuses no record that they would take.
func otherTimestampKeys(key string, configs map[string]string) map[string]string {
	before, _ := TimestampLimit(configs, TimestampBefore)
	after, _ := TimestampLimit(configs, TimestampAfter)
	switch {
	case key == TimestampDifference:
		return map[string]string{TimestampBefore: strconv.FormatInt(before, 10), TimestampAfter: strconv.FormatInt(after, 10)}
	case (key == TimestampBefore || key == TimestampAfter) && max(before, after) != NoLimit:
		return map[string]string{TimestampDifference: strconv.FormatInt(max(before, after), 10)}
	default:
		return nil
	}
}

// WaitsForMissingReplicas reports whether a broker's and a topic's settings show a Kafka before 3.7, which refuses every
// record of a topic that has fewer replicas than MinInSync. No answer names the version, so this looks for settings
// that went with 4.0, and for those that came with 3.7 and 3.8. Either map may be nil.
func WaitsForMissingReplicas(broker, topic map[string]string) bool {
	before4 := broker["log.message.format.version"] != "" || topic["message.format.version"] != ""
	return before4 && broker["telemetry.max.bytes"] == "" && topic["compression.gzip.level"] == ""
}

// NamesBrokers reports whether a topic setting names brokers or racks, and so means nothing in another cluster.
func NamesBrokers(key string) bool {
	return strings.HasSuffix(key, ".throttled.replicas") || key == "confluent.placement.constraints" || key == "redpanda.leaders.preference"
}

// JoinConfigs returns settings as Kafka's tools take them: key=value, sorted, with commas between.
func JoinConfigs(configs map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(configs)) {
		pairs = append(pairs, key+"="+configs[key])
	}
	return strings.Join(pairs, ",")
}
