package dialect

import (
	"crypto/x509"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

const (
	plainModule = "org.apache.kafka.common.security.plain.PlainLoginModule required "
	scramModule = "org.apache.kafka.common.security.scram.ScramLoginModule required "
	consumers   = "org.apache.kafka.clients.consumer."
)

// parse reads key=value, one a line.
func parse(text string) Properties {
	p := Properties{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		p[key] = value
	}
	return p
}

func translate(text string) *Translation { return Translate(parse(text)) }

func TestJavaBecomesLibrdkafka(t *testing.T) {
	for _, c := range []struct{ java, want, note string }{
		{"sasl.jaas.config=" + plainModule + `username="ann" password="a \"b\";\\c";`, "sasl.mechanism=PLAIN\nsasl.username=ann\n" + `sasl.password=a "b";\c`, ""},
		{"sasl.mechanism=scram-sha-512\nsasl.jaas.config=" + scramModule + `password = 'p"w'  username=ann ;`, "sasl.mechanism=SCRAM-SHA-512\nsasl.username=ann\n" + `sasl.password=p"w`, ""},
		{"sasl.password=own\nsasl.jaas.config=" + scramModule + `username="ann" password="x" serviceName="kafka";`, "sasl.username=ann\nsasl.password=own", "skipped 1 of its options"},
		{"sasl.login.callback.handler.class=org.apache.kafka.a.OAuthBearerLoginCallbackHandler\n" + `sasl.jaas.config=a.OAuthBearerLoginModule required clientId="i" clientSecret="s" scope="k" extension_pool="p";`, "sasl.oauthbearer.method=oidc\nsasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.client.id=i\nsasl.oauthbearer.client.secret=s\nsasl.oauthbearer.scope=k\nsasl.oauthbearer.extensions=pool=p", ""},
		{"sasl.jaas.config=\nssl.keystore.location=\nssl.truststore.location=\npartitioner.class=", "", ""},
		{"max.request.size=5\nfetch.max.wait.ms=6\nsend.buffer.bytes=-1", "message.max.bytes=5\nfetch.wait.max.ms=6\nsocket.send.buffer.bytes=0", ""},
		{"max.request.size=5\nmessage.max.bytes=7", "message.max.bytes=7", ""},
		{"ssl.endpoint.identification.algorithm=", "ssl.endpoint.identification.algorithm=none", ""},
		{"partitioner.class=org.apache.kafka.clients.producer.internals.DefaultPartitioner", "partitioner=murmur2_random", ""},
		{"partitioner.ignore.keys=true", "partitioner=random", ""},
		{"partitioner.class=com.example.Mine", "partitioner.class=com.example.Mine", ""},
		{"key.serializer=x\nmetrics.num.samples=2", "", "key.serializer, metrics.num.samples; Java's producers hash keys differently"},
		{"partition.assignment.strategy=" + consumers + "RangeAssignor, " + consumers + "RoundRobinAssignor", "partition.assignment.strategy=range,roundrobin", ""},
		{"partition.assignment.strategy=" + consumers + "RangeAssignor," + consumers + "CooperativeStickyAssignor", "partition.assignment.strategy=range", "skipped cooperative-sticky"},
		{"partition.assignment.strategy=" + consumers + "StickyAssignor", "", "StickyAssignor"},
		{"max.poll.records=10", "", "merge.Options.MaxBatch"},
		{"sasl.password=${not:a placeholder}", "sasl.password=${not:a placeholder}", ""},
		{"normalize.schemas=true\nrule.executors.a.class=x\nserver.port=80", "", "normalize.schemas, rule.executors.a.class, server.port"},
		{"normalise.schemas=true", "normalise.schemas=true", ""},
		{"ssl.ca.location=ca.pem\nssl.truststore.location=gone.jks\nssl.truststore.password=x", "ssl.ca.location=ca.pem", "skipped the trust store"},
	} {
		got := translate("security.protocol=SASL_SSL\n" + c.java)
		delete(got.Properties, "security.protocol")
		notes := strings.Join(got.Notes, "; ")
		if got.Errors() != nil || !maps.Equal(got.Properties, parse(c.want)) || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("%s\ngot  %q, notes %q, error %v\nwant %q, notes %q", c.java, got.Properties, notes, got.Errors(), parse(c.want), c.note)
		}
	}
}

func storeFile(t *testing.T, data []byte, err error) string {
	rig.Must(t, err)
	path := filepath.Join(t.TempDir(), "store.jks")
	rig.Must(t, os.WriteFile(path, data, 0o600))
	return path
}

func TestWhatCannotBeHonouredIsAnErrorWithoutASecret(t *testing.T) {
	authority := kafkatest.NewAuthority("CA")
	client := authority.Issue("ann", time.Now().Add(time.Hour))
	data, err := pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{authority.Certificate}, "right")
	trusted := storeFile(t, data, err)
	data, err = pkcs12.Modern.Encode(client.Key, client.Certificate, []*x509.Certificate{authority.Certificate}, "hunter22")
	withKey := storeFile(t, data, err)
	jks, text := storeFile(t, []byte("\xfe\xed\xfe\xed\x00\x00\x00\x02"), nil), storeFile(t, []byte("hunter22"), nil)

	for java, want := range map[string]string{
		"ssl.truststore.location=" + jks:                                                     "keytool -importkeystore -srckeystore " + jks,
		"ssl.truststore.location=" + trusted:                                                 "has a password; give it in ssl.truststore.password",
		"ssl.truststore.location=" + text:                                                    "neither PEM nor PKCS12",
		"ssl.truststore.location=gone.p12":                                                   "no such file",
		"ssl.truststore.password=hunter22\nssl.truststore.location=" + trusted:               "ssl.truststore.password is not the password",
		"ssl.truststore.password=hunter22\nssl.truststore.location=" + withKey:               "openssl pkcs12",
		"sasl.jaas.config=" + plainModule + `password="hunter22"`:                            "must end in a semicolon",
		"sasl.jaas.config=" + plainModule + `password="a"hunter22";`:                         "straight quotes",
		"sasl.jaas.config=" + plainModule + `password=“a hunter22”;`:                         "straight quotes",
		"sasl.jaas.config=" + plainModule + `username="a"; password="hunter22";`:             "nothing may follow",
		"sasl.jaas.config=hunter22":                                                          "must begin with",
		"sasl.jaas.config=" + scramModule + `password="hunter22" tokenauth=true;`:            "delegation token",
		"sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required;":            "sasl.kerberos.keytab",
		"sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required;":             "set sasl.mechanism=OAUTHBEARER, and have cluster.Config.Token",
		"sasl.mechanism=SCRAM\nsasl.password=hunter22":                                       `sasl.mechanism is "SCRAM"; give PLAIN`,
		"sasl.mechanism=AWS_MSK_IAM":                                                         "set sasl.mechanism=OAUTHBEARER, and have cluster.Config.Token",
		"sasl.jaas.config=com.example.MyLoginModule required;":                               "MyLoginModule is Java code",
		`sasl.jaas.config=a.OAuthBearerLoginModule required oauth.refresh.token="hunter22";`: "nothing like oauth.refresh.token",
		"config.providers=file\nssl.key.password=${file:/run/secrets:hunter22}":              "ssl.key.password has a placeholder",
		"ssl.engine.factory.class=com.example.Engine\nssl.key.password=hunter22\n":           "ssl.engine.factory.class",
	} {
		got := translate("security.protocol=sasl_ssl\n" + java)
		if err := errors.Join(got.Errors()...); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter22") {
			t.Errorf("%s\ngot %v, want %q and no secret", java, err, want)
		}
		if strings.Contains(java, truststoreLocation) && got.Properties["ssl.ca.location"] == "" {
			t.Errorf("%s\nwould trust the system's authorities", java)
		}
	}
}

func TestPEMGetsItsLineEndsBack(t *testing.T) {
	want := kafkatest.NewAuthority("one").CertificatePEM() + kafkatest.NewAuthority("two").CertificatePEM()
	for _, lineEnd := range []string{"\n", "\r\n", " ", "", `\n`} {
		got := Translate(kafka.ConfigMap{"security.protocol": "ssl", truststoreInline: strings.ReplaceAll(want, "\n", lineEnd)})
		if got.Properties["ssl.ca.pem"] != want {
			t.Errorf("with %q for line ends, got %q", lineEnd, got.Properties)
		}
	}
}

func TestALaterSourceWinsInEitherDialect(t *testing.T) {
	jaas, own := parse("sasl.jaas.config="+scramModule+`username="java" password="java";`), parse("sasl.username=own\nsasl.password=own")
	for want, layers := range map[string][2]Properties{"java": {own, jaas}, "own": {jaas, own}} {
		p := maps.Clone(layers[0])
		p.Overlay(layers[1])
		if got := Settings(p); got["sasl.username"] != want || got["sasl.password"] != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestSuggestions(t *testing.T) {
	for key, want := range map[string]string{
		"bootstrap.server": "bootstrap.servers", "BOOTSTRAP_SERVERS": "bootstrap.servers", "sasl.pasword": "sasl.password",
		"sasl.jass.config": jaasConfig, "ssl.trustore.location": truststoreLocation, "lingre.ms": "linger.ms", "akcs": "acks",
		"spring.kafka.bootstrap-servers": "bootstrap.servers", "producer.acks": "acks", "password": "sasl.password", "colour": "", "x": "",
	} {
		if got := Suggest(key); got != want {
			t.Errorf("%s: got %q, want %q", key, got, want)
		}
	}
}

func TestLibrdkafkaKnowsEveryNameThatIsSuggestedOrTranslatedTo(t *testing.T) {
	names := slices.Concat(native, slices.Collect(maps.Values(aliases)), slices.Collect(maps.Values(javaAliases)), slices.Collect(maps.Values(oauthOptions)),
		slices.Collect(maps.Values(springNames)), slices.Concat(slices.Collect(maps.Values(counterparts))...))
	for _, name := range names {
		// The last two contradict each other, so no client is ever made.
		p, err := kafka.NewProducer(&kafka.ConfigMap{name: "0", "enable.idempotence": true, "retries": 0})
		if err == nil {
			p.Close()
			t.Fatalf("%s: a client was made", name)
		}
		if strings.Contains(err.Error(), "No such configuration property") {
			t.Error(err)
		}
	}
}

func TestSecretsAreFoundInEitherDialect(t *testing.T) {
	got := parse("sasl.jaas.config=" + plainModule + `username="ann" password="one";
ssl.keystore.key=two
sasl.oauthbearer.token.endpoint.url=https://ann:three@idp.invalid/token
ssl.key.password=four
client.id=ann`).Secrets()
	for _, secret := range []string{"one", "two", "three", "four"} {
		if !slices.Contains(got, secret) || slices.Contains(got, "ann") {
			t.Errorf("got %q, want %s and not ann", got, secret)
		}
	}
}
