package main

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/dualkafka/dualkafka/internal/cli/gateway"
	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/contract"
	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func startGateway(t *testing.T, s site, flags ...string) (_ *clitest.Process, address string) {
	g := s.Start(t, append([]string{"gateway", "--bind", "127.0.0.1:0"}, flags...)...).Says(`Kafka clients at \S+\n`)
	return g, regexp.MustCompile(`clients at (\S+)`).FindStringSubmatch(g.Stderr.String())[1]
}

func franzAt(t *testing.T, address string, opts ...kgo.Opt) *kgo.Client {
	c, err := kgo.NewClient(append(opts, kgo.WithContext(t.Context()), kgo.SeedBrokers(address), kgo.DefaultProduceTopic("orders"))...)
	rig.Must(t, err)
	t.Cleanup(c.Close)
	return c
}

func TestAGatewayIsWatchedLikeAWriterAndAConsumer(t *testing.T) {
	s := newSite(t)
	g, address := startGateway(t, s, "--listen", "127.0.0.1:0", "--drain-timeout", "1ms", "--json")
	url := regexp.MustCompile(`http://\S+`).FindString(g.Stderr.String())
	serves := func(path, pattern string) {
		t.Helper()
		g.Until(func() error { return answers(url+path, "200", regexp.MustCompile("(?m)"+pattern)) })
	}
	s.b.Kill()
	c := franzAt(t, address, kgo.ConsumeTopics("orders"), kgo.ConsumerGroup(`a "group"`), kgo.HeartbeatInterval(100*time.Millisecond))
	rig.Must(t, c.ProduceSync(rig.Context(t), kgo.StringRecord("one")).FirstErr())
	rig.Must(t, c.PollFetches(rig.Context(t)).Err())
	serves("/healthz", `^ok$`)
	serves("/metrics", `^dualkafka_gateway_members 1$`)
	serves("/metrics", `^dualkafka_writer_backlog_records\{cluster="b"\} 1$`)
	serves("/metrics", `^dualkafka_consumer_delivered_records_total\{group="a \\"group\\"",member="0"\} 1$`)
	s.Run(t, 0, "status").Prints(`running`)

	rig.Must(t, c.CommitUncommittedOffsets(rig.Context(t)))
	g.Signal(syscall.SIGTERM).Exits(0).Says(`fallback replay`).Prints(`"backlog":\{"a":0,"b":1\}`)
	if got := s.Run(t, 0, "consume", "--group", `a "group"`, "--until-end").Stdout.String(); got != "" {
		t.Errorf("a Go member repeats %q", got)
	}
}

func TestOnlyAClientWithACertificateReachesAGatewayWithTLS(t *testing.T) {
	s, authority, until := newSite(t), kafkatest.NewAuthority("ours"), time.Now().Add(time.Hour)
	server, dir := authority.Issue("127.0.0.1", until), t.TempDir()
	var flags []string
	for flag, pem := range map[string]string{"--tls-cert": server.CertificatePEM(), "--tls-key": server.KeyPEM(), "--tls-client-ca": authority.CertificatePEM()} {
		flags = append(flags, flag, filepath.Join(dir, flag))
		rig.Must(t, os.WriteFile(filepath.Join(dir, flag), []byte(pem), 0o600))
	}
	g, address := startGateway(t, s, flags...)
	roots := x509.NewCertPool()
	roots.AddCert(authority.Certificate)
	as := func(client kafkatest.Identity) kgo.Opt {
		return kgo.DialTLSConfig(&tls.Config{RootCAs: roots, GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return &tls.Certificate{Certificate: [][]byte{client.Certificate.Raw}, PrivateKey: client.Key}, nil
		}})
	}
	for name, opt := range map[string]kgo.Opt{
		"no TLS": kgo.ClientID("plain"), "no certificate": kgo.DialTLSConfig(&tls.Config{RootCAs: roots}),
		"another authority's": as(kafkatest.NewAuthority("theirs").Issue("client", until)),
	} {
		if franzAt(t, address, opt).Ping(rig.Context(t)) == nil {
			t.Errorf("a client with %s is served", name)
		}
	}
	rig.Must(t, franzAt(t, address, as(authority.Issue("client", until))).ProduceSync(rig.Context(t), kgo.StringRecord("one")).FirstErr())
	g.Says(`closed a connection.*tls`)
}

func TestAGatewayNamesWhatIsWrongWithItsFlags(t *testing.T) {
	s := newSite(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	defer func() { _ = taken.Close() }()
	s.Run(t, 1, "gateway", "--bind", taken.Addr().String()).Says(`--bind.*in use`)
	for flags, want := range map[string]string{
		"--bind :0":                 `not on loopback.*--tls-cert`,
		"--bind 9092":               `HOST:PORT`,
		"--advertise :9092":         `--advertise needs a host`,
		"--tls-cert a.pem":          `go together`,
		"--strategy drop":           `with block`,
		"--member-memory 1MiB":      `at least 4MiB`,
		"--dir=":                    `--dir is not set`,
		"-X enable.auto.commit=yes": `enable.auto.commit`,
	} {
		s.Run(t, 2, append([]string{"gateway"}, strings.Fields(flags)...)...).Says(want)
	}
}

func TestGatewayMetricsAreAsRecorded(t *testing.T) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(gatewayCollector(func() gateway.Status { return gateway.Status{} }))
	if problems, err := testutil.GatherAndLint(registry); len(problems) > 0 || err != nil {
		t.Fatal(problems, err)
	}
	families, err := registry.Gather()
	rig.Must(t, err)
	var lines []string
	for _, family := range families {
		lines = append(lines, fmt.Sprintf("%s %s {}", family.GetName(), strings.ToLower(family.GetType().String())))
	}
	contract.Check(t, "../../api/gateway-metrics.txt", lines)
}
