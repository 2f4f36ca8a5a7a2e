package metrics_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/rig"
	"github.com/dualkafka/dualkafka/metrics"
)

func ExampleWriter() {
	a, b, stop := rig.ExampleClusters("orders")
	defer stop()
	dir, err := os.MkdirTemp("", "orders")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	w, err := dualwrite.Open(dualwrite.Options{Dir: dir, A: cluster.At(a), B: cluster.At(b)})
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
