package dialect

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	springClient = regexp.MustCompile(`^spring\.kafka\.(?:producer\.|consumer\.)?(?:properties\.(.+)|properties\[(.+)\]|(.+))$`)
	// springOwn has the patterns of what is under spring.kafka. but is for neither the producer nor the consumer.
	springOwn = []string{"admin.*", "streams.*", "listener.*", "template.*", "retry.*", "jaas.*"}

	springWords = strings.NewReplacer("key-store", "keystore", "trust-store", "truststore", "-", ".")
)

// springNames has those that differ from Kafka's by more than their dashes. A bare number is in the same unit.
var springNames = map[string]string{
	"auto-commit-interval":  "auto.commit.interval.ms",
	"fetch-max-wait":        "fetch.wait.max.ms",
	"fetch-min-size":        "fetch.min.bytes",
	"heartbeat-interval":    "heartbeat.interval.ms",
	"max-poll-interval":     "max.poll.interval.ms",
	"transaction-id-prefix": "transactional.id",
}

// fromSpring returns the client property that a key of Spring Boot's sets. Any other key is returned as it is.
func fromSpring(key, value string) (string, string, error) {
	parts := springClient.FindStringSubmatch(key)
	if parts == nil || matches(parts[3], springOwn) {
		return key, value, nil
	}
	name := cmp.Or(parts[1], parts[2], springNames[parts[3]], springWords.Replace(parts[3]))
	if strings.Contains(value, "${") && !matches(name, idle) {
		return name, value, fmt.Errorf("%s has a placeholder, which only Spring can fill in; write the value itself", key)
	}
	switch {
	case strings.HasSuffix(parts[3], "-location"):
		value = strings.TrimPrefix(value, "file:")
	case parts[3] == "isolation-level":
		value = strings.ReplaceAll(value, "-", "_")
	}
	return name, value, nil
}

// springContext refuses those of Spring's keys that cannot just be skipped, since they decide which cluster is meant
// or how it is secured.
func (t *Translation) springContext() {
	p := t.Properties
	for _, key := range p.Keys() {
		switch {
		case strings.HasPrefix(key, "spring.config.activate."):
			t.wrong.Addf("%s makes a part of the file conditional, which only Spring can decide; keep the lines that apply, and remove it", key)
		case matches(key, []string{"spring.*kafka.*security.protocol"}):
			if asked := usualValue("security.protocol", p[key]); !slices.Contains([]string{"", "plaintext", p.Protocol()}, asked) {
				t.wrong.Addf("%s is for a client that does not run here, so it has no effect unless security.protocol is the same; give the security settings under spring.kafka.properties, or remove what is not meant", key)
			}
		}
	}
}
