package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dualkafka/dualkafka/cluster"
)

// A Severity says whether a finding fails the check.
type Severity string

// The severities. They sort in this order.
const (
	Problem Severity = "problem"
	Warning Severity = "warning"
)

// unknown is the value of a setting that a cluster has not given.
const unknown = "unknown"

// A Finding is a setting that is not as it should be.
type Finding struct {
	Severity Severity `json:"severity"`
	// Topic is empty for a setting of the clusters.
	Topic   string `json:"topic"`
	Setting string `json:"setting"`
	// A and B are the values. B is empty if there is one cluster.
	A   string `json:"a"`
	B   string `json:"b"`
	Why string `json:"why"`
	Fix string `json:"fix"`
}

// A judgement collects findings about one cluster or two.
type judgement struct {
	views    []*view
	findings []Finding
}

// A setting is anything that has a value in each cluster.
type setting struct {
	topic, name string
	value       func(*view) string // empty if it is not known
}

func (s setting) number(v *view) int {
	n, _ := strconv.Atoi(s.value(v))
	return n
}

func (j *judgement) report(severity Severity, s setting, why, fix string) {
	var values [2]string
	for _, v := range j.views {
		values[v.name] = s.value(v)
		if values[v.name] == "" {
			values[v.name] = unknown
		}
	}
	j.findings = append(j.findings, Finding{severity, s.topic, s.name, values[0], values[1], why, fix})
}

// require makes one finding if the setting is wrong in any cluster, with the fix for each such cluster.
func (j *judgement) require(severity Severity, s setting, wrong func(*view) bool, why string, fix func(*view) string) (failed bool) {
	var fixes []string
	for _, v := range j.views {
		if s.value(v) != "" && wrong(v) && !slices.Contains(fixes, fix(v)) {
			fixes = append(fixes, fix(v))
		}
	}
	if len(fixes) == 2 && strings.TrimPrefix(fixes[0], onCluster(cluster.A)) == strings.TrimPrefix(fixes[1], onCluster(cluster.B)) {
		fixes = []string{"on both clusters, " + strings.TrimPrefix(fixes[0], onCluster(cluster.A))}
	}
	if fixes != nil {
		j.report(severity, s, why, strings.Join(fixes, "; "))
	}
	return fixes != nil
}

// differs reports whether the setting is known in two clusters, and is not the same.
func (j *judgement) differs(s setting) bool {
	if len(j.views) < 2 {
		return false
	}
	a, b := s.value(j.views[0]), s.value(j.views[1])
	return a != "" && b != "" && a != b
}

// byNumber returns the two clusters, that with the lower value first. A negative one stands for no limit.
func (j *judgement) byNumber(s setting) (lower, higher *view) {
	a, b := j.views[0], j.views[1]
	if uint(s.number(a)) < uint(s.number(b)) {
		return a, b
	}
	return b, a
}

// alter returns the fix that changes a topic's setting.
func alter(topic, key, value string) func(*view) string {
	if strings.Contains(value, ",") {
		value = "'[" + value + "]'"
	}
	return alterAll(topic, key+"="+value)
}

func alterAll(topic, configs string) func(*view) string {
	return func(v *view) string {
		return fmt.Sprintf("kafka-configs.sh --bootstrap-server %s --alter --topic %s --add-config %s", v.servers, topic, configs)
	}
}

// on returns a fix that is no command.
func on(what string) func(*view) string {
	return func(v *view) string { return onCluster(v.name) + what }
}

func onCluster(name cluster.Name) string { return "on cluster " + name.String() + ", " }
