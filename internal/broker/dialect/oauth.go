package dialect

import "strings"

// oauthOptions maps the options of Kafka's login module, and then those that Strimzi's handler reads, to librdkafka's keys.
var oauthOptions = Properties{
	"clientId":     "sasl.oauthbearer.client.id",
	"clientSecret": "sasl.oauthbearer.client.secret",
	"scope":        "sasl.oauthbearer.scope",

	"oauth.client.id":     "sasl.oauthbearer.client.id",
	"oauth.client.secret": "sasl.oauthbearer.client.secret",
	"oauth.scope":         "sasl.oauthbearer.scope",
	strimziEndpoint:       "sasl.oauthbearer.token.endpoint.url",
}

const strimziEndpoint = "oauth.token.endpoint.uri"

// otherGrants are Strimzi's options that change which token is had, in ways that are not translated.
var otherGrants = []string{
	"oauth.access.token", "oauth.access.token.location", "oauth.refresh.token", "oauth.refresh.token.location",
	"oauth.password.grant.username", "oauth.client.assertion", "oauth.client.assertion.location", "oauth.audience",
}

// oauthModule takes the options that it knows.
func (t *Translation) oauthModule(options Properties) {
	p := t.Properties
	p.setDefault("sasl.mechanism", "OAUTHBEARER")
	t.issuerTrust = options.takeTruststore("")
	if options.hasAny(strimziEndpoint) {
		p.setDefault("sasl.oauthbearer.method", "oidc")
		t.issuerTrust = options.takeTruststore("oauth.")
	}
	for _, option := range oauthOptions.Keys() {
		p.setDefault(oauthOptions[option], options.take(option))
	}
	for _, option := range otherGrants {
		if options.take(option) != "" {
			t.wrong.Addf("%s: librdkafka has nothing like %s; remove the login's options, and have cluster.Config.Token give the tokens", jaasConfig, option)
		}
	}
	var extensions []string
	for _, option := range options.Keys() {
		for _, prefix := range []string{"extension_", "oauth.sasl.extension."} {
			if name, ok := strings.CutPrefix(option, prefix); ok {
				extensions = append(extensions, name+"="+options.take(option))
			}
		}
	}
	p.setDefault("sasl.oauthbearer.extensions", strings.Join(extensions, ","))
}

// oauthHandler takes a login handler that does what librdkafka's OIDC method does.
func (t *Translation) oauthHandler() {
	const key = "sasl.login.callback.handler.class"
	switch p := t.Properties; {
	case matches(p[key], []string{"org.apache.kafka.*.OAuthBearerLoginCallbackHandler"}):
		delete(p, key)
		p.setDefault("sasl.oauthbearer.method", "oidc")
	case p[key] == "io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler" && p.usesOIDC():
		delete(p, key)
	}
}
