package client

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/clitest"
	"github.com/dualkafka/dualkafka/internal/dialect"
	"github.com/dualkafka/dualkafka/internal/rig"
)

// The secret is also the rack here, so that librdkafka has cause to print it.
func TestASecretThatIsQuotedBackIsHidden(t *testing.T) {
	cfg := cluster.At(rig.Cluster(t, nil).Addr())
	cfg.Properties["security.protocol"], cfg.Properties["sasl.mechanism"] = "sasl_plaintext", "OAUTHBEARER"
	cfg.Properties["sasl.oauthbearer.client.secret"], cfg.Properties["client.rack"], cfg.Properties["debug"] = "hunter22", "hunter22", "conf"
	cfg.Token = func(context.Context) (kafka.OAuthBearerToken, error) {
		return kafka.OAuthBearerToken{}, errors.New("hunter22 was refused")
	}
	var log clitest.Transcript
	admin, err := NewAdmin(Target{Config: cfg, Log: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	rig.Must(t, err)
	defer admin.Close()
	rig.Await(t, func() error {
		if _, err := admin.ClusterID(); Code(err) != kafka.ErrAuthentication || !strings.HasSuffix(err.Error(), ": [hidden] was refused") {
			return errors.Join(errors.New("the token's failure is not the cause"), err)
		}
		if !strings.Contains(log.String(), "client.rack = ") {
			return errors.New("the properties are not in the log")
		}
		return nil
	})
	if strings.Contains(log.String(), "hunter22") {
		t.Errorf("the log has the secret:\n%s", log.String())
	}
}

func TestTheMostTellingFailureOfEachBrokersLastIsTheCause(t *testing.T) {
	var f failures
	want := func(text string) {
		t.Helper()
		if err := f.cause(t.Context(), dialect.Properties{"security.protocol": "sasl_ssl"}); err == nil || !strings.HasPrefix(err.Error(), text) {
			t.Errorf("got %v, want %s", err, text)
		}
	}
	f.note(kafka.NewError(kafka.ErrAuthentication, "sasl_ssl://one:9092/bootstrap: SASL authentication error: no", false))
	f.note(kafka.NewError(kafka.ErrTransport, "sasl_ssl://two:9092/bootstrap: Connection refused", false))
	want("the broker refused the user name or password")
	f.note(kafka.NewError(kafka.ErrTransport, "sasl_ssl://one:9092/1: Connection refused", false))
	want("sasl_ssl://two:9092/bootstrap: Connection refused")
}
