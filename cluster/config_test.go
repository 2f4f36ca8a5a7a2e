package cluster

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func TestAPrintedConfigShowsNoSecret(t *testing.T) {
	cfg := At("kafka-a:9092")
	for _, key := range []string{
		"sasl.password", "sasl.pasword", "ssl.key.password", "ssl.key.pem", "ssl.keystore.key", "sasl.jaas.config",
		"sasl.oauthbearer.config", "sasl.oauthbearer.client.secret", "basic.auth.user.info",
	} {
		cfg.Properties[key] = "hunter22"
	}
	cfg.Properties["sasl.oauthbearer.token.endpoint.url"] = "https://ann:hunter22@idp.invalid"
	cfg.Properties["default.topic.config"] = kafka.ConfigMap{"password": "hunter22"}

	for _, value := range []any{cfg, &cfg, struct{ A Config }{cfg}, []Config{cfg}} {
		var text, json strings.Builder
		slog.New(slog.NewTextHandler(&text, nil)).Info("", "config", value)
		slog.New(slog.NewJSONHandler(&json, nil)).Info("", "config", value)
		shown := []string{text.String()}
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d"} {
			shown = append(shown, fmt.Sprintf(verb, value))
		}
		for _, printed := range shown {
			if strings.Contains(printed+json.String(), "hunter22") || !strings.Contains(printed, "bootstrap.servers=kafka-a:9092") {
				t.Errorf("%T is printed as %s and %s", value, printed, json.String())
			}
		}
	}
}
