package client

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/broker/dialect"
)

const (
	maxFailures = 64
	// A certificate that librdkafka rejects is looked at no more often than this.
	inspectionInterval = 10 * time.Second
)

var brokerAddress = regexp.MustCompile(`(?:[\w.-]+|\[[\w:.%]+\]):\d+`)

// A symptom is a way in which librdkafka words a failed connection, and what it means.
type symptom struct {
	text    *regexp.Regexp
	code    kafka.ErrorCode
	meaning string
	applies func(dialect.Properties) bool // optional
}

func withoutTLS(p dialect.Properties) bool  { return !p.UsesTLS() }
func withoutSASL(p dialect.Properties) bool { return !p.UsesSASL() }
func withToken(p dialect.Properties) bool   { return p["sasl.mechanism"] == "OAUTHBEARER" }

func withoutClientKey(p dialect.Properties) bool {
	return cmp.Or(p["ssl.key.location"], p["ssl.key.pem"], p["ssl.keystore.location"]) == ""
}

var (
	quoted               = regexp.MustCompile(`^(".*"|'.*')$`)
	unverified           = regexp.MustCompile(`certificate verify failed|Failed to verify broker certificate`)
	refusedCertificate   = regexp.MustCompile(`alert (bad certificate|certificate \w+|unknown ca|unsupported certificate)`)
	hungUpAtOnce         = regexp.MustCompile(`(Disconnected|Send failed|Receive failed).* in state APIVERSION_QUERY`)
	authenticationFailed = regexp.MustCompile(`SASL .*authentication (error|failure)`)
)

// symptoms are in order of certainty. The last four can also come of a broker that is just starting or stopping.
var symptoms = []symptom{
	{regexp.MustCompile(`Failed to acquire SASL OAUTHBEARER token`), kafka.ErrAuthentication, "no OAUTHBEARER token could be had", nil},
	{regexp.MustCompile(`Unsupported SASL mechanism`), kafka.ErrAuthentication, "the broker does not offer this sasl.mechanism", nil},
	{regexp.MustCompile(`mechanism handshake failed.*not valid in current SASL state`), kafka.ErrAuthentication, "the broker does not use SASL on this port; check security.protocol", nil},
	{authenticationFailed, kafka.ErrAuthentication, "the broker refused the OAUTHBEARER token", withToken},
	{authenticationFailed, kafka.ErrAuthentication, "the broker refused the user name or password; the quotes around sasl.password count as part of it", func(p dialect.Properties) bool { return quoted.MatchString(p["sasl.password"]) }},
	{authenticationFailed, kafka.ErrAuthentication, "the broker refused the user name or password", nil},
	{unverified, kafka.ErrSsl, "the broker's certificate could not be verified", nil},
	{refusedCertificate, kafka.ErrSsl, "the broker wants a client certificate; set ssl.certificate.location and ssl.key.location", withoutClientKey},
	{refusedCertificate, kafka.ErrSsl, "the broker refused the client certificate: it has expired, or is not from an authority that the broker trusts", nil},
	{regexp.MustCompile(`Invalid response size 3525\d{5}\b`), kafka.ErrSsl, "the broker uses TLS on this port; set security.protocol to ssl or sasl_ssl", withoutTLS},
	{regexp.MustCompile(`SSL handshake failed.*(PLAINTEXT broker listener|wrong version number|unexpected eof)`), kafka.ErrSsl, "the broker ended the TLS handshake, so it may not use TLS on this port; check security.protocol", nil},
	{hungUpAtOnce, kafka.ErrTransport, "the broker hung up at once, so it may use TLS on this port; check security.protocol", withoutTLS},
	{hungUpAtOnce, kafka.ErrTransport, "the broker hung up after the TLS handshake, so it may want a client certificate that it trusts", nil},
	{regexp.MustCompile(`Disconnected.*after \d{1,3}ms in state UP\b`), kafka.ErrTransport, "the broker hung up at the first request, so it may want SASL; check security.protocol", withoutSASL},
}

// failures keeps each broker's last failure since the cluster last answered. A request to a cluster that cannot be
// reached merely times out; the reasons come by themselves, some as events and some only in the log.
type failures struct {
	mu        sync.Mutex
	byBroker  map[string]kafka.Error // by host:port, or under "" for one that names no broker
	inspected inspection
}

// An inspection is what was found wrong with a broker's certificate.
type inspection struct {
	broker, finding string
	at              time.Time
}

func (f *failures) note(failure kafka.Error) {
	broker := brokerAddress.FindString(failure.Error())
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byBroker == nil || len(f.byBroker) >= maxFailures {
		f.byBroker = map[string]kafka.Error{}
	}
	f.byBroker[broker] = failure
}

func (f *failures) forget() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.byBroker = nil
}

// cause returns the most telling failure, with its meaning put first, or nil if there is none.
func (f *failures) cause(ctx context.Context, props dialect.Properties) error {
	f.mu.Lock()
	noted, inspected := maps.Clone(f.byBroker), f.inspected
	f.mu.Unlock()
	brokers := slices.Sorted(maps.Keys(noted))
	for _, s := range symptoms {
		for _, broker := range brokers {
			said := noted[broker].Error()
			if !s.text.MatchString(said) || s.applies != nil && !s.applies(props) {
				continue
			}
			if s.text == unverified {
				if inspected.broker != broker || time.Since(inspected.at) > inspectionInterval {
					inspected = inspection{broker, inspectCertificate(ctx, broker, props), time.Now()}
					f.mu.Lock()
					f.inspected = inspected
					f.mu.Unlock()
				}
				if inspected.finding != "" { // librdkafka's own words would only mislead: they blame the authority every time
					return kafka.NewError(s.code, inspected.finding, false)
				}
			}
			return kafka.NewError(s.code, s.meaning+": "+said, false)
		}
	}
	if len(brokers) == 0 {
		return nil
	}
	return noted[brokers[len(brokers)-1]]
}
