package clitest

import (
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
)

type scriptClusters map[string]*sandbox.Cluster

// ScriptCluster returns cluster "a" or "b" of a script.
func ScriptCluster(ts *testscript.TestScript, name string) *sandbox.Cluster {
	c := state(ts).clusters[name]
	if c == nil {
		ts.Fatalf("there is no cluster %q; \"clusters\" starts a and b", name)
	}
	return c
}

func startClusters(ts *testscript.TestScript, args []string) {
	topics := map[string]int32{}
	for _, arg := range args {
		topic, count, _ := strings.Cut(arg, "=")
		partitions, err := strconv.ParseInt(count, 10, 32)
		ts.Check(err)
		topics[topic] = int32(partitions)
	}
	started := scriptClusters{}
	for _, name := range []string{"a", "b"} {
		c, err := sandbox.Start(sandbox.Options{Topics: topics})
		ts.Check(err)
		ts.Defer(c.Close)
		ts.Setenv("DUALCTL_CLUSTER_"+strings.ToUpper(name), c.Addr())
		started[name] = c
	}
	state(ts).clusters = started
}

func changeClusters(ts *testscript.TestScript, args []string) {
	for _, name := range args[1:] {
		switch c := ScriptCluster(ts, name); args[0] {
		case "kill":
			c.Kill()
		case "restart":
			ts.Check(c.Restart())
		case "freeze":
			c.Freeze()
		case "thaw":
			c.Thaw()
		case "replace":
			ts.Check(c.Replace())
		default:
			ts.Fatalf("%q is not kill, restart, freeze, thaw or replace", args[0])
		}
	}
}
