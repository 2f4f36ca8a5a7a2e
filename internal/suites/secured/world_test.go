//go:build kafka

package secured

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/harness"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/merge"
)

const wrongPassword = "not-the-password"

func TestSecuredClusters(t *testing.T) {
	w := world{harness.Start(t, kafkatest.Options{Secure: true})}
	for _, c := range w.Clusters() {
		rig.Must(t, c.AddScramUser(kafkatest.SuperUser))
	}
	t.Run("each way in", w.testEachWayIn)
	together(t, map[string]func(*testing.T){"failures are named": w.testFailuresAreNamed, "tokens": w.testTokens, "Java files": w.testJavaFiles}, call)
	// A command gives a cluster only seconds to answer, so these get the machine to themselves.
	together(t, map[string]func(*testing.T){"dualctl": w.testDualctl, "ACLs": w.testACLs, "companion": w.testCompanion}, call)
}

// together runs subtests at once, however few cores there are: they spend their time waiting.
func together[T any](t *testing.T, cases map[string]T, run func(*testing.T, T)) {
	var all sync.WaitGroup
	for name, c := range cases {
		all.Go(func() { t.Run(name, func(t *testing.T) { run(t, c) }) })
	}
	all.Wait()
}

func call(t *testing.T, test func(*testing.T)) { test(t) }

// A world is two secured clusters, and dualctl.
type world struct{ harness.Pair }

var notInNames = regexp.MustCompile(`\W+`)

// topic creates one named for the test on both clusters.
func (w world) topic(t *testing.T, configs map[string]string) string {
	name := notInNames.ReplaceAllString(t.Name(), "-")
	rig.Must(t, w.CreateTopic(name, 1, configs))
	return name
}

// keepsSecrets searches for every password, private key and token of the tests.
func (w world) keepsSecrets(t *testing.T, text string) {
	t.Helper()
	tokenHeader, _, _ := strings.Cut(kafkatest.UnsignedToken("", time.Time{}), ".")
	const ecKeyInPKCS8 = "MIGHAgEA"
	for _, secret := range []string{
		w.A.Security().Password, w.B.Security().Password, wrongPassword, storePassword, clientSecret, tokenHeader, ecKeyInPKCS8,
	} {
		if at := strings.Index(text, secret); at >= 0 {
			t.Errorf("a secret is shown: %s", text[max(0, at-200):at+len(secret)])
		}
	}
}

// logger takes everything, and fails the test if that includes a secret.
func (w world) logger(t *testing.T) (*slog.Logger, *clitest.Transcript) {
	var log clitest.Transcript
	t.Cleanup(func() { w.keepsSecrets(t, log.String()) })
	return slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})), &log
}

// with returns cfg with more properties, given as keys and values in turn. An empty value removes one.
func with(cfg cluster.Config, pairs ...string) cluster.Config {
	cfg.Properties = maps.Clone(cfg.Properties)
	for i := 0; i < len(pairs); i += 2 {
		cfg.Properties[pairs[i]] = pairs[i+1]
		if pairs[i+1] == "" {
			delete(cfg.Properties, pairs[i])
		}
	}
	return cfg
}

func overTLS(c *kafkatest.Cluster, l kafkatest.Listener) cluster.Config {
	return with(cluster.At(c.AddrOf(l)), "security.protocol", "ssl", "ssl.ca.location", c.Security().CAFile)
}

func byCertificate(c *kafkatest.Cluster, identity kafkatest.Identity) cluster.Config {
	return with(overTLS(c, kafkatest.MutualTLS), "ssl.certificate.pem", identity.CertificatePEM(), "ssl.key.pem", identity.KeyPEM())
}

func identityAt(c *kafkatest.Cluster) kafkatest.Identity {
	return c.Security().Authority.Issue(kafkatest.SuperUser, time.Now().Add(time.Hour))
}

func byPassword(c *kafkatest.Cluster, mechanism string) cluster.Config {
	listener := kafkatest.Scram
	if mechanism == "PLAIN" {
		listener = kafkatest.Plain
	}
	return with(overTLS(c, listener), "security.protocol", "sasl_ssl", "sasl.mechanism", mechanism,
		"sasl.username", kafkatest.SuperUser, "sasl.password", c.Security().Password)
}

type tokenSource = func(context.Context) (kafka.OAuthBearerToken, error)

func byToken(c *kafkatest.Cluster, source tokenSource) cluster.Config {
	cfg := with(overTLS(c, kafkatest.OAuth), "security.protocol", "sasl_ssl", "sasl.mechanism", "OAUTHBEARER")
	cfg.Token = source
	return cfg
}

func tokensFor(lifetime time.Duration) tokenSource {
	return func(context.Context) (kafka.OAuthBearerToken, error) {
		expires := time.Now().Add(lifetime)
		return kafka.OAuthBearerToken{TokenValue: kafkatest.UnsignedToken(kafkatest.SuperUser, expires), Principal: kafkatest.SuperUser, Expiration: expires}, nil
	}
}

func writeFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	rig.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// A flow is a writer, and a consumer in a group, on one topic.
type flow struct {
	*harness.Traffic
	t        *testing.T
	world    world
	writer   *dualwrite.Writer
	consumer *harness.Consumer
	log      *clitest.Transcript
	sent     uint64
}

func (w world) startFlow(t *testing.T, topic string, a, b cluster.Config) *flow {
	f := &flow{Traffic: harness.NewTraffic(t, 1, topic), t: t, world: w}
	var logger *slog.Logger
	logger, f.log = w.logger(t)
	var err error
	f.writer, err = dualwrite.Open(dualwrite.Options{Dir: t.TempDir(), A: a, B: b, Logger: logger})
	rig.Must(t, err)
	t.Cleanup(func() {
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		_ = f.writer.Close(ctx) // Its clusters may have been out of reach on purpose.
	})
	f.consumer = harness.Consume(t, merge.Options{A: a, B: b, Topics: f.Topics, Group: topic, GapTimeout: time.Second, Logger: logger}, f.Handle)
	t.Cleanup(func() {
		w.keepsSecrets(t, fmt.Sprintf("%+v %+v %v %#v", f.writer.Status(), f.consumer.Status(), f.consumer.Stop(), []cluster.Config{a, b}))
	})
	return f
}

// pass writes the next record, and waits until both clusters have it and the consumer has had it from both.
func (f *flow) pass() {
	f.t.Helper()
	f.sent++
	_, err := f.writer.ProduceSync(rig.Context(f.t), f.Message(judge.ID{Ordinal: f.sent}))
	rig.Must(f.t, err)
	f.consumer.Await(f.t, func() error {
		writer := f.writer.Status()
		if writer.Clusters[cluster.A].Backlog+writer.Clusters[cluster.B].Backlog > 0 || f.consumer.Status().Duplicates < f.sent {
			return fmt.Errorf("record %d has not come through both clusters: the writer has %+v", f.sent, writer)
		}
		return f.Exact()
	})
}

// finish checks that both clusters have the group's commit, and that each record came once and in order.
func (f *flow) finish() {
	f.t.Helper()
	for _, addr := range f.world.Addrs() {
		f.consumer.AwaitNoLag(f.t, addr, f.Partitions...)
	}
	rig.Must(f.t, f.consumer.Stop())
	rig.Must(f.t, f.Exact())
}
