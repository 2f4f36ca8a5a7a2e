package metrics_test

import (
	"context"
	"fmt"
	"log"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/dualkafka/dualkafka/dualtest"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/merge"
	"github.com/dualkafka/dualkafka/metrics"
)

func ExampleWriter() {
	pair := dualtest.Start(map[string]int32{"orders": 1}) // two embedded clusters, and a directory
	defer pair.Close()
	w, err := dualwrite.Open(dualwrite.Options{Dir: pair.Dir, A: pair.A.Config(), B: pair.B.Config()})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = w.Close(context.Background()) }()

	// The label tells this writer from the service's others. Serve the registry with promhttp.
	registry := prometheus.NewRegistry()
	prometheus.WrapRegistererWith(prometheus.Labels{"writer": "orders"}, registry).MustRegister(metrics.Writer(w.Status))

	fmt.Println(testutil.GatherAndCount(registry, "dualkafka_writer_backlog_records"))
	// Output: 2 <nil>
}

func ExampleConsumer() {
	pair := dualtest.Start(map[string]int32{"orders": 1})
	defer pair.Close()
	c, err := merge.Open(merge.Options{A: pair.A.Config(), B: pair.B.Config(), Topics: []string{"orders"}})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = c.Close(context.Background()) }()

	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.Consumer(c.Status))

	fmt.Println(testutil.GatherAndCount(registry, "dualkafka_consumer_cluster_up"))
	// Output: 2 <nil>
}
