package dualwrite_test

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func withPassword(addr, password string) cluster.Config {
	return cluster.Config{Properties: kafka.ConfigMap{
		"bootstrap.servers": addr, "security.protocol": "sasl_plaintext", "sasl.mechanism": "PLAIN",
		"sasl.username": "orders", "sasl.password": password,
	}}
}

func TestPrintingAWriterShowsNoSecret(t *testing.T) {
	p := newPair(t, 1)
	p.killBoth()
	opts := p.options(func(o *dualwrite.Options) { o.A = withPassword(p.a.Addr(), "hunter22") })
	w := open(t, opts)
	for _, verb := range []string{"%v", "%+v", "%#v", "%s"} {
		for _, value := range []any{opts, &opts, w.Writer} {
			if text := fmt.Sprintf(verb, value); strings.Contains(text, "hunter22") || !strings.Contains(text, p.dir) {
				t.Errorf("%s of a %T: %.400s", verb, value, text)
			}
		}
	}
}

func TestANewCauseOfAnOutageIsLogged(t *testing.T) {
	t.Parallel()
	c, err := sandbox.Start(sandbox.Options{Extra: []kfake.Opt{kfake.EnableSASL(), kfake.Superuser("PLAIN", "orders", "right")}})
	rig.Must(t, err)
	t.Cleanup(c.Close)
	c.Kill()
	var log clitest.Transcript
	logged := func(text string) {
		t.Helper()
		rig.Await(t, func() error {
			if !strings.Contains(log.String(), text) {
				return errors.New("the log lacks " + text + ":\n" + log.String())
			}
			return nil
		})
	}
	open(t, dualwrite.Options{Dir: t.TempDir(), A: withPassword(c.Addr(), "hunter22"), Logger: slog.New(slog.NewTextHandler(&log, nil))})
	logged("cluster is down")
	rig.Must(t, c.Restart())
	logged("the broker refused the user name or password")
}
