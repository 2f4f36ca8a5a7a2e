package dialect

import (
	"slices"
	"strings"
)

// A condition is what some security settings need to have any effect. librdkafka ignores them otherwise, and so a
// password without security.protocol would send records in plain text, with no login.
type condition struct {
	patterns []string
	met      func(Properties) bool
	needed   string
}

var ofTransport = []condition{
	{[]string{"sasl.*", "enable.sasl.*", "spring.*kafka.*.sasl.*", "spring.*kafka.*jaas.options.*"}, Properties.UsesSASL, "security.protocol is sasl_ssl or sasl_plaintext"},
	{[]string{"ssl.*", "enable.ssl.*", "spring.*kafka.*.configuration.ssl.*"}, Properties.UsesTLS, "security.protocol is ssl or sasl_ssl"},
	{[]string{truststorePassword}, having(truststoreLocation, truststoreInline), truststoreLocation + " is set"},
	{[]string{"ssl.keystore.password"}, having(keystoreLocation, keystoreInlineKey), keystoreLocation + " is set"},
	{[]string{"ssl.key.password"}, having(keystoreLocation, keystoreInlineKey, "ssl.key.location", "ssl.key.pem"), "ssl.key.location or " + keystoreLocation + " is set"},
}

// ofLogin is for properties that are translated already.
var ofLogin = []condition{
	{[]string{"sasl.username", "sasl.password"}, byMechanism("", "PLAIN", "SCRAM-*"), "sasl.mechanism is PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512"},
	{[]string{"sasl.kerberos.keytab", "sasl.kerberos.principal"}, byMechanism("", "GSSAPI"), "sasl.mechanism is GSSAPI"},
	{[]string{"sasl.oauthbearer.*", "enable.sasl.oauthbearer.*"}, Properties.usesOAuth, "sasl.mechanism is OAUTHBEARER"},
	{[]string{
		"sasl.oauthbearer.client.*", "sasl.oauthbearer.token.endpoint.url", "sasl.oauthbearer.scope", "sasl.oauthbearer.extensions",
		"sasl.oauthbearer.assertion.*", "sasl.oauthbearer.metadata.*",
	}, Properties.usesOIDC, "sasl.oauthbearer.method is oidc"},
}

// askingNothing has the settings that switch something off, which is as good where it was never on.
var askingNothing = Properties{
	"ssl.endpoint.identification.algorithm":         "none",
	"enable.ssl.certificate.verification":           "false",
	"enable.sasl.oauthbearer.unsecure.jwt":          "false",
	"sasl.oauthbearer.method":                       "default",
	"sasl.oauthbearer.metadata.authentication.type": "none",
}

func having(keys ...string) func(Properties) bool {
	return func(p Properties) bool { return p.hasAny(keys...) }
}

func byMechanism(patterns ...string) func(Properties) bool {
	return func(p Properties) bool { return matches(p["sasl.mechanism"], patterns) }
}

// mechanism refuses one that librdkafka lacks, and the credentials of any other than the one that is chosen.
func (t *Translation) mechanism() {
	switch name := t.Properties["sasl.mechanism"]; name {
	case iamMechanism:
		t.wrong.Addf("%s is Java code, which cannot run here; remove %s and the callback handler, set sasl.mechanism=OAUTHBEARER, and have cluster.Config.Token give the tokens of AWS's MSK IAM signer", name, jaasConfig)
	case "", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "GSSAPI":
		if t.Properties.UsesSASL() {
			t.requireEffect(ofLogin)
		}
	default:
		t.wrong.Addf("sasl.mechanism is %q; give PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER", name)
	}
}

// requireEffect names each key once, under the first condition that it does not meet.
func (t *Translation) requireEffect(conditions []condition) {
	p := t.Properties
	var named []string
	for _, c := range conditions {
		if c.met(p) {
			continue
		}
		unused := slices.DeleteFunc(p.Keys(), func(key string) bool {
			return !matches(key, c.patterns) || p[key] == "" || p[key] == askingNothing[key] || slices.Contains(named, key)
		})
		if len(unused) > 0 {
			t.wrong.Addf("%s: no effect unless %s; set that, or remove what is not meant", strings.Join(unused, ", "), c.needed)
			named = append(named, unused...)
		}
	}
}
