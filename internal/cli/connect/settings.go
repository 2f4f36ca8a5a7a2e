// Package connect turns dualctl's flags into the way to each cluster. Its errors name flags and keys, never values.
package connect

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/dialect"
)

var propertyFlag = regexp.MustCompile(`(?s)^(?:([ab]):)?([\w.-]+)=(.*)$`)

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
	// Notes tell of what was given and is not used.
	Notes []string
}

// NameClusters reports whether they say where any cluster is.
func (s Settings) NameClusters() bool {
	return s.Servers != [2]string{} || s.Files != [2]string{} || slices.ContainsFunc(s.Properties, func(property string) bool {
		parts := propertyFlag.FindStringSubmatch(property)
		if parts == nil {
			return false
		}
		_, named := dialect.Flatten(kafka.ConfigMap{parts[2]: parts[3]})["bootstrap.servers"]
		return named
	})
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
	if wrong.Err() == nil && s.TokenCommand != "" && pair.A.Token == nil && pair.B.Token == nil {
		wrong.Addf("--token-command has no effect: it needs security.protocol=sasl_ssl, and no mechanism but OAUTHBEARER or other source of tokens")
	}
	pair.Secrets = slices.Concat(dialect.Flatten(pair.A.Properties).Secrets(), dialect.Flatten(pair.B.Properties).Secrets())
	pair.Notes = notes(pair)
	return pair, wrong.Err()
}

func (s Settings) cluster(name cluster.Name, shared, own kafka.ConfigMap) (cluster.Config, error) {
	var fromFile kafka.ConfigMap
	if path := s.Files[name]; path != "" {
		var err error
		if fromFile, err = cluster.ReadProperties(path); err != nil {
			return cluster.Config{}, fmt.Errorf("--config-%s: %w", name, err)
		}
	}
	props := dialect.Properties{}
	for _, source := range []kafka.ConfigMap{fromFile, shared, own} {
		later, err := dialect.Normalize(source)
		if err != nil {
			return cluster.Config{}, fmt.Errorf("cluster %s: %w", name, err)
		}
		props.Overlay(later)
	}
	props["bootstrap.servers"] = cmp.Or(s.Servers[name], props["bootstrap.servers"])
	cfg := cluster.Config{Properties: dialect.As[kafka.ConfigMap](props)}
	if len(client.Servers(cfg)) == 0 {
		return cfg, errNoServers(name, props)
	}
	if s.TokenCommand == "" {
		return cfg, nil
	}
	if settings := dialect.Settings(cfg.Properties); settings.UsesSASL() && settings["sasl.mechanism"]+settings["sasl.username"] == "" {
		cfg.Properties["sasl.mechanism"] = "OAUTHBEARER"
	}
	if dialect.Settings(cfg.Properties).NeedsToken() {
		cfg.Token = tokenSource(s.TokenCommand, name)
	}
	return cfg, nil
}

func errNoServers(name cluster.Name, props dialect.Properties) error {
	for _, key := range props.Keys() {
		if key != "bootstrap.servers" && dialect.Suggest(key) == "bootstrap.servers" {
			return fmt.Errorf("cluster %s has no servers: %s is not a client property; did you mean bootstrap.servers?", name, key)
		}
	}
	return fmt.Errorf("cluster %[1]s has no servers: give -%[1]s HOST:PORT, or bootstrap.servers in --config-%[1]s FILE", name)
}

// notes says once what holds for both clusters, which often share a file.
func notes(pair Pair) (notes []string) {
	if pair.B.IsZero() {
		notes = append(notes, "nothing is set for cluster b, so there is one cluster; -b gives the other")
	}
	ofA, ofB := dialect.Translate(pair.A.Properties).Notes, dialect.Translate(pair.B.Properties).Notes
	for _, note := range ofA {
		if !slices.Contains(ofB, note) {
			note = "cluster a: " + note
		}
		notes = append(notes, note)
	}
	for _, note := range ofB {
		if !slices.Contains(ofA, note) {
			notes = append(notes, "cluster b: "+note)
		}
	}
	return notes
}
