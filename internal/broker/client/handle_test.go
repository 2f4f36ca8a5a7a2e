package client

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/dialect"
	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func adminWithToken(t *testing.T, token kafka.OAuthBearerToken, failure error, props kafka.ConfigMap) (*Admin, *clitest.Transcript) {
	props["bootstrap.servers"], props["security.protocol"], props["sasl.mechanism"] = rig.Cluster(t, nil).Addr(), "sasl_plaintext", "OAUTHBEARER"
	cfg := cluster.Config{Properties: props, Token: func(context.Context) (kafka.OAuthBearerToken, error) { return token, failure }}
	var log clitest.Transcript
	admin, err := NewAdmin(Target{Config: cfg, Log: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	rig.Must(t, err)
	t.Cleanup(admin.Close)
	return admin, &log
}

// The secret is also the rack here, so that librdkafka has cause to print it.
func TestASecretThatIsQuotedBackIsHidden(t *testing.T) {
	admin, log := adminWithToken(t, kafka.OAuthBearerToken{}, errors.New("hunter22 was refused"),
		kafka.ConfigMap{"sasl.oauthbearer.client.secret": "hunter22", "client.rack": "hunter22", "debug": "conf"})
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

// librdkafka quotes a token that it cannot send, cut short where Redact would not find it.
func TestAMalformedTokenIsNotQuoted(t *testing.T) {
	token := kafka.OAuthBearerToken{TokenValue: strings.Repeat("hunter22", 100) + "\x01", Expiration: time.Now().Add(time.Hour)}
	admin, log := adminWithToken(t, token, nil, kafka.ConfigMap{})
	var err error
	rig.Await(t, func() error {
		if _, err = admin.ClusterID(); errors.Is(err, errNoTokenYet) {
			return err
		}
		return nil
	})
	if Code(err) != kafka.ErrAuthentication || strings.Contains(err.Error()+log.String(), "hunter22") {
		t.Errorf("got %.300v, and the log %.300s", err, log.String())
	}
}
