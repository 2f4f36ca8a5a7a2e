// Package connect turns dualctl's flags into the way to each cluster. Its errors name flags and keys, never values.
package connect

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/client"
	"github.com/dualkafka/dualkafka/internal/problems"
)

var (
	propertyFlag = regexp.MustCompile(`(?s)^(?:([ab]):)?([\w.-]+)=(.*)$`)
	secretKey    = regexp.MustCompile(`password|passphrase|secret|key\.pem$|(jaas|oauthbearer)\.config$|user\.info$`)
)

// Settings are the flags as given. The arrays are indexed by cluster.Name.
type Settings struct {
	Servers, Files [2]string
	// Properties are key=value, a:key=value or b:key=value.
	Properties   []string
	TokenCommand string
}

// A Pair is the clusters that Settings lead to. B is zero if nothing was set for it alone.
type Pair struct {
	A, B cluster.Config
	// Secrets are the values that must not be printed.
	Secrets []string
}

// Resolve reads the files. For each cluster the order is its file, the properties for both, those for it alone,
// and its servers; what comes later wins.
func (s Settings) Resolve() (Pair, error) {
	var wrong problems.List
	given := map[string]kafka.ConfigMap{"": {}, "a": {}, "b": {}}
	for i, text := range s.Properties {
		if parts := propertyFlag.FindStringSubmatch(text); parts != nil {
			given[parts[1]][parts[2]] = parts[3]
		} else {
			wrong.Addf("-X number %d is not key=value, a:key=value or b:key=value", i+1)
		}
	}
	var pair Pair
	var err error
	pair.A, err = s.cluster(cluster.A, given[""], given["a"])
	wrong.Add(err)
	if s.Servers[cluster.B] != "" || s.Files[cluster.B] != "" || len(given["b"]) > 0 {
		pair.B, err = s.cluster(cluster.B, given[""], given["b"])
		wrong.Add(err)
	}
	for _, cfg := range []cluster.Config{pair.A, pair.B} {
		for key, value := range cfg.Properties {
			if secretKey.MatchString(key) {
				pair.Secrets = append(pair.Secrets, fmt.Sprint(value))
			}
		}
	}
	return pair, wrong.Err()
}

func (s Settings) cluster(name cluster.Name, shared, own kafka.ConfigMap) (cluster.Config, error) {
	cfg := cluster.Config{Properties: kafka.ConfigMap{}}
	var fromFile kafka.ConfigMap
	if path := s.Files[name]; path != "" {
		var err error
		if fromFile, err = cluster.ReadProperties(path); err != nil {
			return cfg, fmt.Errorf("--config-%s: %w", name, err)
		}
	}
	for _, layer := range []kafka.ConfigMap{fromFile, shared, own, cluster.At(s.Servers[name]).Properties} {
		// The servers have two names, and those of a later layer must win under either.
		servers := client.Property(cluster.Config{Properties: layer}, "bootstrap.servers", "")
		earlier := client.Property(cfg, "bootstrap.servers", "")
		maps.Copy(cfg.Properties, layer)
		delete(cfg.Properties, "metadata.broker.list")
		cfg.Properties["bootstrap.servers"] = cmp.Or(servers, earlier)
	}
	if len(client.Servers(cfg)) == 0 {
		return cfg, fmt.Errorf("cluster %[1]s has no servers: give -%[1]s HOST:PORT, or bootstrap.servers in --config-%[1]s FILE", name)
	}
	if s.TokenCommand != "" && takesToken(cfg) {
		cfg.Token = tokenSource(s.TokenCommand, name)
	}
	return cfg, nil
}

// takesToken reports whether the cluster uses OAUTHBEARER, which it sets if there is SASL but no mechanism.
func takesToken(cfg cluster.Config) bool {
	if !strings.HasPrefix(strings.ToLower(client.Property(cfg, "security.protocol", "")), "sasl_") {
		return false
	}
	mechanism := client.Property(cfg, "sasl.mechanism", client.Property(cfg, "sasl.mechanisms", ""))
	if mechanism == "" {
		cfg.Properties["sasl.mechanism"] = "OAUTHBEARER"
	}
	return mechanism == "" || mechanism == "OAUTHBEARER"
}
