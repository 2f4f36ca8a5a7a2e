package dialect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/dualkafka/dualkafka/internal/base/problems"
)

// aliases maps librdkafka's other spellings to the one used here, so that no rule can be sidestepped.
var aliases = map[string]string{
	"metadata.broker.list":                              "bootstrap.servers",
	"request.required.acks":                             "acks",
	"message.timeout.ms":                                "delivery.timeout.ms",
	"message.send.max.retries":                          "retries",
	"queue.buffering.max.ms":                            "linger.ms",
	"max.in.flight.requests.per.connection":             "max.in.flight",
	"auto.commit.enable":                                "enable.auto.commit",
	"compression.codec":                                 "compression.type",
	"fetch.message.max.bytes":                           "max.partition.fetch.bytes",
	"sasl.mechanisms":                                   "sasl.mechanism",
	"sasl.oauthbearer.client.credentials.client.id":     "sasl.oauthbearer.client.id",
	"sasl.oauthbearer.client.credentials.client.secret": "sasl.oauthbearer.client.secret",
}

// javaAliases are Java's spellings. In a file that serves both clients, they give way to librdkafka's.
var javaAliases = map[string]string{
	"max.request.size":     "message.max.bytes",
	"fetch.max.wait.ms":    "fetch.wait.max.ms",
	"send.buffer.bytes":    "socket.send.buffer.bytes",
	"receive.buffer.bytes": "socket.receive.buffer.bytes",

	"sasl.oauthbearer.assertion.template.file": "sasl.oauthbearer.assertion.jwt.template.file",
}

// ofTopics has the properties that librdkafka also takes with "topic." before them. In any other key, such as
// topic.metadata.refresh.interval.ms, that is part of the name.
var ofTopics = strings.Fields(`
	acks auto.commit.enable auto.commit.interval.ms auto.offset.reset compression.codec compression.level
	compression.type consume.callback.max.messages delivery.timeout.ms enable.auto.commit message.timeout.ms
	offset.store.method offset.store.path offset.store.sync.interval.ms partitioner produce.offset.report
	queuing.strategy request.required.acks request.timeout.ms
`)

// bindingPrefix is the Go binding's way to write a key of default.topic.config.
const bindingPrefix = "{topic}."

// Normalize returns a copy of m, the binding's ConfigMap, with each key under one name and each value in one form, so that what is decided here
// is decided on what librdkafka will read. Two spellings of a key with different values are an error, since a map
// does not say which came last.
func Normalize[M ~map[string]V, V any](m M) (Properties, error) {
	var wrong problems.List
	given, flat, givenAs := asText(m), Properties{}, map[string]string{}
	for _, key := range given.Keys() {
		name, value, err := fromSpring(key, given[key])
		wrong.Add(err)
		name = usualName(name)
		value = usualValue(cmp.Or(javaAliases[name], name), value)
		switch other, twice := givenAs[name]; {
		case name == "compression.type" && value == "inherit": // a topic's way to say nothing
		case !twice:
			flat[name], givenAs[name] = value, key
		case flat[name] != value && !matches(name, idle):
			wrong.Addf("%s and %s are one property, with different values; keep one", other, key)
		}
	}
	for java, own := range javaAliases {
		if value, ok := flat[java]; ok && givenAs[own] == "" {
			flat[own] = value
		}
		delete(flat, java)
	}
	return flat, wrong.Err()
}

// Flatten is Normalize, for those who only look at properties that are checked elsewhere.
func Flatten[M ~map[string]V, V any](m M) Properties {
	flat, _ := Normalize(m)
	return flat
}

func asText[M ~map[string]V, V any](m M) Properties {
	flat := Properties{}
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if nested, ok := any(m[key]).(M); ok {
			for inner, value := range asText(nested) {
				flat[bindingPrefix+inner] = value
			}
		} else {
			flat[key] = valueText(m[key])
		}
	}
	return flat
}

func usualName(key string) string {
	key = strings.TrimPrefix(key, bindingPrefix)
	if rest, ok := strings.CutPrefix(key, "topic."); ok && slices.Contains(ofTopics, rest) {
		key = rest
	}
	return cmp.Or(aliases[key], key)
}
