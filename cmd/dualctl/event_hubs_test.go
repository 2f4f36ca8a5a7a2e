package main

import (
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// The broker has the login and the limits that Event Hubs publishes, and throttles the first records.
func TestABrokerWithTheLimitsOfEventHubs(t *testing.T) {
	t.Parallel()
	hub, err := sandbox.Start(sandbox.Options{
		Topics: map[string]int32{"orders": 1},
		Extra:  []kfake.Opt{kfake.EnableSASL(), kfake.Superuser("PLAIN", "$ConnectionString", "key")},
	})
	rig.Must(t, err)
	t.Cleanup(hub.Close)
	var requestTimeout, session atomic.Int32
	hub.Fake().Fault(
		kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.PolicyViolation, Count: 2, When: func(r kmsg.Request) bool {
			requestTimeout.Store(r.(*kmsg.ProduceRequest).TimeoutMillis)
			return true
		}},
		kfake.Fault{Keys: []kmsg.Key{kmsg.JoinGroup}, Count: -1, When: func(r kmsg.Request) bool {
			session.Store(r.(*kmsg.JoinGroupRequest).SessionTimeoutMillis)
			return false
		}},
	)
	login := []string{
		"-a", hub.Addr(), "-t", "orders", "-X", "security.protocol=sasl_plaintext", "-X", "sasl.mechanism=PLAIN",
		"-X", "sasl.username=$ConnectionString", "-X", "sasl.password=key",
	}
	cmd := dualctl(t)
	cmd.Reading("one\ntwo\n").Run(t, 0, append(login, "produce", "--dir", "writer", "--drain-timeout", "1m")...)
	cmd.Run(t, 0, append(login, "consume", "--group", "billing", "--until-end")...).Prints(`\Aone\ntwo\n\z`)
	if requestTimeout.Load() <= 20_000 || session.Load() < 30_000 {
		t.Errorf("request.timeout.ms was %d, and session.timeout.ms %d", requestTimeout.Load(), session.Load())
	}
}
