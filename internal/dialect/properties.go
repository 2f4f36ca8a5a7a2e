package dialect

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// Properties are flat, as text, and under one name each.
type Properties map[string]string

// aliases maps other spellings to the one used here, so that no rule can be sidestepped.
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

	// Java's.
	"max.request.size":     "message.max.bytes",
	"fetch.max.wait.ms":    "fetch.wait.max.ms",
	"send.buffer.bytes":    "socket.send.buffer.bytes",
	"receive.buffer.bytes": "socket.receive.buffer.bytes",

	"sasl.oauthbearer.assertion.template.file": "sasl.oauthbearer.assertion.jwt.template.file",
}

// counterparts lists, for a key of Java's, the keys of librdkafka's that say the same. Where both are given, as in a
// file that serves both, librdkafka's count.
var counterparts = map[string][]string{
	jaasConfig:          {"sasl.username", "sasl.password", "sasl.oauthbearer.client.id", "sasl.oauthbearer.client.secret"},
	truststoreLocation:  {"ssl.ca.location", "ssl.ca.pem"},
	truststoreInline:    {"ssl.ca.location", "ssl.ca.pem"},
	keystoreLocation:    {"ssl.key.location", "ssl.key.pem", "ssl.certificate.location", "ssl.certificate.pem"},
	keystoreInlineKey:   {"ssl.key.location", "ssl.key.pem"},
	keystoreInlineChain: {"ssl.certificate.location", "ssl.certificate.pem"},
	"partitioner.class": {"partitioner"},
}

// Flatten returns a copy of m. Of two spellings of one property, the usual one counts.
func Flatten(m kafka.ConfigMap) Properties {
	flat := Properties{}
	for _, key := range slices.Sorted(maps.Keys(m)) {
		name := strings.TrimPrefix(key, "{topic}.")
		if alias, ok := aliases[name]; ok {
			if name = alias; m[alias] != nil {
				continue
			}
		}
		switch value := m[key].(type) {
		case kafka.ConfigMap:
			maps.Copy(flat, Flatten(value))
		case []string:
			flat[name] = strings.Join(value, ",")
		default:
			flat[name] = fmt.Sprint(value)
		}
	}
	return flat
}

// Overlay sets the properties of a later source, which win in either dialect.
func (p Properties) Overlay(later Properties) {
	for key := range later {
		for _, counterpart := range counterparts[key] {
			delete(p, counterpart)
		}
	}
	maps.Copy(p, later)
}

// ConfigMap returns a copy in the binding's type.
func (p Properties) ConfigMap() kafka.ConfigMap {
	m := make(kafka.ConfigMap, len(p))
	for key, value := range p {
		m[key] = value
	}
	return m
}

// Keys returns the keys, sorted.
func (p Properties) Keys() []string { return slices.Sorted(maps.Keys(p)) }

// UsesSASL reports whether security.protocol is one of the two that do.
func (p Properties) UsesSASL() bool { return strings.HasPrefix(p.Protocol(), "sasl_") }

// UsesTLS reports whether security.protocol is one of the two that do.
func (p Properties) UsesTLS() bool { return strings.HasSuffix(p.Protocol(), "ssl") }

// Protocol returns security.protocol or its default, in lower case.
func (p Properties) Protocol() string {
	if protocol := p["security.protocol"]; protocol != "" {
		return strings.ToLower(protocol)
	}
	return "plaintext"
}

// NeedsToken reports whether the mechanism is OAUTHBEARER, and librdkafka has no way of its own to get a token.
func (p Properties) NeedsToken() bool {
	return p.UsesSASL() && p["sasl.mechanism"] == "OAUTHBEARER" &&
		!strings.EqualFold(p["sasl.oauthbearer.method"], "oidc") && !strings.EqualFold(p["enable.sasl.oauthbearer.unsecure.jwt"], "true")
}

func (p Properties) take(key string) string {
	defer delete(p, key)
	return p[key]
}

func (p Properties) setDefault(key, value string) {
	if p[key] == "" && value != "" {
		p[key] = value
	}
}

// overruled reports whether one of the counterparts of a key of Java's is set.
func (p Properties) overruled(key string) bool {
	return slices.ContainsFunc(counterparts[key], func(counterpart string) bool { return p[counterpart] != "" })
}
