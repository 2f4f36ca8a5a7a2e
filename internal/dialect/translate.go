package dialect

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/problems"
)

// A Translation is what became of some properties.
type Translation struct {
	// Properties are librdkafka's, beside any that neither dialect knows and a partitioner.class that has no
	// counterpart, which matters only to producers.
	Properties Properties
	// Notes tell of what was skipped.
	Notes []string

	skipped []string
	wrong   problems.List
}

// Err lists the properties that matter and cannot be honoured.
func (t *Translation) Err() error { return t.wrong.Err() }

// Translate translates properties, and reads the key and trust stores that they name.
func Translate(m kafka.ConfigMap) *Translation {
	t := translateSettings(m)
	t.truststore()
	t.keystore()
	if len(t.skipped) > 0 {
		slices.Sort(t.skipped)
		t.Notes = slices.Insert(t.Notes, 0, "skipped what only Java clients use: "+strings.Join(t.skipped, ", "))
	}
	return t
}

// Settings is Translate's Properties, but leaves the stores as they are and so reads no file.
func Settings(m kafka.ConfigMap) Properties { return translateSettings(m).Properties }

func translateSettings(m kafka.ConfigMap) *Translation {
	t := &Translation{Properties: Flatten(m)}
	t.placeholders()
	t.values()
	t.login()
	t.partitioner()
	t.assignors()
	t.javaOnly()
	return t
}

func (t *Translation) notef(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

// placeholder is ${provider:key} or ${provider:path:key}.
var placeholder = regexp.MustCompile(`\$\{(\w+):[^}]*\}`)

// placeholders refuses what a Java config provider would have filled in. Without one, such text is data.
func (t *Translation) placeholders() {
	providers := list(t.Properties["config.providers"])
	for _, key := range t.Properties.Keys() {
		if match := placeholder.FindStringSubmatch(t.Properties[key]); match != nil && slices.Contains(providers, match[1]) {
			t.wrong.Addf("%s has a placeholder for one of Java's config.providers, which cannot run here; write the value itself", key)
		}
	}
}

// respelt has the values that Java takes and librdkafka writes in another way.
var respelt = map[string]map[string]string{
	"ssl.endpoint.identification.algorithm": {"": "none", `""`: "none"},
	"socket.send.buffer.bytes":              {"-1": "0"},
	"socket.receive.buffer.bytes":           {"-1": "0"},
	"connections.max.idle.ms":               {"-1": "0"},
	"batch.size":                            {"0": "1"},
	"fetch.min.bytes":                       {"0": "1"},
	"client.dns.lookup":                     {"default": "use_all_dns_ips"},
}

func (t *Translation) values() {
	for key, value := range t.Properties {
		if other, ok := respelt[key][value]; ok {
			t.Properties[key] = other
		}
	}
	if t.Properties["transactional.id"] == "" {
		delete(t.Properties, "transactional.id")
	}
	if mechanism, ok := t.Properties["sasl.mechanism"]; ok {
		t.Properties["sasl.mechanism"] = strings.ToUpper(mechanism)
	}
}

const javaPartitioner = "murmur2_random"

var partitioners = map[string]string{
	"org.apache.kafka.clients.producer.internals.DefaultPartitioner": javaPartitioner,
	"org.apache.kafka.clients.producer.UniformStickyPartitioner":     "random",
	"org.apache.kafka.clients.producer.RoundRobinPartitioner":        "random",
}

func (t *Translation) partitioner() {
	p := t.Properties
	class, ignoreKeys := p.take("partitioner.class"), p.take("partitioner.ignore.keys")
	switch {
	case p["partitioner"] != "":
	case partitioners[class] != "":
		p["partitioner"] = partitioners[class]
	case class != "":
		p["partitioner.class"] = class
	case strings.EqualFold(ignoreKeys, "true"):
		p["partitioner"] = "random"
	case ignoreKeys != "":
		p["partitioner"] = javaPartitioner
	case p["key.serializer"] != "":
		t.notef("Java's producers hash keys differently; to keep each key in the partition that they gave it, set partitioner=%s", javaPartitioner)
	}
}

const cooperative = "cooperative-sticky"

var assignors = map[string]string{
	"org.apache.kafka.clients.consumer.RangeAssignor":             "range",
	"org.apache.kafka.clients.consumer.RoundRobinAssignor":        "roundrobin",
	"org.apache.kafka.clients.consumer.CooperativeStickyAssignor": cooperative,
}

// assignors keeps those that agree with the first on the rebalance protocol, since librdkafka cannot offer both.
func (t *Translation) assignors() {
	const key = "partition.assignment.strategy"
	if !strings.Contains(t.Properties[key], ".") {
		return
	}
	var kept []string
	for _, class := range list(t.Properties.take(key)) {
		switch name := assignors[class]; {
		case name == "":
			t.notef("%s: skipped %s, which librdkafka does not have", key, class)
		case len(kept) > 0 && (name == cooperative) != (kept[0] == cooperative):
			t.notef("%s: skipped %s, which librdkafka cannot offer beside %s", key, name, kept[0])
		default:
			kept = append(kept, name)
		}
	}
	t.Properties.setDefault(key, strings.Join(kept, ","))
}

// list splits a value at commas and spaces.
func list(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' || r == '\t' })
}
