package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/base/secret"
	"github.com/dualkafka/dualkafka/internal/broker/dialect"
	_ "github.com/dualkafka/dualkafka/internal/broker/native" // so that a build without cgo ends there, and says why
)

// ErrSame means that a and b lead to one and the same cluster.
var ErrSame = errors.New("a and b are the same cluster")

// ErrCompacted means that a topic's cleanup.policy includes compact. The writer and the consumer refuse such a topic.
var ErrCompacted = errors.New("the topic is compacted, so a late record could bring back an old value; set its cleanup.policy to delete")

// Config is the way to one cluster. The zero Config means that there is no such cluster.
//
// It is safe to print and to log: passwords, keys and the values of unknown properties are hidden.
type Config struct {
	// Properties are librdkafka's or Java's, and must include bootstrap.servers. One that would break a promise, such
	// as acks=1, is refused by name. Those that apply only to the other role (producer or consumer) are ignored, so
	// one set can serve both. Java's are translated, or skipped if they do not matter, or refused.
	// So that no login or encryption is left out in silence, a security setting that has no effect is refused too.
	Properties kafka.ConfigMap

	// Token supplies SASL OAUTHBEARER tokens, and is called again before one expires. Every client handle asks
	// for its own, so it must be safe for concurrent use. It must return when its context ends, and its errors are
	// logged. Optional; it is an error if Properties leave it unused.
	Token func(context.Context) (kafka.OAuthBearerToken, error)
}

// At returns the Config of a cluster that needs only its bootstrap servers, a comma-separated list of host:port.
func At(servers string) Config {
	return Config{Properties: kafka.ConfigMap{"bootstrap.servers": servers}}
}

// IsZero reports whether nothing at all is set.
func (c Config) IsZero() bool { return len(c.Properties) == 0 && c.Token == nil }

// Format writes the properties without their secrets, whatever the verb.
func (c Config) Format(to fmt.State, _ rune) {
	props := dialect.Flatten(c.Properties)
	var parts []string
	for _, key := range props.Keys() {
		if props.Printable(key) {
			parts = append(parts, key+"="+props[key])
		} else {
			parts = append(parts, key+"="+secret.Hidden)
		}
	}
	if c.Token != nil {
		parts = append(parts, "Token")
	}
	_, _ = io.WriteString(to, "{"+strings.Join(parts, " ")+"}")
}

// LogValue gives package slog the same text as Format.
func (c Config) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(c)) }
