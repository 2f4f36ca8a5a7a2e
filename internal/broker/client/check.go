package client

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/broker/dialect"
)

// Check returns all that is wrong with a cluster's configuration. It reaches no broker.
func Check(name cluster.Name, cfg cluster.Config, role Role) error {
	var wrong problems.List
	report := func(format string, args ...any) {
		wrong.Addf("cluster %s: %w", name, fmt.Errorf(format, args...))
	}
	translation := dialect.Translate(cfg.Properties)
	props := translation.Properties
	if err := checkServers(props); err != nil {
		report("%w", err)
	}
	for _, err := range translation.Errors() {
		report("%w", err)
	}
	if err := checkLogin(props, cfg.Token != nil); err != nil && len(translation.Errors()) == 0 {
		report("%w", err)
	}
	for _, key := range props.Keys() {
		value := props[key]
		r, ruled := role[key]
		switch {
		case strings.HasPrefix(key, "go."):
			report("%s cannot be set: the binding's own settings are managed by dualkafka", key)
		case ruled && !slices.Contains(r.allowed, value):
			report("%s=%s is refused: %s", key, value, r.why)
		case key == "max.in.flight" && role["enable.idempotence"].allowed != nil && IntProperty(cfg, key, 0) > 5:
			report("%s=%s is refused: an idempotent producer allows at most 5", key, value)
		case producersOnly(key):
		default:
			if err := tryProperty(key, value); err != nil {
				report("%w", err)
			}
		}
	}
	if wrong.Err() == nil { // else it would only repeat what is wrong
		if err := checkTLS(props); err != nil {
			report("%w", err)
		}
	}
	return wrong.Err()
}

// tryProperty asks librdkafka about one property; a whole configuration would yield only its first error. The
// binding can only ask by creating a client, so it is given a contradiction that ends the attempt just after the
// property is parsed, before any thread or socket exists.
func tryProperty(key string, value kafka.ConfigValue) error {
	p, err := kafka.NewProducer(&kafka.ConfigMap{key: value, "enable.idempotence": true, "retries": 0, "log_level": 0})
	if err == nil {
		p.Close()
		return nil
	}
	switch said := err.Error(); {
	case strings.HasPrefix(said, "`"): // about a combination: ours, or one that needs other properties too
		return nil
	case !strings.HasPrefix(said, "No such configuration property"):
		return fmt.Errorf("%s: %s", key, strings.TrimSpace(said))
	}
	if meant := dialect.Suggest(key); meant != "" {
		return fmt.Errorf("%s is not a client property; did you mean %s?", key, meant)
	}
	return fmt.Errorf("%s is not a client property of librdkafka or of Java", key)
}

var serverAddress = regexp.MustCompile(`^(?:(\w+)://)?((?:[\w.-]*[a-z.][\w.-]*|\[[\w:.%]+\])(?::(\d+))?)$`)

// checkServers refuses what librdkafka would look up as a host's name, or drop with no more than a line in its log.
func checkServers(props dialect.Properties) error {
	servers := splitServers(props["bootstrap.servers"])
	if len(servers) == 0 {
		return errors.New("bootstrap.servers is not set")
	}
	for i, server := range servers {
		switch parts := serverAddress.FindStringSubmatch(server); {
		case parts == nil: // not quoted: it may be a URL with a password
			return fmt.Errorf("bootstrap.servers: number %d is not host:port; separate them with commas, and leave out quotes and comments", i+1)
		case parts[3] != "" && !isPort(parts[3]):
			return fmt.Errorf("bootstrap.servers: the port of number %d is not from 1 to 65535", i+1)
		case parts[1] != "" && parts[1] != props.Protocol():
			return fmt.Errorf("bootstrap.servers has %s, but security.protocol is %s; write it as %s, or set security.protocol to match", server, props.Protocol(), parts[2])
		}
	}
	return nil
}

// isPort is needed because librdkafka takes a port modulo 65536.
func isPort(digits string) bool {
	port, err := strconv.ParseUint(digits, 10, 16)
	return err == nil && port > 0
}

func checkLogin(props dialect.Properties, hasToken bool) error {
	switch mechanism := props["sasl.mechanism"]; {
	case hasToken && !props.NeedsToken():
		return errors.New("cluster.Config.Token has no effect: it needs security.protocol=sasl_ssl, sasl.mechanism=OAUTHBEARER and no other source of tokens")
	case !props.UsesSASL():
	case mechanism == "" && props["sasl.kerberos.principal"]+props["sasl.kerberos.keytab"]+props["sasl.kerberos.service.name"] == "":
		return errors.New("sasl.mechanism is not set: give PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER")
	case props.NeedsToken() && !hasToken:
		return errors.New("sasl.mechanism is OAUTHBEARER, but there is no source of tokens: give cluster.Config.Token, or sasl.oauthbearer.method=oidc")
	case mechanism == "PLAIN" || strings.HasPrefix(mechanism, "SCRAM-"):
		if props["sasl.username"] == "" || props["sasl.password"] == "" {
			return fmt.Errorf("sasl.mechanism is %s, which needs sasl.username and sasl.password, or sasl.jaas.config", mechanism)
		}
	}
	return nil
}

// CheckPair checks a and, unless it is zero, b; and that they have no bootstrap server in common.
func CheckPair(a, b cluster.Config, role Role) error {
	var wrong problems.List
	for name, cfg := range Clusters(a, b) {
		wrong.Add(Check(cluster.Name(name), cfg, role))
	}
	for _, server := range Servers(a) {
		if slices.Contains(Servers(b), server) {
			wrong.Addf("%w: both list the server %s", cluster.ErrSame, server)
			break
		}
	}
	return wrong.Err()
}

// SameID returns the error for two clusters that have turned out to be one.
func SameID(id string) error { return fmt.Errorf("%w: both have the id %s", cluster.ErrSame, id) }
