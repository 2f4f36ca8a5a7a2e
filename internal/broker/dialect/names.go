package dialect

import (
	"maps"
	"slices"
	"strings"

	"github.com/dualkafka/dualkafka/internal/base/spelling"
)

// These are the names of librdkafka's properties, by the kind of their values. They serve to bring a value to one form,
// and for suggestions and printing; which properties are valid is for librdkafka to say.
var (
	integers = strings.Fields(`
		acks api.version.fallback.ms api.version.request.timeout.ms auto.commit.interval.ms batch.num.messages
		batch.size broker.address.ttl compression.level connections.max.idle.ms consume.callback.max.messages
		coordinator.query.interval.ms delivery.timeout.ms enabled_events fetch.error.backoff.ms fetch.max.bytes
		fetch.message.max.bytes fetch.min.bytes fetch.queue.backoff.ms fetch.wait.max.ms heartbeat.interval.ms
		internal.termination.signal log_level max.in.flight max.in.flight.requests.per.connection
		max.partition.fetch.bytes max.poll.interval.ms message.copy.max.bytes message.max.bytes message.send.max.retries
		message.timeout.ms metadata.max.age.ms metadata.recovery.rebootstrap.trigger.ms offset.store.sync.interval.ms
		queue.buffering.backpressure.threshold queue.buffering.max.kbytes queue.buffering.max.messages
		queued.max.messages.kbytes queued.min.messages receive.message.max.bytes reconnect.backoff.jitter.ms
		reconnect.backoff.max.ms reconnect.backoff.ms request.required.acks request.timeout.ms retries
		retry.backoff.max.ms retry.backoff.ms sasl.kerberos.min.time.before.relogin
		sasl.oauthbearer.assertion.claim.exp.seconds sasl.oauthbearer.assertion.claim.nbf.seconds session.timeout.ms
		socket.blocking.max.ms socket.connection.setup.timeout.ms socket.max.fails socket.receive.buffer.bytes
		socket.send.buffer.bytes socket.timeout.ms statistics.interval.ms sticky.partitioning.linger.ms
		topic.metadata.propagation.max.ms topic.metadata.refresh.fast.cnt topic.metadata.refresh.fast.interval.ms
		topic.metadata.refresh.interval.ms transaction.timeout.ms
	`)
	fractions = []string{"linger.ms", "queue.buffering.max.ms"}
	booleans  = strings.Fields(`
		allow.auto.create.topics api.version.request auto.commit.enable check.crcs delivery.report.only.error
		enable.auto.commit enable.auto.offset.store enable.gapless.guarantee enable.idempotence enable.metrics.push
		enable.partition.eof enable.random.seed enable.sasl.oauthbearer.unsecure.jwt enable.ssl.certificate.verification
		log.connection.close log.queue log.thread.name produce.offset.report
		sasl.oauthbearer.assertion.claim.jti.include socket.keepalive.enable socket.nagle.disable
		topic.metadata.refresh.sparse
	`)
	choices = strings.Fields(`
		auto.offset.reset broker.address.family client.dns.lookup compression.codec compression.type group.protocol
		isolation.level metadata.recovery.strategy offset.store.method queuing.strategy
		sasl.oauthbearer.assertion.algorithm sasl.oauthbearer.grant.type sasl.oauthbearer.metadata.authentication.type
		sasl.oauthbearer.method security.protocol ssl.endpoint.identification.algorithm
	`)
	texts = strings.Fields(`
		bootstrap.servers client.id client.rack debug group.id group.instance.id group.protocol.type
		group.remote.assignor https.ca.location https.ca.pem metadata.broker.list partition.assignment.strategy
		partitioner sasl.kerberos.keytab sasl.kerberos.kinit.cmd sasl.kerberos.principal sasl.kerberos.service.name
		sasl.mechanism sasl.mechanisms sasl.oauthbearer.assertion.claim.aud sasl.oauthbearer.assertion.claim.iss
		sasl.oauthbearer.assertion.claim.sub sasl.oauthbearer.assertion.file
		sasl.oauthbearer.assertion.jwt.template.file sasl.oauthbearer.assertion.private.key.file
		sasl.oauthbearer.assertion.private.key.passphrase sasl.oauthbearer.assertion.private.key.pem
		sasl.oauthbearer.client.credentials.client.id sasl.oauthbearer.client.credentials.client.secret
		sasl.oauthbearer.client.id sasl.oauthbearer.client.secret sasl.oauthbearer.config sasl.oauthbearer.extensions
		sasl.oauthbearer.scope sasl.oauthbearer.sub.claim.name sasl.oauthbearer.token.endpoint.url sasl.password
		sasl.username ssl.ca.location ssl.ca.pem ssl.certificate.location ssl.certificate.pem ssl.cipher.suites
		ssl.crl.location ssl.curves.list ssl.engine.id ssl.key.location ssl.key.password ssl.key.pem
		ssl.keystore.location ssl.keystore.password ssl.providers ssl.sigalgs.list topic.blacklist transactional.id
	`)

	native = slices.Sorted(slices.Values(slices.Concat(integers, fractions, booleans, choices, texts)))
)

// Suggest returns the key that an unknown one was probably meant to be, or "".
func Suggest(key string) (nearest string) {
	key = strings.NewReplacer("_", ".", "-", ".").Replace(strings.ToLower(key))
	known := slices.Concat(native, slices.Sorted(maps.Keys(javaAliases)), slices.Sorted(maps.Keys(counterparts)), slices.Sorted(maps.Keys(missed)), storeKeys, idle)
	known = slices.DeleteFunc(known, func(name string) bool { return strings.Contains(name, "*") })
	nearest = spelling.Nearest(key, known)
	if nearest != "" {
		return nearest
	}
	if slices.Contains(native, "sasl."+key) {
		return "sasl." + key
	}
	// A framework's prefix was left on, as in kafka.bootstrap.servers.
	for _, name := range known {
		if strings.HasSuffix(key, "."+name) && len(name) > len(nearest) {
			nearest = name
		}
	}
	return nearest
}
