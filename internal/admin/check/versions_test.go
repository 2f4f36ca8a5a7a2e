package check

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/client"
)

const (
	none                      = "9223372036854775807"
	before, after, difference = client.TimestampBefore, client.TimestampAfter, client.TimestampDifference
)

// stock has the topic settings in which versions of Kafka differ.
var stock = map[string]map[string]string{
	"2.4": {difference: none, "message.format.version": "2.4-IV1", "max.message.bytes": "1000012"},
	"3.6": {difference: none, before: none, after: none, "message.format.version": "3.0-IV1"},
	"3.8": {difference: none, before: none, after: none, "message.format.version": "3.0-IV1", "compression.gzip.level": "-1"},
	"4.1": {before: none, after: "3600000", "compression.gzip.level": "-1"},
}

// ofVersion returns a sound cluster, from a version and any settings of its topic: "3.6 key=value".
func ofVersion(name cluster.Name, spec string) *view {
	v, words := sound(name), strings.Fields(spec)
	maps.Copy(v.topics["orders"].Effective, stock[words[0]])
	for _, word := range words[1:] {
		key, value, _ := strings.Cut(word, "=")
		set("orders", key, value)(v)
	}
	return v
}

func TestPairsOfVersions(t *testing.T) {
	const onA, onB = "a:9092 --alter --topic orders --add-config ", "b:9092 --alter --topic orders --add-config "
	for _, c := range []struct {
		a, b string
		want []string // each is a severity, a setting and the end of the fix
	}{
		{"3.6", "4.1", []string{"warning|" + after + "|" + onA + after + "=3600000"}},
		{"4.1", "3.6 " + after + "=3600000", nil},
		{"2.4", "4.1", []string{"warning|max.message.bytes|=1048588", "warning|" + after + "|keep the writers' clocks right"}},
		{"2.4 max.message.bytes=1048588", "3.6", nil},
		{"4.1", "4.1 max.message.bytes=2000000", []string{"problem|max.message.bytes|=2000000"}},
		{"3.6", "4.1 " + after + "=1000", []string{"problem|" + after + "|" + onB + after + "=3600000"}},
		{"4.1", "3.6 " + difference + "=7200000", []string{
			"problem|" + before + "|" + onB + after + "=7200000," + before + "=" + none + "," + difference + "=" + none,
			"warning|" + before + "|" + difference + "=" + none,
			"warning|" + after + "|" + onB + after + "=3600000",
		}},
		{"2.4 max.message.bytes=1048588 " + difference + "=5000", "4.1 " + before + "=5000 " + after + "=5000", []string{
			"warning|" + before + "|" + onA + difference + "=" + none + "; kafka-configs.sh --bootstrap-server " + onB + before + "=" + none,
		}},
		{"3.6 leader.replication.throttled.replicas=0:1", "3.6 leader.replication.throttled.replicas=0:7", nil},
	} {
		got := judge([]*view{ofVersion(cluster.A, c.a), ofVersion(cluster.B, c.b)}, []string{"orders"}).Findings
		if !slices.EqualFunc(got, c.want, func(f Finding, want string) bool {
			fix, ok := strings.CutPrefix(want, string(f.Severity)+"|"+f.Setting+"|")
			return ok && strings.HasSuffix(f.Fix, fix)
		}) {
			t.Errorf("%s beside %s: got %+v, want %q", c.a, c.b, got, c.want)
		}
	}
}

func TestTooFewReplicasAreAProblemWhereKafkaWaitsForThem(t *testing.T) {
	for _, topic := range []string{"orders", companion} {
		for version, fit := range map[string]bool{"2.4": false, "3.6": false, "3.7": true, "3.8": true, "4.1": true} {
			v := sound(cluster.A)
			maps.Copy(v.topics[topic].Effective, stock[version])
			if version == "3.7" { // Only its brokers' settings tell it from 3.6.
				maps.Copy(v.topics[topic].Effective, stock["3.6"])
				v.configs["telemetry.max.bytes"] = "1048576"
			}
			change(topic, func(d *client.TopicDescription) { d.Replicas, d.InSync = 1, []int{1} })(v)
			if got := judge([]*view{v}, []string{"orders"}); got.Fit != fit {
				t.Errorf("%s on %s: got %+v", topic, version, got)
			}
		}
	}
}

func TestAClusterThatNamesNoReplicasIsNotFaultedForIt(t *testing.T) {
	v := ofVersion(cluster.A, "3.6")
	change("orders", func(d *client.TopicDescription) { d.Replicas, d.InSync = 0, []int{1} })(v)
	if got := judge([]*view{v}, []string{"orders"}); len(got.Findings) > 0 {
		t.Errorf("got %+v", got.Findings)
	}
}
