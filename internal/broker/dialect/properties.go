package dialect

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Properties are flat, as text, and under one name and in one form each.
type Properties map[string]string

// counterparts lists, for a key of Java's, the keys of librdkafka's that say the same. Where both are given, as in a
// file that serves both, librdkafka's count.
var counterparts = map[string][]string{
	jaasConfig:          {"sasl.username", "sasl.password", "sasl.oauthbearer.client.id", "sasl.oauthbearer.client.secret"},
	truststoreLocation:  {"ssl.ca.location", "ssl.ca.pem"},
	truststoreInline:    {"ssl.ca.location", "ssl.ca.pem"},
	keystoreLocation:    {"ssl.key.location", "ssl.key.pem", "ssl.certificate.location", "ssl.certificate.pem"},
	keystoreInlineKey:   {"ssl.key.location", "ssl.key.pem"},
	keystoreInlineChain: {"ssl.certificate.location", "ssl.certificate.pem"},
	"partitioner.class": {"partitioner"},
}

// Overlay sets the properties of a later source, which win in either dialect.
func (p Properties) Overlay(later Properties) {
	for key := range later {
		for _, counterpart := range counterparts[key] {
			delete(p, counterpart)
		}
	}
	maps.Copy(p, later)
}

// Keys returns the keys, sorted.
func (p Properties) Keys() []string { return slices.Sorted(maps.Keys(p)) }

// UsesSASL reports whether security.protocol is one of the two that do.
func (p Properties) UsesSASL() bool { return strings.HasPrefix(p.Protocol(), "sasl_") }

// UsesTLS reports whether security.protocol is one of the two that do.
func (p Properties) UsesTLS() bool { return strings.HasSuffix(p.Protocol(), "ssl") }

// Protocol returns security.protocol or its default.
func (p Properties) Protocol() string { return cmp.Or(p["security.protocol"], "plaintext") }

// NeedsToken reports whether the mechanism is OAUTHBEARER, and librdkafka has no way of its own to get a token.
func (p Properties) NeedsToken() bool {
	return p.UsesSASL() && p.usesOAuth() && !p.usesOIDC() && p["enable.sasl.oauthbearer.unsecure.jwt"] != "true"
}

func (p Properties) usesOAuth() bool { return p["sasl.mechanism"] == "OAUTHBEARER" }
func (p Properties) usesOIDC() bool  { return p["sasl.oauthbearer.method"] == "oidc" }

// hasAny reports whether one of the keys has a value.
func (p Properties) hasAny(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return p[key] != "" })
}

func (p Properties) take(key string) string {
	defer delete(p, key)
	return p[key]
}

func (p Properties) setDefault(key, value string) {
	if p[key] == "" && value != "" {
		p[key] = value
	}
}

// overruled reports whether one of the counterparts of a key of Java's is set.
func (p Properties) overruled(key string) bool { return p.hasAny(counterparts[key]...) }

// As returns a copy of p in the type of the binding's ConfigMap.
func As[M ~map[string]V, V any](p Properties) M {
	m := make(M, len(p))
	for key, value := range p {
		m[key] = any(value).(V)
	}
	return m
}
