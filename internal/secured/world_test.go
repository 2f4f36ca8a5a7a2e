//go:build kafka

package secured

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/clitest"
	"github.com/dualkafka/dualkafka/internal/kafkatest"
	"github.com/dualkafka/dualkafka/internal/rig"
	"github.com/dualkafka/dualkafka/merge"
)

const wrongPassword = "not-the-password"

func TestSecuredClusters(t *testing.T) {
	w := world{Project: kafkatest.New(t, kafkatest.Options{Secure: true}), binary: filepath.Join(t.TempDir(), "dualctl")}
	var building sync.WaitGroup
	building.Go(func() {
		if out, err := exec.Command("go", "build", "-o", w.binary, "../../cmd/dualctl").CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
		}
	})
	err := w.Up()
	building.Wait()
	rig.Must(t, err)
	for _, c := range w.both() {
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
type world struct {
	*kafkatest.Project
	binary string
}

func (w world) both() []*kafkatest.Cluster { return []*kafkatest.Cluster{w.A, w.B} }

var notInNames = regexp.MustCompile(`\W+`)

// topic creates one named for the test on both clusters.
func (w world) topic(t *testing.T, configs map[string]string) string {
	name := notInNames.ReplaceAllString(t.Name(), "-")
	for _, c := range w.both() {
		rig.Must(t, c.CreateTopic(name, 1, configs))
	}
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
		if cfg.Properties[pairs[i]] = pairs[i+1]; pairs[i+1] == "" {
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
	t        *testing.T
	world    world
	topic    string
	writer   *dualwrite.Writer
	consumer *merge.Consumer
	log      *clitest.Transcript
	received clitest.Transcript
	sent     int
	// stop ends the consumer's run.
	stop func() error
}

func (w world) startFlow(t *testing.T, topic string, a, b cluster.Config) *flow {
	f := &flow{t: t, world: w, topic: topic}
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
	f.consumer, err = merge.Open(merge.Options{A: a, B: b, Topics: []string{topic}, Group: topic, GapTimeout: time.Second, Logger: logger})
	rig.Must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() {
		ended <- f.consumer.Run(ctx, func(_ context.Context, batch *merge.Batch) error {
			for _, r := range batch.Records {
				_, _ = fmt.Fprintf(&f.received, "%s\n", r.Value)
			}
			return nil
		})
	}()
	f.stop = sync.OnceValue(func() error { cancel(); return <-ended })
	t.Cleanup(func() {
		w.keepsSecrets(t, fmt.Sprintf("%+v %+v %v %#v", f.writer.Status(), f.consumer.Status(), f.stop(), []cluster.Config{a, b}))
	})
	return f
}

func (f *flow) message(value string) *kafka.Message {
	return &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &f.topic}, Value: []byte(value)}
}

// pass writes the next number, and waits until both clusters have it and the consumer has had it from both.
func (f *flow) pass() {
	f.t.Helper()
	f.sent++
	_, err := f.writer.ProduceSync(rig.Context(f.t), f.message(strconv.Itoa(f.sent)))
	rig.Must(f.t, err)
	rig.Await(f.t, func() error {
		writer, consumer := f.writer.Status(), f.consumer.Status()
		if writer.Clusters[cluster.A].Backlog+writer.Clusters[cluster.B].Backlog > 0 || int(consumer.Duplicates) < f.sent || len(f.received.Lines()) < f.sent {
			return fmt.Errorf("record %d has not come through both clusters:\n%+v\n%+v", f.sent, writer, consumer)
		}
		return nil
	})
}

// finish checks that each record came once and in order, and that both clusters have the group's commit.
func (f *flow) finish() {
	f.t.Helper()
	lines := f.received.Lines()
	for i, line := range lines {
		if line != strconv.Itoa(i+1) || len(lines) != f.sent {
			f.t.Fatalf("sent 1 to %d, and received %v", f.sent, lines)
		}
	}
	for _, c := range f.world.both() {
		admin, err := kafka.NewAdminClient(&kafka.ConfigMap{"bootstrap.servers": c.Addr()})
		rig.Must(f.t, err)
		defer admin.Close()
		rig.Await(f.t, func() error {
			result, err := admin.ListConsumerGroupOffsets(rig.Context(f.t), []kafka.ConsumerGroupTopicPartitions{{
				Group: f.topic, Partitions: []kafka.TopicPartition{{Topic: &f.topic}},
			}})
			if err != nil {
				return err
			}
			if offset := result.ConsumerGroupsTopicPartitions[0].Partitions[0].Offset; int(offset) < f.sent {
				return fmt.Errorf("%s has the commit %v, after %d records", c.Name(), offset, f.sent)
			}
			return nil
		})
	}
	rig.Must(f.t, f.stop())
}
