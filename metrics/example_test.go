package metrics_test

import (
	"context"
	"fmt"
	"log"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/rig"
	"github.com/dualkafka/dualkafka/merge"
	"github.com/dualkafka/dualkafka/metrics"
)

func ExampleWriter() {
	demo := rig.StartExample("orders") // two embedded clusters, and a directory
	defer demo.Stop()
	w, err := dualwrite.Open(dualwrite.Options{Dir: demo.Dir, A: cluster.At(demo.A.Addr()), B: cluster.At(demo.B.Addr())})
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
	demo := rig.StartExample("orders")
	defer demo.Stop()
	c, err := merge.Open(merge.Options{A: cluster.At(demo.A.Addr()), B: cluster.At(demo.B.Addr()), Topics: []string{"orders"}})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = c.Close(context.Background()) }()

	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.Consumer(c.Status))

	fmt.Println(testutil.GatherAndCount(registry, "dualkafka_consumer_cluster_up"))
	// Output: 2 <nil>
}
