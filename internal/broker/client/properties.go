package client

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/dialect"
)

// Property returns the value of a property, or fallback if it is not set.
func Property(cfg cluster.Config, name, fallback string) string {
	if value, ok := dialect.Settings(cfg.Properties)[name]; ok {
		return value
	}
	return fallback
}

// IntProperty is like Property, for a number. Check reports a value that is none.
func IntProperty(cfg cluster.Config, name string, fallback int) int {
	if n, err := strconv.Atoi(Property(cfg, name, "")); err == nil {
		return n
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
		"partitioner.class":        {nil, "it is Java code; set partitioner, or give each record its partition"},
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

// producersOnly reports whether a key is one that a writer refuses whatever its value. No handle gets it, so a
// consumer can share a file with the producers of other services.
func producersOnly(key string) bool {
	r, ruled := Producing[key]
	return ruled && r.allowed == nil
}

func splitServers(list string) []string {
	return strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' })
}

// Servers returns the bootstrap servers, sorted.
func Servers(cfg cluster.Config) []string {
	servers := splitServers(Property(cfg, "bootstrap.servers", ""))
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

// configure returns the properties for a new handle: defaults, then the service's, then the user's, then the role's.
func configure(cfg cluster.Config, role Role, defaults kafka.ConfigMap) kafka.ConfigMap {
	m := kafka.ConfigMap{
		"client.id": "dualkafka",
		// librdkafka's own limit of 10 s would delay the refill of a cluster that is back.
		"reconnect.backoff.max.ms": max(1000, IntProperty(cfg, "reconnect.backoff.ms", 0)),
		"socket.keepalive.enable":  true,
	}
	maps.Copy(m, defaults)
	maps.Copy(m, ServiceOf(cfg).properties)
	maps.Copy(m, dialect.As[kafka.ConfigMap](dialect.Translate(cfg.Properties).Properties))
	maps.DeleteFunc(m, func(key string, _ kafka.ConfigValue) bool { return producersOnly(key) })
	for key, r := range role {
		if r.allowed != nil {
			m[key] = r.allowed[0]
		}
	}
	// Why a broker hung up is told only in the log, which is passed on at debug level in any case.
	m["log_level"], m["log.connection.close"] = max(IntProperty(cfg, "log_level", 0), syslogInfo), true
	if Property(cfg, "debug", "") != "" {
		m["log_level"] = syslogDebug
	}
	return m
}
