package kafkatest

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
)

// A Listener is one of the ways into a cluster with [Options.Secure].
type Listener string

// The listeners. All speak TLS, with a certificate from the cluster's own authority.
const (
	// TLS asks nothing of the client.
	TLS Listener = "TLS"
	// MutualTLS wants a certificate from the cluster's authority. The principal is its common name.
	MutualTLS Listener = "MUTUAL"
	// Plain takes SuperUser and the cluster's password.
	Plain Listener = "PLAIN"
	// Scram takes the users of [Cluster.AddScramUser], by SHA-256 or SHA-512.
	Scram Listener = "SCRAM"
	// OAuth takes an [UnsignedToken], and ends a session when its token expires.
	OAuth Listener = "OAUTH"
	// Expired has a certificate that ran out yesterday.
	Expired Listener = "EXPIRED"
	// Misnamed has a certificate for MisnamedHost.
	Misnamed Listener = "MISNAMED"
)

const (
	// SuperUser needs no ACL. Nor do anonymous clients; everyone else is refused whatever was not granted.
	SuperUser = "admin"
	// MisnamedHost is a name that no host has.
	MisnamedHost = "other.invalid"

	firstSecurePort = 9100
)

// Security is what a secured cluster's clients need. No two clusters share any of it.
type Security struct {
	Authority Identity
	// CAFile holds the authority's certificate.
	CAFile string
	// Password is every user's.
	Password string

	containerPorts map[Listener]string
}

// secure adds the listeners to a service, and keeps their files in dir.
func secure(s service, dir string) (*Security, error) {
	security := &Security{
		Authority: NewAuthority(s.name + " CA"), CAFile: filepath.Join(dir, "ca.pem"), Password: rand.Text(),
		containerPorts: map[Listener]string{},
	}
	if err := os.WriteFile(security.CAFile, []byte(security.Authority.CertificatePEM()), 0o600); err != nil {
		return nil, err
	}
	maps.Copy(s.environment, authorizerSettings)
	maps.Copy(s.environment, map[string]string{
		"KAFKA_ALLOW_EVERYONE_IF_NO_ACL_FOUND": "false",
		"KAFKA_SUPER_USERS":                    "User:ANONYMOUS;User:" + SuperUser,
		"KAFKA_NUM_NETWORK_THREADS":            "1",
		"KAFKA_SSL_KEYSTORE_TYPE":              "PEM",
		"KAFKA_SSL_TRUSTSTORE_TYPE":            "PEM",
		"KAFKA_SSL_TRUSTSTORE_LOCATION":        security.CAFile,
		"KAFKA_SSL_PRINCIPAL_MAPPING_RULES":    "RULE:^CN=(.*)$/$1/,DEFAULT",
	})

	const modules = "org.apache.kafka.common.security."
	valid := time.Now().Add(24 * time.Hour)
	for i, l := range []struct {
		name           Listener
		protocol, host string
		until          time.Time
		settings       map[string]string
	}{
		{TLS, "SSL", sandbox.Host, valid, nil},
		{Expired, "SSL", sandbox.Host, time.Now().Add(-24 * time.Hour), nil},
		{Misnamed, "SSL", MisnamedHost, valid, nil},
		{MutualTLS, "SSL", sandbox.Host, valid, map[string]string{"SSL_CLIENT_AUTH": "required"}},
		{Plain, "SASL_SSL", sandbox.Host, valid, map[string]string{
			"SASL_ENABLED_MECHANISMS": "PLAIN",
			"PLAIN_SASL_JAAS_CONFIG":  fmt.Sprintf("%splain.PlainLoginModule required user_%s=%q;", modules, SuperUser, security.Password),
		}},
		{Scram, "SASL_SSL", sandbox.Host, valid, map[string]string{
			"SASL_ENABLED_MECHANISMS":            "SCRAM-SHA-256,SCRAM-SHA-512",
			"SCRAM___SHA___256_SASL_JAAS_CONFIG": modules + "scram.ScramLoginModule required;",
			"SCRAM___SHA___512_SASL_JAAS_CONFIG": modules + "scram.ScramLoginModule required;",
		}},
		{OAuth, "SASL_SSL", sandbox.Host, valid, map[string]string{
			"SASL_ENABLED_MECHANISMS":               "OAUTHBEARER",
			"OAUTHBEARER_SASL_JAAS_CONFIG":          modules + `oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";`,
			"OAUTHBEARER_CONNECTIONS_MAX_REAUTH_MS": "3600000",
		}},
	} {
		name, port := string(l.name), strconv.Itoa(firstSecurePort+i)
		identity, keystore := security.Authority.Issue(l.host, l.until), filepath.Join(dir, name+".pem")
		if err := os.WriteFile(keystore, []byte(identity.KeyPEM()+identity.CertificatePEM()), 0o600); err != nil {
			return nil, err
		}
		security.containerPorts[l.name] = port
		s.environment[listeners] += "," + name + "://:" + port
		s.environment[advertisedListeners] += "," + name + "://localhost:" + port
		s.environment["KAFKA_LISTENER_SECURITY_PROTOCOL_MAP"] += "," + name + ":" + l.protocol
		prefix := "KAFKA_LISTENER_NAME_" + name + "_"
		s.environment[prefix+"SSL_KEYSTORE_LOCATION"] = keystore
		for setting, value := range l.settings {
			s.environment[prefix+setting] = value
		}
	}
	return security, nil
}

// Security returns nil without [Options.Secure].
func (c *Cluster) Security() *Security { return c.security }

// AddrOf returns the bootstrap address of a secured listener.
func (c *Cluster) AddrOf(l Listener) string {
	return c.broker.ports[c.security.containerPorts[l]].Addr()
}

// UnsignedToken returns a JWT that the OAuth listener takes for the user.
func UnsignedToken(user string, expires time.Time) string {
	encode := base64.RawURLEncoding.EncodeToString
	claims := fmt.Appendf(nil, `{"sub":%q,"exp":%.3f}`, user, float64(expires.UnixMilli())/1000)
	return encode([]byte(`{"alg":"none"}`)) + "." + encode(claims) + "."
}

// AddScramUser lets a user in by the Scram listener, and waits until the broker knows.
func (c *Cluster) AddScramUser(user string) error {
	err := c.withAdmin(func(admin *kafka.AdminClient) error {
		ctx, cancel := context.WithTimeout(context.Background(), adminTimeout)
		defer cancel()
		mechanisms := []kafka.ScramMechanism{kafka.ScramMechanismSHA256, kafka.ScramMechanismSHA512}
		for _, mechanism := range mechanisms { // A request may name a user only once.
			result, err := admin.AlterUserScramCredentials(ctx, []kafka.UserScramCredentialUpsertion{{
				User: user, Password: []byte(c.security.Password), ScramCredentialInfo: kafka.ScramCredentialInfo{Mechanism: mechanism, Iterations: 4096},
			}}, nil)
			if err != nil {
				return err
			}
			if refusal := result.Errors[user]; refusal.Code() != kafka.ErrNoError {
				return refusal
			}
		}
		return await(adminTimeout, func() (bool, error) {
			result, err := admin.DescribeUserScramCredentials(ctx, []string{user})
			if has := len(result.Descriptions[user].ScramCredentialInfos); err == nil && has < len(mechanisms) {
				return false, fmt.Errorf("it has %d credentials", has)
			}
			return true, err
		})
	})
	if err != nil {
		return fmt.Errorf("add user %q to %s: %w", user, c.name, err)
	}
	return nil
}
