package dialect

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func wantError(t *testing.T, m kafka.ConfigMap, want string) {
	t.Helper()
	if err := errors.Join(Translate(m).Errors()...); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter22") {
		t.Errorf("%v\ngot %v, want %q and no secret", m, err, want)
	}
}

func TestEveryKeyAndValueHasOneForm(t *testing.T) {
	for _, c := range []struct {
		given kafka.ConfigMap
		want  string
	}{
		{kafka.ConfigMap{"topic.partitioner": " murmur2 ", "topic.request.required.acks": 1}, "partitioner=murmur2\nacks=1"},
		{kafka.ConfigMap{"{topic}.message.timeout.ms": 5, "default.topic.config": kafka.ConfigMap{"topic.acks": "ALL"}}, "delivery.timeout.ms=5\nacks=all"},
		{kafka.ConfigMap{"acks": "all", "request.required.acks": -1}, "acks=all"},
		{kafka.ConfigMap{"topic.metadata.refresh.interval.ms": 5, "topic.client.id": "x"}, "topic.metadata.refresh.interval.ms=5\ntopic.client.id=x"},
		{kafka.ConfigMap{"compression.codec": "ZSTD", "topic.compression.codec": "inherit"}, "compression.type=zstd"},
		{kafka.ConfigMap{"enable.idempotence": "T", "check.crcs": 0, "security.protocol": " SSL"}, "enable.idempotence=true\ncheck.crcs=false\nsecurity.protocol=ssl"},
		{kafka.ConfigMap{"retries": " 010", "max.request.size": 2e6, "linger.ms": 0.5}, "retries=10\nmessage.max.bytes=2000000\nlinger.ms=0.5"},
		{kafka.ConfigMap{"metadata.broker.list": "a:1 b:2,\tc:3 ,\n"}, "bootstrap.servers=a:1,b:2,c:3"},
		{kafka.ConfigMap{"group.id": "010 G "}, "group.id=010 G "},
	} {
		got := Translate(c.given)
		if got.Errors() != nil || !maps.Equal(got.Properties, parse(c.want)) {
			t.Errorf("%v\ngot %q and %v, want %q", c.given, got.Properties, got.Errors(), c.want)
		}
		if again := Flatten(got.Properties); !maps.Equal(again, got.Properties) {
			t.Errorf("%v\nis %q the second time", c.given, again)
		}
	}
}

func TestTwoSpellingsThatDisagreeAreAnError(t *testing.T) {
	wantError(t, kafka.ConfigMap{"partitioner": "fnv1a", "topic.partitioner": "murmur2"}, "partitioner and topic.partitioner are one property")
	wantError(t, kafka.ConfigMap{"acks": "all", "default.topic.config": kafka.ConfigMap{"acks": 1}}, "acks and {topic}.acks")
	wantError(t, kafka.ConfigMap{"spring.kafka.producer.properties.sasl.password": "hunter22", "sasl.password": "x"}, "are one property")
}

func TestANumberIsReadWholeOrRefused(t *testing.T) {
	for _, value := range []kafka.ConfigValue{"30s", 30 * time.Second, "10,000", "10.000", "10 000", "1e6", "1_000", "0x10", "5 # five", `"5"`, "", "4294968296"} {
		wantError(t, kafka.ConfigMap{"topic.request.timeout.ms": value}, "request.timeout.ms must be a whole number")
	}
	for _, value := range []string{"0,5", "5ms", "nan"} {
		wantError(t, kafka.ConfigMap{"queue.buffering.max.ms": value}, "linger.ms must be a number")
	}
}

// refusal is what librdkafka says of a property. The other two contradict each other, so no client is ever made.
func refusal(t *testing.T, key, value string) string {
	m := kafka.ConfigMap{"enable.idempotence": true, "retries": 0}
	m[key] = value
	p, err := kafka.NewProducer(&m)
	if err == nil {
		p.Close()
		t.Fatalf("%s: a client was made", key)
	}
	return err.Error()
}

func TestLibrdkafkaAgreesOnEachKeysKind(t *testing.T) {
	for _, key := range native {
		said := refusal(t, key, "x")
		if strings.Contains(said, "not supported in this build") {
			continue
		}
		isNumber := strings.HasPrefix(said, `Invalid value for configuration property "`) && strings.HasSuffix(said, `"`)
		isBoolean := strings.HasPrefix(said, "Expected bool")
		if isNumber != slices.Contains(slices.Concat(integers, fractions), key) || isBoolean != slices.Contains(booleans, key) {
			t.Errorf("%s is in the wrong list: %s", key, said)
		}
		if prefixed := refusal(t, "topic."+key, "x"); strings.HasPrefix(prefixed, "No such") == slices.Contains(ofTopics, key) {
			t.Errorf("ofTopics is wrong about %s: %s", key, prefixed)
		}
	}
}

func TestSpringsKeysBecomeKafkas(t *testing.T) {
	got := Settings(parse(`spring.kafka.bootstrap-servers=a:1
spring.kafka.security.protocol=SASL_SSL
spring.kafka.properties[sasl.mechanism]=PLAIN
spring.kafka.ssl.trust-store-location=file:/etc/trust.p12
spring.kafka.consumer.isolation-level=read-committed
spring.kafka.consumer.fetch-max-wait=200
spring.kafka.consumer.properties.spring.json.type.mapping=${a}
spring.kafka.producer.properties.spring.json.type.mapping=b
spring.kafka.producer.properties.max.request.size=5000
spring.kafka.admin.properties.client.id=admin
spring.kafka.listener.ack-mode=manual
spring.kafka.consumer.grup-id=g`))
	want := parse(`bootstrap.servers=a:1
security.protocol=sasl_ssl
sasl.mechanism=PLAIN
ssl.truststore.location=/etc/trust.p12
isolation.level=read_committed
fetch.wait.max.ms=200
message.max.bytes=5000
grup.id=g`)
	if !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	wantError(t, kafka.ConfigMap{"spring.kafka.consumer.group-id": "${GROUP:hunter22}"}, "group-id has a placeholder")
}

func TestASecuritySettingWithNoEffectIsAnError(t *testing.T) {
	const sasl = "security.protocol=sasl_ssl\n"
	for text, want := range map[string]string{
		"sasl.password=hunter22": "sasl.password: no effect unless security.protocol is sasl_ssl",
		"security.protocol=ssl\nsasl.jaas.config=" + plainModule + `password="hunter22";`: "sasl.jaas.config: no effect unless security.protocol",
		"security.protocol=sasl_plaintext\nssl.ca.location=ca.pem":                        "ssl.ca.location: no effect unless security.protocol is ssl",
		"ssl.truststore.location=gone.jks":                                                "ssl.truststore.location: no effect unless security.protocol",
		"ssl.protocol=TLSv1.3":                                                            "ssl.protocol: no effect unless security.protocol",
		sasl + "ssl.truststore.password=hunter22":                                         "unless ssl.truststore.location is set",
		sasl + "ssl.keystore.password=hunter22":                                           "unless ssl.keystore.location is set",
		sasl + "ssl.key.password=hunter22":                                                "unless ssl.key.location or",
		sasl + "sasl.mechanism=OAUTHBEARER\nsasl.password=hunter22":                       "unless sasl.mechanism is PLAIN",
		sasl + "sasl.mechanism=PLAIN\nsasl.kerberos.keytab=k":                             "unless sasl.mechanism is GSSAPI",
		sasl + "sasl.mechanism=PLAIN\nsasl.oauthbearer.method=oidc":                       "unless sasl.mechanism is OAUTHBEARER",
		sasl + "sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.client.secret=hunter22":      "unless sasl.oauthbearer.method is oidc",
	} {
		wantError(t, As[kafka.ConfigMap](parse(text)), want)
	}
	if errs := translate("sasl.username=\nssl.endpoint.identification.algorithm=\nenable.ssl.certificate.verification=0").Errors(); errs != nil {
		t.Errorf("what asks for nothing gave %v", errs)
	}
}

func TestPropertiesThatRunTogetherAreAnError(t *testing.T) {
	for key, value := range map[string]string{
		"client.id":         "x security.protocol=sasl_ssl sasl.password=hunter22",
		"group.id":          "g;security.protocol=SSL",
		"sasl.mechanism":    "PLAIN,sasl.username=u,sasl.password=hunter22",
		"security.protocol": "sasl_ssl, sasl.password = hunter22",
		"sasl.username":     "u\nsasl.password=hunter22",
	} {
		m := kafka.ConfigMap{key: value}
		wantError(t, m, key+" has other properties in its value")
		if said := errors.Join(Translate(m).Errors()...); said != nil && strings.Contains(said.Error(), "HUNTER22") {
			t.Errorf("%s: the error is %v", key, said)
		}
		if Flatten(m).Printable(key) || Settings(m)[key] != "" {
			t.Errorf("the value of %s can be printed", key)
		}
	}
	if errs := translate("security.protocol=sasl_ssl\nsasl.mechanism=PLAIN\nsasl.password=a,ssl.b=c\nclient.id=a=b,c.d=e").Errors(); errs != nil {
		t.Errorf("a password and a name gave %v", errs)
	}
}

func TestAnEmptySecuritySettingIsUnset(t *testing.T) {
	got := translate("sasl.mechanism=\nsasl.oauthbearer.method=\nenable.ssl.certificate.verification=\nssl.key.location=\nssl.keystore.password=")
	if want := parse("ssl.keystore.password="); got.Errors() != nil || !maps.Equal(got.Properties, want) {
		t.Errorf("got %q and %v, want %q", got.Properties, got.Errors(), want)
	}
}

func TestASpringFileOfSeveralProfilesIsAnError(t *testing.T) {
	for _, key := range []string{"spring.config.activate.on-profile", "spring.config.activate.on-cloud-platform"} {
		wantError(t, kafka.ConfigMap{key: "prod"}, key+" makes a part of the file conditional")
	}
}

func TestSpringsSkippedSecuritySettingsNeverMeanPlainText(t *testing.T) {
	const binder = "spring.cloud.stream.kafka.binder."
	for text, want := range map[string]string{
		binder + "configuration.security.protocol=SSL":                         "security.protocol is the same",
		"spring.kafka.streams.security.protocol=SASL_SSL":                      "security.protocol is the same",
		"security.protocol=ssl\nspring.kafka.admin.security.protocol=SASL_SSL": "security.protocol is the same",
		binder + "configuration.sasl.jaas.config=hunter22":                     "security.protocol is sasl_ssl",
		"spring.kafka.jaas.options.password=hunter22":                          "security.protocol is sasl_ssl",
		binder + "configuration.ssl.truststore.location=t.p12":                 "security.protocol is ssl",
	} {
		wantError(t, As[kafka.ConfigMap](parse(text)), want)
	}
	for _, text := range []string{
		"spring.kafka.security.protocol=ssl\nspring.kafka.admin.security.protocol=SSL\nspring.kafka.admin.ssl.protocol=TLS",
		binder + "configuration.security.protocol=PLAINTEXT\n" + binder + "configuration.schema.registry.ssl.truststore.location=t.p12",
		"spring.kafka.jaas.enabled=false\nserver.ssl.key-store=k.p12\nspring.rabbitmq.ssl.enabled=true",
	} {
		if errs := translate(text).Errors(); errs != nil {
			t.Errorf("%s\ngave %v", text, errs)
		}
	}
}
