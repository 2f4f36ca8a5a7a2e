package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/dualkafka/dualkafka/internal/admin/watch"
	"github.com/dualkafka/dualkafka/internal/testkit/contract"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func TestWatchGivesASecondCopyToRecordsWhoseWriterIsGone(t *testing.T) {
	s, lines := newSite(t), numbered(500)
	w := s.With("DUALCTL_TOPIC=").Start(t, "watch", "--repair", "--settle", "2s", "--listen", "127.0.0.1:0").Says(`http://\S+\n`)
	url := regexp.MustCompile(`http://\S+`).FindString(w.Stderr.String())
	serves := func(path, status, pattern string) {
		t.Helper()
		w.Until(func() error { return answers(url+path, status, regexp.MustCompile("(?m)"+pattern)) })
	}
	s.b.Kill()
	s.Reading(text(lines)).Run(t, 0, "produce", "--drain-timeout", "1ms")
	rig.Must(t, os.RemoveAll(s.dir))
	serves("/metrics", "200", `^dualkafka_watch_single_copy_records\{cluster="b",topic="orders"\} 500$`)
	serves("/healthz", "200", "ok")
	w.Prints(`1 topic: 500 records only in a and 0 only in b; 500 of orders, the oldest for \d+s$`)

	rig.Must(t, s.b.Restart())
	w.Prints(`0 records only in a and 0 only in b; copied 0 to a and 500 to b$`)
	serves("/metrics", "200", `^dualkafka_watch_single_copy_records\{cluster="b",topic="orders"\} 0$`)
	if n := len(rig.Read(t, s.b.Addr(), "orders")); n != len(lines) {
		t.Fatalf("b has %d records", n)
	}
	s.a.Kill()
	sameLines(t, s.Run(t, 0, "consume", "--until-end").Stdout.Lines(), lines)

	s.b.Kill()
	serves("/healthz", "503", "no cluster")
	w.Signal(syscall.SIGTERM).Exits(0)
}

func TestWatchRefusesWrongFlags(t *testing.T) {
	s := newSite(t)
	s.Run(t, 2, "watch", "-b", s.a.Addr()).Says(`same cluster`)
	s.Run(t, 2, "watch", "--cluster-b=").Says(`no cluster b`)
	s.Run(t, 2, "watch", "--settle", "0s").Says(`--settle.*above 0`)
	s.Run(t, 2, "watch", "-t", "a/b").Says(`not a topic name`)
}

func TestWatchMetricsAreAsRecorded(t *testing.T) {
	var status watch.Status
	for i := range 150 {
		status.Topics = append(status.Topics, watch.TopicStatus{Name: fmt.Sprint(i), In: [2]watch.Standing{1: {Lacks: 2, Age: time.Duration(i) * time.Second}}})
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(watchCollector(func() watch.Status { return status }))
	if problems, err := testutil.GatherAndLint(registry); len(problems) > 0 || err != nil {
		t.Fatal(problems, err)
	}
	families, err := registry.Gather()
	rig.Must(t, err)
	var lines []string
	var others []float64
	for _, family := range families {
		for _, m := range family.Metric {
			labels, names := map[string]string{}, []string{}
			for _, label := range m.Label {
				labels[label.GetName()], names = label.GetValue(), append(names, label.GetName())
			}
			lines = append(lines, fmt.Sprintf("%s %s {%s}", family.GetName(), strings.ToLower(family.GetType().String()), strings.Join(names, ",")))
			if labels["reason"] != "" {
				lines = append(lines, fmt.Sprintf("%s has reason=%s", family.GetName(), labels["reason"]))
			}
			if labels["topic"] == otherTopics && labels["cluster"] == "b" && strings.Contains(family.GetName(), "single") {
				others = append(others, m.GetGauge().GetValue())
			}
		}
	}
	if !slices.Equal(others, []float64{149, 100}) {
		t.Errorf("the other topics' age and count are %v", others)
	}
	contract.Check(t, "../../api/watch-metrics.txt", lines)
}
