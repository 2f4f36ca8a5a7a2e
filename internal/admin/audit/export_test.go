package audit

import (
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// CompareLogs compares two logs with no broker. The first of each are gone, and the rest are read as an Auditor would.
func CompareLogs(logs [2][]*kafka.Message, gone [2]int, since time.Time, includeTrimmed bool) Partition {
	l := newLedger(0, since.UnixMilli())
	for c := range logs {
		logs[c] = logs[c][gone[c]:]
		if gone[c] > 0 {
			l.sides[c].horizon = horizon{trimmed: true, time: noTime}
			for _, m := range logs[c] {
				if r := recordOf(rig.Fetched(m), 0); !r.repaired {
					l.sides[c].horizon = horizon{true, r.time, r.stamp}
					break
				}
			}
		}
		for len(logs[c]) > 0 && logs[c][0].Timestamp.Before(since) {
			logs[c], l.sides[c].skipped = logs[c][1:], true
		}
	}
	for c, log := range logs {
		for _, m := range log {
			l.add(c, recordOf(rig.Fetched(m), 0))
		}
	}
	l.seal()
	return l.report(client.Partition{}, includeTrimmed)
}
