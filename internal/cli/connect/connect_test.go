package connect

import (
	"encoding/base64"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func TestLaterSourcesWin(t *testing.T) {
	file := filepath.Join(t.TempDir(), "client.properties")
	rig.Must(t, os.WriteFile(file, []byte("metadata.broker.list=file:1\nclient.id=file\nlinger.ms=1\nsasl.password=hunter22\n"), 0o600))
	pair, err := Settings{
		Servers: [2]string{"flag:1", ""}, Files: [2]string{file, file},
		Properties: []string{"a:client.id=x=a", "client.id=both"},
	}.Resolve()
	rig.Must(t, err)
	want := kafka.ConfigMap{"bootstrap.servers": "flag:1", "client.id": "x=a", "linger.ms": "1", "sasl.password": "hunter22"}
	if !maps.Equal(pair.A.Properties, want) {
		t.Errorf("a has %v, want %v", pair.A.Properties, want)
	}
	want["bootstrap.servers"], want["client.id"] = "file:1", "both"
	if !maps.Equal(pair.B.Properties, want) {
		t.Errorf("b has %v, want %v", pair.B.Properties, want)
	}
	if !slices.Contains(pair.Secrets, "hunter22") {
		t.Errorf("the secrets are %q", pair.Secrets)
	}
}

func TestSharedSettingsMakeNoSecondCluster(t *testing.T) {
	pair, err := Settings{Servers: [2]string{"a:1"}, Properties: []string{"security.protocol=sasl_ssl"}, TokenCommand: "true"}.Resolve()
	if err != nil || !pair.B.IsZero() || pair.A.Token == nil || pair.A.Properties["sasl.mechanism"] != "OAUTHBEARER" {
		t.Errorf("got %+v and %v", pair, err)
	}
}

func TestTokenCommand(t *testing.T) {
	token, err := tokenSource("echo for-$DUALCTL_TOKEN_CLUSTER", 1)(t.Context())
	if err != nil || token.TokenValue != "for-b" || token.Principal == "" || !token.Expiration.After(time.Now()) {
		t.Errorf("got %+v and %v", token, err)
	}
	for _, command := range []string{"echo hunter22; echo hunter22 >&2; exit 3", "echo hunter22 and more", "yes hunter22", "true"} {
		if _, err := tokenSource(command, 0)(t.Context()); err == nil || strings.Contains(err.Error(), "hunter22") {
			t.Errorf("%s: got the error %v", command, err)
		}
	}
}

func TestAJWTGivesItsExpiry(t *testing.T) {
	jwt := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"sub":"billing","exp":2000}`)) + "."
	token, err := parseToken(jwt, time.Unix(1000, 0))
	if err != nil || token.Principal != "billing" || token.Expiration.Unix() != 2000 {
		t.Errorf("got %+v and %v", token, err)
	}
	if _, err := parseToken(jwt, time.Unix(2000, 0)); err == nil {
		t.Error("an expired token was accepted")
	}
}

func TestServersAreNamedByAnyOfTheirKeys(t *testing.T) {
	for property, want := range map[string]bool{
		"bootstrap.servers=a:1": true, "b:metadata.broker.list=a:1": true, "a:spring.kafka.bootstrap-servers=a:1": true,
		"linger.ms=5": false, "not a property": false,
	} {
		if got := (Settings{Properties: []string{property}}).NameClusters(); got != want {
			t.Errorf("%s: got %v", property, got)
		}
	}
}
