package main

import (
	"context"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/dualkafka/dualkafka/internal/testkit/audittest"
	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func init() {
	scriptCommands["stamped"], scriptCommands["trim"] = appendStamped, trimLog
}

// appendStamped is "stamped a|b TOPIC PARTITION WORD...", with the words of audittest.Messages.
func appendStamped(ts *testscript.TestScript, _ bool, args []string) {
	partition, err := strconv.Atoi(args[2])
	ts.Check(err)
	producer, err := kgo.NewClient(kgo.SeedBrokers(clitest.ScriptCluster(ts, args[0]).Addr()), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	ts.Check(err)
	defer producer.Close()
	var records []*kgo.Record
	for _, m := range audittest.Messages(args[1], 0, strings.Join(args[3:], " ")) {
		r := &kgo.Record{Topic: args[1], Partition: int32(partition), Value: m.Value, Timestamp: m.Timestamp}
		for _, h := range m.Headers {
			r.Headers = append(r.Headers, kgo.RecordHeader(h))
		}
		records = append(records, r)
	}
	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	ts.Check(producer.ProduceSync(ctx, records...).FirstErr())
}

// trimLog is "trim a|b TOPIC OFFSET", for partition 0.
func trimLog(ts *testscript.TestScript, _ bool, args []string) {
	offset, err := strconv.ParseInt(args[2], 10, 64)
	ts.Check(err)
	ts.Check(clitest.ScriptCluster(ts, args[0]).Fake().DeleteRecords(args[1], 0, offset))
}
