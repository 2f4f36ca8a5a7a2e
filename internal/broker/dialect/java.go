package dialect

import (
	"path"
	"slices"
)

// idle has the patterns of the keys that only Java clients know, and that change nothing of what is written or read.
var idle = []string{
	// Records are bytes here.
	"key.serializer", "key.serializer.*", "value.serializer", "value.serializer.*", "serializer.encoding",
	"key.deserializer", "key.deserializer.*", "value.deserializer", "value.deserializer.*", "deserializer.encoding",

	// The serializers of Confluent's Schema Registry and of Apicurio's.
	"schema.registry.*", "basic.auth.*", "bearer.auth.*", "request.header.*", "proxy.host", "proxy.port",
	"http.connect.timeout.ms", "http.read.timeout.ms", "max.retries", "retries.wait.ms", "retries.max.wait.ms",
	"*.subject.name.strategy", "context.name.strategy", "*.schema.id.serializer", "*.schema.id.deserializer",
	"auto.register.schemas", "normalize.schemas", "max.schemas.per.subject", "propagate.schema.tags", "schema.format",
	"schema.reflection", "use.schema.id", "use.schema.guid", "use.latest.version", "use.latest.with.metadata",
	"id.compatibility.strict", "latest.compatibility.strict", "latest.cache.*", "rule.executors", "rule.executors.*",
	"rule.actions", "rule.actions.*", "rule.service.loader.enable", "avro.*", "specific.avro.*", "specific.protobuf.*",
	"derive.type", "skip.known.types", "reference.lookup.only", "json.*", "type.property", "apicurio.*",

	// The rest of a Spring application's file.
	"spring.*", "server.*", "logging.*", "management.*",

	"metric.reporters", "metrics.*", "auto.include.jmx.reporter", "config.providers", "config.providers.*",
	"bootstrap.controllers", "default.api.timeout.ms", "metadata.max.idle.ms", "socket.connection.setup.timeout.max.ms", "exclude.internal.topics",
	"partitioner.adaptive.partitioning.enable", "partitioner.availability.timeout.ms", "compression.*.level",
	"transaction.two.phase.commit.enable", "share.acquire.mode", "internal.leave.group.on.close",
	"internal.throw.on.fetch.stable.offset.unsupported",

	"security.providers", "ssl.provider", "ssl.keymanager.algorithm", "ssl.trustmanager.algorithm", "ssl.secure.random.implementation",
	"sasl.kerberos.ticket.renew.*", "sasl.login.refresh.*", "sasl.login.retry.*", "sasl.login.*.timeout.ms",
	"sasl.oauthbearer.clock.skew.seconds", "sasl.oauthbearer.expected.*", "sasl.oauthbearer.jwks.*",
	"sasl.oauthbearer.scope.claim.name", "sasl.oauthbearer.header.urlencode", "sasl.oauthbearer.jwt.validator.class",
}

// missed has the keys that are skipped too, but that someone may have counted on.
var missed = map[string]string{
	"max.poll.records":                     "its counterpart is merge.Options.MaxBatch",
	"buffer.memory":                        "its counterpart is MaxMemory",
	"max.block.ms":                         "how long a full writer waits is up to its strategy and the caller's context",
	"interceptor.classes":                  "Java's interceptors cannot run here",
	"ssl.protocol":                         tlsVersions,
	"ssl.enabled.protocols":                tlsVersions,
	"sasl.login.class":                     loginClasses,
	"sasl.login.callback.handler.class":    loginClasses,
	"sasl.client.callback.handler.class":   loginClasses,
	"sasl.oauthbearer.jwt.retriever.class": loginClasses,
}

const (
	tlsVersions  = "librdkafka uses the newest version of TLS that the broker offers"
	loginClasses = "Java's classes cannot run here, so the credentials are those that the other properties or the token source give"
)

func (t *Translation) javaOnly() {
	p := t.Properties
	if p.take("ssl.engine.factory.class") != "" {
		t.wrong.Addf("ssl.engine.factory.class names Java code, which cannot run here; remove it, and give ssl.ca.location, ssl.certificate.location and ssl.key.location")
	}
	for _, key := range p.Keys() {
		if why, ok := missed[key]; ok {
			t.notef("skipped %s: %s", key, why)
			delete(p, key)
		} else if matches(key, idle) {
			t.skipped = append(t.skipped, key)
			delete(p, key)
		}
	}
}

// matches reports whether a key fits one of the patterns, in which * stands for any text.
func matches(key string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { found, _ := path.Match(pattern, key); return found })
}
