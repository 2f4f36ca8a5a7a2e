package main

import (
	"context"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
)

func (a *app) sandboxCommand() *cobra.Command {
	var ports [2]int
	partitions := 1
	cmd := &cobra.Command{
		Use:   "sandbox",
		Short: "Run two embedded clusters to try the other commands on",
		Long: `Run two embedded Kafka clusters on loopback until stopped, and print their
addresses. They keep records in memory, and create a topic on its first use.`,
		Example: "  dualctl sandbox --port-a 19092 --port-b 29092 -t orders --partitions 3",
		Args:    atMost(0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.sandbox(cmd.Context(), ports, partitions) },
	}
	flags := cmd.Flags()
	flags.Var(number{&ports[cluster.A], 0, math.MaxUint16}, "port-a", "port of cluster a (default: a free one)")
	flags.Var(number{&ports[cluster.B], 0, math.MaxUint16}, "port-b", "port of cluster b (default: a free one)")
	flags.Var(number{&partitions, 1, maxPartitions}, "partitions", "partition count of each --topic, and of those created by use")
	return cmd
}

func (a *app) sandbox(ctx context.Context, ports [2]int, partitions int) error {
	if ports[cluster.A] != 0 && ports[cluster.A] == ports[cluster.B] {
		return usagef("--port-a and --port-b are the same")
	}
	counts := map[string]int32{}
	for _, topic := range a.topics {
		if err := client.CheckTopic(topic); err != nil {
			return usagef("--topic: %w", err)
		}
		counts[topic] = int32(partitions)
	}
	addrs := map[cluster.Name]string{}
	for _, name := range []cluster.Name{cluster.A, cluster.B} {
		c, err := sandbox.Start(sandbox.Options{Port: ports[name], Topics: counts, AutoCreatePartitions: partitions})
		if err != nil {
			return fmt.Errorf("cluster %[1]s: %[2]w; leave out --port-%[1]s to take a free port", name, err)
		}
		defer c.Close()
		addrs[name] = c.Addr()
	}
	export := fmt.Sprintf("export DUALCTL_CLUSTER_A=%s DUALCTL_CLUSTER_B=%s", addrs[cluster.A], addrs[cluster.B])
	if err := a.printReport(addrs, export); err != nil {
		return err
	}
	a.stderr.Printf("Both clusters are running until Ctrl-C. With those addresses set in another shell, try:")
	a.stderr.Printf("  echo hello | dualctl produce --dir ./writer -t orders")
	a.stderr.Printf("  dualctl consume -t orders --until-end")
	<-ctx.Done()
	return nil
}
