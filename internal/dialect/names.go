package dialect

import (
	"maps"
	"slices"
	"strings"

	"github.com/dualkafka/dualkafka/internal/spelling"
)

// native has the names of librdkafka's properties. It serves suggestions and printing; which properties are valid is
// for librdkafka to say.
var native = strings.Fields(`
	acks allow.auto.create.topics api.version.request.timeout.ms auto.commit.interval.ms auto.offset.reset
	batch.num.messages batch.size bootstrap.servers broker.address.family broker.address.ttl check.crcs
	client.dns.lookup client.id client.rack compression.codec compression.level compression.type connections.max.idle.ms
	consume.callback.max.messages coordinator.query.interval.ms debug delivery.report.only.error delivery.timeout.ms
	enable.auto.commit enable.auto.offset.store enable.gapless.guarantee enable.idempotence enable.metrics.push
	enable.partition.eof enable.random.seed enable.sasl.oauthbearer.unsecure.jwt enable.ssl.certificate.verification
	fetch.error.backoff.ms fetch.max.bytes fetch.message.max.bytes fetch.min.bytes fetch.queue.backoff.ms
	fetch.wait.max.ms group.id group.instance.id group.protocol group.protocol.type group.remote.assignor
	heartbeat.interval.ms https.ca.location https.ca.pem internal.termination.signal isolation.level linger.ms
	log.connection.close log.queue log.thread.name log_level max.in.flight max.in.flight.requests.per.connection
	max.partition.fetch.bytes max.poll.interval.ms message.copy.max.bytes message.max.bytes message.send.max.retries
	message.timeout.ms metadata.broker.list metadata.max.age.ms metadata.recovery.rebootstrap.trigger.ms
	metadata.recovery.strategy partition.assignment.strategy partitioner queue.buffering.backpressure.threshold
	queue.buffering.max.kbytes queue.buffering.max.messages queue.buffering.max.ms queued.max.messages.kbytes
	queued.min.messages receive.message.max.bytes reconnect.backoff.max.ms reconnect.backoff.ms request.required.acks
	request.timeout.ms retries retry.backoff.max.ms retry.backoff.ms sasl.kerberos.keytab sasl.kerberos.kinit.cmd
	sasl.kerberos.min.time.before.relogin sasl.kerberos.principal sasl.kerberos.service.name sasl.mechanism
	sasl.mechanisms sasl.oauthbearer.assertion.algorithm sasl.oauthbearer.assertion.claim.aud
	sasl.oauthbearer.assertion.claim.exp.seconds sasl.oauthbearer.assertion.claim.iss
	sasl.oauthbearer.assertion.claim.jti.include sasl.oauthbearer.assertion.claim.nbf.seconds
	sasl.oauthbearer.assertion.claim.sub sasl.oauthbearer.assertion.file sasl.oauthbearer.assertion.jwt.template.file
	sasl.oauthbearer.assertion.private.key.file sasl.oauthbearer.assertion.private.key.passphrase
	sasl.oauthbearer.assertion.private.key.pem sasl.oauthbearer.client.credentials.client.id
	sasl.oauthbearer.client.credentials.client.secret sasl.oauthbearer.client.id sasl.oauthbearer.client.secret
	sasl.oauthbearer.config sasl.oauthbearer.extensions sasl.oauthbearer.grant.type
	sasl.oauthbearer.metadata.authentication.type sasl.oauthbearer.method sasl.oauthbearer.scope
	sasl.oauthbearer.sub.claim.name sasl.oauthbearer.token.endpoint.url sasl.password sasl.username security.protocol
	session.timeout.ms socket.connection.setup.timeout.ms socket.keepalive.enable socket.max.fails socket.nagle.disable
	socket.receive.buffer.bytes socket.send.buffer.bytes socket.timeout.ms ssl.ca.location ssl.ca.pem
	ssl.certificate.location ssl.certificate.pem ssl.cipher.suites ssl.crl.location ssl.curves.list
	ssl.endpoint.identification.algorithm ssl.engine.id ssl.key.location ssl.key.password ssl.key.pem
	ssl.keystore.location ssl.keystore.password ssl.providers ssl.sigalgs.list statistics.interval.ms
	sticky.partitioning.linger.ms topic.blacklist topic.metadata.propagation.max.ms
	topic.metadata.refresh.fast.interval.ms topic.metadata.refresh.interval.ms topic.metadata.refresh.sparse
	transaction.timeout.ms transactional.id
`)

// Suggest returns the key that an unknown one was probably meant to be, or "".
func Suggest(key string) (nearest string) {
	key = strings.NewReplacer("_", ".", "-", ".").Replace(strings.ToLower(key))
	known := slices.Concat(native, slices.Sorted(maps.Keys(aliases)), slices.Sorted(maps.Keys(counterparts)), slices.Sorted(maps.Keys(missed)), storeKeys, idle)
	known = slices.DeleteFunc(known, func(name string) bool { return strings.Contains(name, "*") })
	if nearest = spelling.Nearest(key, known); nearest != "" {
		return nearest
	}
	if slices.Contains(native, "sasl."+key) {
		return "sasl." + key
	}
	// A framework's prefix was left on, as in spring.kafka.bootstrap-servers.
	for _, name := range known {
		if strings.HasSuffix(key, "."+name) && len(name) > len(nearest) {
			nearest = name
		}
	}
	return nearest
}
