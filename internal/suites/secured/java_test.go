//go:build kafka

package secured

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

const storePassword, clientSecret = "store-password", "client-secret"

func keytool(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.Command("keytool", append(args, "-noprompt")...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func readFile(t *testing.T, format string, args ...any) cluster.Config {
	props, err := cluster.ReadProperties(writeFile(t, "client.properties", fmt.Sprintf(format, args...)))
	rig.Must(t, err)
	return cluster.Config{Properties: props}
}

// inline writes PEM as Kafka's manual does, each line continued by the next.
func inline(pem string) string { return strings.ReplaceAll(strings.TrimSpace(pem), "\n", " \\\n  ") }

func (w world) testJavaFiles(t *testing.T) {
	a, b := w.A, w.B
	together(t, map[string]func(*testing.T) (cluster.Config, cluster.Config){
		"PKCS12 stores, and SCRAM": func(t *testing.T) (cluster.Config, cluster.Config) {
			truststore := filepath.Join(t.TempDir(), "truststore.jks") // which keytool writes as PKCS12
			keytool(t, "-importcert", "-file", a.Security().CAFile, "-keystore", truststore, "-storepass", storePassword)
			identity := identityAt(a)
			keystore, err := pkcs12.Modern.Encode(identity.Key, identity.Certificate, nil, storePassword)
			rig.Must(t, err)
			return readFile(t, `bootstrap.servers=SSL://%s
security.protocol=SSL
ssl.truststore.location=%s
ssl.truststore.password=%[4]s
ssl.keystore.type=PKCS12
ssl.keystore.location=%[3]s
ssl.keystore.password=%[4]s
ssl.key.password=%[4]s
key.serializer=org.apache.kafka.common.serialization.StringSerializer
max.request.size=2000000
max.poll.records=100
`, a.AddrOf(kafkatest.MutualTLS), truststore, writeFile(t, "keystore.p12", string(keystore)), storePassword),
				readFile(t, `bootstrap.servers: %s
security.protocol: SASL_SSL
sasl.mechanism: SCRAM-SHA-512
sasl.jaas.config: org.apache.kafka.common.security.scram.ScramLoginModule required \
    username="admin" \
    password="%s";
ssl.truststore.type: PEM
ssl.truststore.location: %s
`, b.AddrOf(kafkatest.Scram), b.Security().Password, b.Security().CAFile)
		},
		"PEM inline and in a file": func(t *testing.T) (cluster.Config, cluster.Config) {
			ofA, ofB := identityAt(a), identityAt(b)
			return readFile(t, `bootstrap.servers=%s
security.protocol=SSL
ssl.keystore.type=PEM
ssl.keystore.key=%s
ssl.keystore.certificate.chain=%s
ssl.truststore.certificates=%s
`, a.AddrOf(kafkatest.MutualTLS), inline(ofA.KeyPEM()), inline(ofA.CertificatePEM()), inline(a.Security().Authority.CertificatePEM())),
				readFile(t, `bootstrap.servers=%s
security.protocol=SSL
ssl.keystore.type=PEM
ssl.keystore.location=%s
ssl.truststore.location=%s
`, b.AddrOf(kafkatest.MutualTLS), writeFile(t, "keystore.pem", ofB.KeyPEM()+ofB.CertificatePEM()), b.Security().CAFile)
		},
		"no name check, and OIDC": func(t *testing.T) (cluster.Config, cluster.Config) {
			return readFile(t, `bootstrap.servers=%s
security.protocol=SSL
ssl.truststore.location=%s
ssl.endpoint.identification.algorithm=
`, a.AddrOf(kafkatest.Misnamed), a.Security().CAFile),
				readFile(t, `bootstrap.servers=%s
security.protocol=SASL_SSL
ssl.truststore.location=%s
sasl.mechanism=OAUTHBEARER
sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler
sasl.oauthbearer.token.endpoint.url=%s
sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required clientId='admin' clientSecret='%s';
`, b.AddrOf(kafkatest.OAuth), b.Security().CAFile, tokenEndpoint(t), clientSecret)
		},
	}, func(t *testing.T, files func(*testing.T) (cluster.Config, cluster.Config)) {
		a, b := files(t)
		f := w.startFlow(t, w.topic(t, nil), with(a, "debug", "conf,security"), with(b, "debug", "conf,security"))
		f.pass()
		f.finish()
	})
}

// tokenEndpoint serves OAuth's client credentials grant on loopback.
func tokenEndpoint(t *testing.T) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if id, secret, _ := r.BasicAuth(); secret == clientSecret {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(map[string]string{"access_token": kafkatest.UnsignedToken(id, time.Now().Add(time.Hour))})
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}
