package client

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"
)

// statisticsInterval is how often librdkafka reports its routes, which it shows in no other way. The text is not
// parsed until they are wanted.
const statisticsInterval = time.Second

type statistics struct {
	text string
	at   time.Time
}

// routes say where a client sends its requests. They tell one that waits for a slow, throttling or refusing broker from
// one that is not asking it.
type routes struct {
	connections map[string]connection
	topics      map[string]struct{ Partitions map[string]route }
}

type connection struct {
	Broker     int32  `json:"nodeid"`
	Address    string `json:"nodename"`
	State      string `json:"state"`
	Unanswered int    `json:"waitresp_cnt"`
	IdleMicros int64  `json:"rxidle"` // since the last answer, or negative
}

func (c connection) up() bool { return c.State == "UP" }

type route struct {
	Leader int32 `json:"leader"`
	// Broker is the leader, or the replica that it has sent a reader to.
	Broker     int32  `json:"broker"`
	Epoch      int32  `json:"leader_epoch"`
	FetchState string `json:"fetch_state"`
}

// routes are empty if the client has not been polled of late.
func (h *handle) routes() (r routes) {
	s := h.statistics.Load()
	if s == nil || time.Since(s.at) > 3*statisticsInterval || !s.decode("brokers", &r.connections) || !s.decode("topics", &r.topics) {
		return routes{}
	}
	return r
}

// decode reads one field. The whole need not be JSON: librdkafka does not escape a client's id, or an error's text.
func (s *statistics) decode(field string, into any) bool {
	_, rest, _ := strings.Cut(s.text, `"`+field+`":`)
	return json.NewDecoder(strings.NewReader(rest)).Decode(into) == nil
}

func (r routes) empty() bool { return r.connections == nil }

// judge compares the client's route to a partition with what a probe has found.
func (r routes) judge(p Partition, found Leaders, fetching bool) Verdict {
	answer, served := found.answers[p]
	if !served {
		return Unserved
	} else if r.empty() {
		return Awaited
	}
	to, known := r.topics[p.Topic].Partitions[strconv.Itoa(int(p.Number))]
	if !known || to.Leader != answer.leader || answer.epoch != nil && to.Epoch > *answer.epoch || fetching && to.FetchState != "active" {
		return Stuck
	}
	for _, c := range r.connections {
		if c.Broker == to.Broker && c.up() && c.Address == found.brokers[to.Broker] {
			return Awaited
		}
	}
	return Stuck
}

// Judge gives the verdict on partitions that it was told to fetch.
func (r *Reader) Judge(partitions []Partition, found Leaders) (worst Verdict) {
	routes := r.routes()
	for _, p := range partitions {
		if !r.inquiries.holds(p) {
			worst = max(worst, routes.judge(p, found, true))
		}
	}
	return worst
}
