package dialect

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/dualkafka/dualkafka/internal/base/problems"
)

// A Translation is what became of some properties.
type Translation struct {
	// Properties are librdkafka's, beside any that neither dialect knows and a partitioner.class that has no
	// counterpart, which matters only to producers.
	Properties Properties
	// Notes tell of what was skipped.
	Notes []string

	// issuerTrust is the trust store for the token endpoint, which Java takes among the options of the login.
	issuerTrust truststore
	skipped     []string
	wrong       problems.List
}

// Errors tells of the properties that matter and cannot be honoured.
func (t *Translation) Errors() []error { return t.wrong.Errors() }

// Translate translates properties, and reads the key and trust stores that they name.
func Translate[M ~map[string]V, V any](m M) *Translation {
	t := translateSettings(m)
	t.truststores()
	t.keystore()
	if len(t.skipped) > 0 {
		slices.Sort(t.skipped)
		t.Notes = slices.Insert(t.Notes, 0, "skipped what only Java clients use: "+strings.Join(t.skipped, ", "))
	}
	return t
}

// Settings is Translate's Properties, but leaves the stores as they are and so reads no file.
func Settings[M ~map[string]V, V any](m M) Properties { return translateSettings(m).Properties }

func translateSettings[M ~map[string]V, V any](m M) *Translation {
	properties, err := Normalize(m)
	t := &Translation{Properties: properties}
	t.wrong.Add(err)
	t.placeholders()
	t.runTogether()
	t.springContext()
	t.requireEffect(ofTransport)
	t.login()
	t.partitioner()
	t.assignors()
	t.javaOnly()
	t.numbers()
	t.mechanism()
	maps.DeleteFunc(properties, func(key, value string) bool {
		return value == "" && matches(key, unsetIfEmpty) && slices.Contains(native, key) && !strings.HasSuffix(key, ".password")
	})
	return t
}

// unsetIfEmpty has the keys that templates leave empty, and that librdkafka may then refuse. A password can be empty.
var unsetIfEmpty = []string{"transactional.id", "sasl.*", "enable.sasl.*", "ssl.*", "enable.ssl.*"}

func (t *Translation) notef(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

// placeholder is ${provider:key} or ${provider:path:key}.
var placeholder = regexp.MustCompile(`\$\{(\w+):[^}]*\}`)

// placeholders refuses what a Java config provider would have filled in. Without one, such text is data.
func (t *Translation) placeholders() {
	providers := list(t.Properties["config.providers"])
	for _, key := range t.Properties.Keys() {
		if match := placeholder.FindStringSubmatch(t.Properties[key]); match != nil && slices.Contains(providers, match[1]) {
			t.wrong.Addf("%s has a placeholder for one of Java's config.providers, which cannot run here; write the value itself", key)
		}
	}
}

// securityInValue finds a security setting that was meant as a property of its own.
var securityInValue = regexp.MustCompile(`(?i)[\s,;](security|sasl|ssl)\.[\w.]+[\s,]*=`)

// runTogether refuses a value that has swallowed security settings. They would be lost without a word, or quoted
// with their password in another error. The servers have a check of their own, which quotes nothing.
func (t *Translation) runTogether() {
	p := t.Properties
	for _, key := range p.Keys() {
		if key != "bootstrap.servers" && slices.Contains(native, key) && !secretKey.MatchString(key) && securityInValue.MatchString(p[key]) {
			t.wrong.Addf("%s has other properties in its value; give each by itself, on its own line or after its own -X", key)
			delete(p, key)
		}
	}
}

const javaPartitioner = "murmur2_random"

var partitioners = map[string]string{
	"org.apache.kafka.clients.producer.internals.DefaultPartitioner": javaPartitioner,
	"org.apache.kafka.clients.producer.UniformStickyPartitioner":     "random",
	"org.apache.kafka.clients.producer.RoundRobinPartitioner":        "random",
}

func (t *Translation) partitioner() {
	p := t.Properties
	class, ignoreKeys := p.take("partitioner.class"), p.take("partitioner.ignore.keys")
	switch {
	case p["partitioner"] != "":
	case partitioners[class] != "":
		p["partitioner"] = partitioners[class]
	case class != "":
		p["partitioner.class"] = class
	case strings.EqualFold(ignoreKeys, "true"):
		p["partitioner"] = "random"
	case ignoreKeys != "":
		p["partitioner"] = javaPartitioner
	case p["key.serializer"] != "":
		t.notef("Java's producers hash keys differently; to keep each key in the partition that they gave it, set partitioner=%s", javaPartitioner)
	}
}

const cooperative = "cooperative-sticky"

var assignors = map[string]string{
	"org.apache.kafka.clients.consumer.RangeAssignor":             "range",
	"org.apache.kafka.clients.consumer.RoundRobinAssignor":        "roundrobin",
	"org.apache.kafka.clients.consumer.CooperativeStickyAssignor": cooperative,
}

// assignors keeps those that agree with the first on the rebalance protocol, since librdkafka cannot offer both.
func (t *Translation) assignors() {
	const key = "partition.assignment.strategy"
	if !strings.Contains(t.Properties[key], ".") {
		return
	}
	var kept []string
	for _, class := range list(t.Properties.take(key)) {
		switch name := assignors[class]; {
		case name == "":
			t.notef("%s: skipped %s, which librdkafka does not have", key, class)
		case len(kept) > 0 && (name == cooperative) != (kept[0] == cooperative):
			t.notef("%s: skipped %s, which librdkafka cannot offer beside %s", key, name, kept[0])
		default:
			kept = append(kept, name)
		}
	}
	t.Properties.setDefault(key, strings.Join(kept, ","))
}

// list splits a value at commas and white space.
func list(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}
