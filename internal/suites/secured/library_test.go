//go:build kafka

package secured

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/overflow"
	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func (w world) testEachWayIn(t *testing.T) {
	together(t, map[string][2]cluster.Config{
		"TLS and SCRAM-SHA-256":         {overTLS(w.A, kafkatest.TLS), byPassword(w.B, "SCRAM-SHA-256")},
		"mutual TLS and PLAIN":          {byCertificate(w.A, identityAt(w.A)), byPassword(w.B, "PLAIN")},
		"SCRAM-SHA-512 and OAUTHBEARER": {byPassword(w.A, "SCRAM-SHA-512"), byToken(w.B, tokensFor(time.Hour))},
	}, func(t *testing.T, pair [2]cluster.Config) {
		topic := w.topic(t, map[string]string{"message.timestamp.after.max.ms": "60000"})
		f := w.startFlow(t, topic, with(pair[0], "debug", "all"), with(pair[1], "debug", "all"))
		f.pass()

		// A refusal ends an idempotent producer, so what follows goes through a rebuilt one.
		early := &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &topic}, Value: []byte("from tomorrow"), Timestamp: time.Now().Add(24 * time.Hour)}
		rig.Must(t, f.writer.Produce(t.Context(), early, nil))
		rig.Await(t, func() error {
			if s := f.writer.Status(); s.DeadLetters == 0 {
				return fmt.Errorf("the record has not been refused: %+v", s)
			}
			return nil
		})
		f.pass()
		f.finish()
		if !strings.Contains(f.log.String(), "ssl.ca.location = ") {
			t.Error("librdkafka's dump of its properties is not in the log, so it was not searched for secrets")
		}
	})
}

func (w world) testFailuresAreNamed(t *testing.T) {
	c, tomorrow := w.B, time.Now().Add(24*time.Hour)
	failing := func(context.Context) (kafka.OAuthBearerToken, error) {
		return kafka.OAuthBearerToken{}, errors.New("the vault is sealed")
	}
	hanging := func(ctx context.Context) (kafka.OAuthBearerToken, error) {
		<-ctx.Done()
		return kafka.OAuthBearerToken{}, ctx.Err()
	}
	nobody := func(context.Context) (kafka.OAuthBearerToken, error) {
		return kafka.OAuthBearerToken{TokenValue: kafkatest.UnsignedToken("", tomorrow), Principal: "nobody", Expiration: tomorrow}, nil
	}
	type failure struct {
		cfg  cluster.Config
		want string
	}
	topic := w.topic(t, nil)
	together(t, map[string]failure{
		"wrong PLAIN password":  {with(byPassword(c, "PLAIN"), "sasl.password", wrongPassword), `^the broker refused the user name or password: `},
		"wrong SCRAM password":  {with(byPassword(c, "SCRAM-SHA-512"), "sasl.password", wrongPassword), `^the broker refused the user name or password: `},
		"quoted password":       {with(byPassword(c, "PLAIN"), "sasl.password", `"`+c.Security().Password+`"`), `the quotes around sasl.password`},
		"wrong mechanism":       {with(byPassword(c, "PLAIN"), "sasl.mechanism", "SCRAM-SHA-256"), `^the broker does not offer this sasl.mechanism: .*PLAIN`},
		"untrusted server":      {with(overTLS(c, kafkatest.TLS), "ssl.ca.location", w.A.Security().CAFile), `is not trusted: it comes from "CN=kafka-b CA"`},
		"expired server":        {overTLS(c, kafkatest.Expired), `^the certificate of broker \S+ expired at `},
		"misnamed server":       {overTLS(c, kafkatest.Misnamed), `is for "other.invalid", not for 127.0.0.1`},
		"no client certificate": {overTLS(c, kafkatest.MutualTLS), `^the broker wants a client certificate`},
		"untrusted client":      {byCertificate(c, identityAt(w.A)), `^the broker refused the client certificate`},
		"expired client":        {byCertificate(c, c.Security().Authority.Issue(kafkatest.SuperUser, time.Now().Add(-time.Hour))), `^the broker refused the client certificate`},
		"plaintext against TLS": {cluster.At(c.AddrOf(kafkatest.TLS)), `^the broker (uses|.* may use) TLS on this port`},
		"TLS against plaintext": {with(overTLS(c, kafkatest.TLS), "bootstrap.servers", c.Addr()), `may not use TLS on this port`},
		"no SASL against SASL":  {overTLS(c, kafkatest.Plain), `may want SASL`},
		"SASL against none":     {with(byPassword(c, "PLAIN"), "bootstrap.servers", c.AddrOf(kafkatest.TLS)), `^the broker does not use SASL on this port`},
		"refused token":         {byToken(c, nobody), `^the broker refused the OAUTHBEARER token`},
		"failing token source":  {byToken(c, failing), `^no OAUTHBEARER token could be had: the vault is sealed$`},
		"hanging token source":  {byToken(c, hanging), `token was asked for, and has not come yet`},
	}, func(t *testing.T, c failure) {
		f, want := w.startFlow(t, topic, c.cfg, cluster.Config{}), regexp.MustCompile(c.want)
		rig.Await(t, func() error {
			for _, err := range []error{f.writer.Status().Clusters[0].Err, f.consumer.Status().Clusters[0].Err} {
				if err == nil || !want.MatchString(err.Error()) {
					return fmt.Errorf("got %v, want %s", err, want) //nolint:errorlint // It may be nil.
				}
			}
			return nil
		})
	})
}

// The broker ends a session when its token expires, so a record that passes after that proves a refresh.
func (w world) testTokens(t *testing.T) {
	const lifetime = 6 * time.Second
	together(t, map[string]func(*testing.T){
		"are refreshed": func(t *testing.T) {
			f := w.startFlow(t, w.topic(t, nil), byToken(w.A, tokensFor(lifetime)), byToken(w.B, tokensFor(lifetime)))
			for until := time.Now().Add(2 * lifetime); time.Now().Before(until); time.Sleep(lifetime / 20) {
				f.pass()
			}
			f.pass()
			f.finish()
		},
		"can fail for a while": func(t *testing.T) {
			var sealed atomic.Bool
			source := func(ctx context.Context) (kafka.OAuthBearerToken, error) {
				if sealed.Load() {
					return kafka.OAuthBearerToken{}, errors.New("the vault is sealed")
				}
				return tokensFor(lifetime)(ctx)
			}
			f := w.startFlow(t, w.topic(t, nil), byPassword(w.A, "PLAIN"), byToken(w.B, source))
			f.pass()
			sealed.Store(true)
			rig.Await(t, func() error {
				if s := f.writer.Status().Clusters[cluster.B]; s.State != dualwrite.Down || !strings.Contains(s.Err.Error(), "the vault is sealed") {
					return fmt.Errorf("cluster b is %+v", s)
				}
				return nil
			})
			sealed.Store(false)
			f.pass()
			f.finish()
		},
	}, call)
}

// testCompanion uses the clients themselves: only a large fleet of writers makes a checkpoint outgrow a commit.
func (w world) testCompanion(t *testing.T) {
	const user = "large-group"
	rig.Must(t, w.A.Grant(user, kafka.ResourceTopic, checkpoint.CompanionTopic, kafka.ACLOperationCreate, kafka.ACLOperationRead, kafka.ACLOperationWrite))
	logger, _ := w.logger(t)
	target := client.Target{Log: logger, Config: byToken(w.A, func(context.Context) (kafka.OAuthBearerToken, error) {
		expires := time.Now().Add(time.Hour)
		return kafka.OAuthBearerToken{TokenValue: kafkatest.UnsignedToken(user, expires), Principal: user, Expiration: expires}, nil
	})}
	ref := checkpoint.OverflowRef{}.Next([]byte("overflow"))
	rig.Await(t, func() error { // A new topic takes a moment to get its leader.
		companion, err := overflow.NewWriter(target)
		if err != nil {
			return err
		}
		defer companion.Close()
		chunks, err := companion.Write(map[string][]byte{"key": []byte("overflow")})
		ref.Chunks = chunks["key"]
		return err
	})
	rig.Await(t, func() error {
		overflows := overflow.Reader{Target: target}
		defer overflows.Close()
		got := overflows.Read(map[client.Partition]checkpoint.OverflowRef{{}: ref})[client.Partition{}]
		if got.Err == nil && string(got.Overflow) != "overflow" {
			t.Fatalf("got %q", got.Overflow)
		}
		return got.Err
	})
}
