package client

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/problems"
)

// aliases maps librdkafka's other spellings to the one used here, so that no rule can be sidestepped.
var aliases = map[string]string{
	"metadata.broker.list":                  "bootstrap.servers",
	"request.required.acks":                 "acks",
	"message.timeout.ms":                    "delivery.timeout.ms",
	"message.send.max.retries":              "retries",
	"queue.buffering.max.ms":                "linger.ms",
	"max.in.flight.requests.per.connection": "max.in.flight",
	"auto.commit.enable":                    "enable.auto.commit",
}

// properties returns a copy of the configured properties, flat, as text and under their usual names.
func properties(cfg cluster.Config) kafka.ConfigMap {
	flat := kafka.ConfigMap{}
	var add func(kafka.ConfigMap)
	add = func(m kafka.ConfigMap) {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			if nested, ok := m[key].(kafka.ConfigMap); ok && key == "default.topic.config" {
				add(nested)
				continue
			}
			name := strings.TrimPrefix(key, "{topic}.")
			if alias, ok := aliases[name]; ok {
				name = alias
			}
			if list, ok := m[key].([]string); ok {
				flat[name] = strings.Join(list, ",")
			} else {
				flat[name] = fmt.Sprint(m[key])
			}
		}
	}
	add(cfg.Properties)
	return flat
}

// Property returns the value of a property, or fallback if it is not set.
func Property(cfg cluster.Config, name, fallback string) string {
	if value, ok := properties(cfg)[name].(string); ok {
		return value
	}
	return fallback
}

// IntProperty is like Property, for a number. Check reports a value that is none.
func IntProperty(cfg cluster.Config, name string, fallback int) int {
	if n, err := strconv.ParseInt(Property(cfg, name, ""), 0, 32); err == nil {
		return int(n)
	}
	return fallback
}

// A Role is the set of properties that a kind of client needs to be just so.
type Role map[string]rule

type rule struct {
	allowed []string // the first is the one set; none means that the property must be left alone
	why     string
}

// The roles.
var (
	Producing = Role{
		"acks":                     {[]string{"all", "-1"}, "a receipt must mean that the record survives a broker"},
		"enable.idempotence":       {[]string{"true"}, "retries would reorder records"},
		"enable.gapless.guarantee": {[]string{"true"}, "a failed batch would leave a hole"},
		"delivery.timeout.ms":      {[]string{"0"}, "records wait for a cluster for as long as it takes; see SpillAfter"},
		"retries":                  {[]string{strconv.Itoa(math.MaxInt32)}, "records are retried for as long as it takes"},
		"transactional.id":         {nil, "transactions are not supported"},
		"queuing.strategy":         {[]string{"fifo"}, "records would be reordered"},

		"delivery.report.only.error":   {[]string{"false"}, "receipts are made from delivery reports"},
		"queue.buffering.max.messages": {[]string{"0"}, "one stuck partition would fill the queue of all; see MaxMemory"},
		"queue.buffering.max.kbytes":   {[]string{strconv.Itoa(math.MaxInt32)}, "one stuck partition would fill the queue of all; see MaxMemory"},
	}
	Consuming = Role{
		"enable.auto.commit":       {[]string{"false"}, "a plain commit would erase the checkpoint"},
		"enable.auto.offset.store": {[]string{"false"}, "a plain commit would erase the checkpoint"},
		"auto.offset.reset":        {[]string{"earliest", "smallest", "beginning"}, "records would be skipped silently; see From"},
		"enable.partition.eof":     {[]string{"true"}, "the merge needs to know when a lane is at its end"},
		"group.protocol":           {[]string{"classic"}, "the other protocol never tells a member that its coordinator is gone"},
	}
)

// Check returns all that is wrong with a cluster's configuration. It reaches no broker.
func Check(name cluster.Name, cfg cluster.Config, role Role) error {
	var wrong problems.List
	report := func(format string, args ...any) {
		wrong.Addf("cluster %s: %w", name, fmt.Errorf(format, args...))
	}
	if len(Servers(cfg)) == 0 {
		report("bootstrap.servers is not set")
	}
	props := properties(cfg)
	for _, key := range slices.Sorted(maps.Keys(props)) {
		value := strings.TrimSpace(props[key].(string))
		r, ruled := role[key]
		switch {
		case strings.HasPrefix(key, "go."):
			report("%s cannot be set: the binding's own settings are managed by dualkafka", key)
		case ruled && !slices.Contains(r.allowed, strings.ToLower(value)):
			report("%s=%s is refused: %s", key, value, r.why)
		case key == "max.in.flight" && role["enable.idempotence"].allowed != nil && IntProperty(cfg, key, 0) > 5:
			report("%s=%s is refused: an idempotent producer allows at most 5", key, value)
		default:
			if err := tryProperty(key, props[key]); err != nil {
				report("%w", err)
			}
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
	// Complaints about a combination, ours or one that needs other properties too, start with a quoted name.
	if !strings.HasPrefix(err.Error(), "`") {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

// Servers returns the bootstrap servers, sorted.
func Servers(cfg cluster.Config) []string {
	servers := strings.FieldsFunc(strings.ToLower(Property(cfg, "bootstrap.servers", "")), func(r rune) bool { return r == ',' || r == ' ' })
	slices.Sort(servers)
	return servers
}

// Clusters returns a and, unless it is zero, b.
func Clusters(a, b cluster.Config) []cluster.Config {
	if b.IsZero() {
		return []cluster.Config{a}
	}
	return []cluster.Config{a, b}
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

// configure returns the properties for a new handle: defaults, then the user's, then the role's.
func configure(cfg cluster.Config, role Role, defaults kafka.ConfigMap) kafka.ConfigMap {
	m := kafka.ConfigMap{
		"client.id": "dualkafka",
		// librdkafka's own limit of 10 s would delay the refill of a cluster that is back.
		"reconnect.backoff.max.ms": max(1000, IntProperty(cfg, "reconnect.backoff.ms", 0)),
		"socket.keepalive.enable":  true,
	}
	maps.Copy(m, defaults)
	maps.Copy(m, properties(cfg))
	for key, r := range role {
		if r.allowed != nil {
			m[key] = r.allowed[0]
		}
	}
	m["go.logs.channel.enable"] = true
	return m
}
