package dialect

import (
	"regexp"
	"slices"
)

var (
	secretKey = regexp.MustCompile(`(?i)password|passphrase|secret|key\.pem$|keystore\.key$|(jaas|oauthbearer)\.config$|user\.info$|\.(token|assertion)$`)
	// urlPassword finds the one in scheme://user:password@host.
	urlPassword = regexp.MustCompile(`://[^/:@]*:([^/@]+)@`)
)

// Secrets returns the values, and the parts of values, that must not be printed.
func (p Properties) Secrets() (secrets []string) {
	for key, value := range p {
		if secretKey.MatchString(key) {
			secrets = append(secrets, value)
		} else if match := urlPassword.FindStringSubmatch(value); match != nil {
			secrets = append(secrets, match[1])
		}
	}
	if _, options, err := parseJAAS(p[jaasConfig]); err == nil {
		secrets = append(secrets, options.Secrets()...)
	}
	return secrets
}

// Printable reports whether a property's value is known to be no secret. That of a misspelt key may well be one.
func (p Properties) Printable(key string) bool {
	return slices.Contains(native, key) && !secretKey.MatchString(key) && !urlPassword.MatchString(p[key]) && !securityInValue.MatchString(p[key])
}
