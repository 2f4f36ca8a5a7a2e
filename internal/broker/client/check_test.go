package client

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func TestServersThatLibrdkafkaWouldMisreadAreRefused(t *testing.T) {
	for servers, want := range map[string]string{
		"a.invalid:65535 [::1]:1\tb":  "",
		"a.invalid:1,a.invalid:65536": "the port of number 2 is not from 1 to 65535",
		"a.invalid:0":                 "the port of number 1",
		"a.invalid 9092":              "number 2 is not host:port",
		"a.invalid:1;b.invalid:1":     "number 1 is not host:port",
	} {
		if err := Check(cluster.A, cluster.At(servers), Producing); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", servers, err, want)
		}
	}
}

func TestASourceOfTokensThatIsNeverAskedIsRefused(t *testing.T) {
	cfg := cluster.At("a.invalid:1")
	cfg.Token = func(context.Context) (kafka.OAuthBearerToken, error) { return kafka.OAuthBearerToken{}, nil }
	if err := Check(cluster.A, cfg, Consuming); err == nil || !strings.Contains(err.Error(), "Token has no effect") {
		t.Errorf("got %v", err)
	}
}

func TestStrimzisOptionsReachTheTokenEndpoint(t *testing.T) {
	var login atomic.Pointer[string]
	issuer := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		login.Store(new(id + ":" + secret))
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer issuer.Close()
	store, err := pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{issuer.Certificate()}, "right")
	rig.Must(t, err)
	path := filepath.Join(t.TempDir(), "issuer.p12")
	rig.Must(t, os.WriteFile(path, store, 0o600))

	props, err := cluster.ReadProperties("testdata/strimzi-oauth.properties")
	rig.Must(t, err)
	props["bootstrap.servers"] = rig.Cluster(t, nil).Addr()
	props["sasl.jaas.config"] = strings.NewReplacer(
		"http://127.0.0.1:18080", issuer.URL,
		";", fmt.Sprintf(`oauth.ssl.truststore.location=%q oauth.ssl.truststore.password="right";`, path),
	).Replace(fmt.Sprint(props["sasl.jaas.config"]))
	cfg := cluster.Config{Properties: props}
	rig.Must(t, Check(cluster.A, cfg, Producing))

	admin, err := NewAdmin(Target{Config: cfg, Log: slog.New(slog.DiscardHandler)})
	rig.Must(t, err)
	defer admin.Close()
	rig.Await(t, func() error {
		if got := login.Load(); got == nil || *got != "c:fakesecret" {
			return errors.New("the endpoint has not had the client's id and secret")
		}
		return nil
	})
}
