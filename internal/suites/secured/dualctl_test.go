//go:build kafka

package secured

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

const bothHaveTwo = `"safe":2,.*"backlog":\{"a":0,"b":0\}`

// A shell runs dualctl with a file for each cluster, and searches all that it prints for secrets.
type shell struct {
	clitest.Command
	t     *testing.T
	world world
}

func (w world) shell(t *testing.T, topic string, a, b cluster.Config) shell {
	file := func(cfg cluster.Config) string {
		var text strings.Builder
		for key, value := range cfg.Properties {
			fmt.Fprintf(&text, "%s=%s\n", key, value)
		}
		return writeFile(t, "client.properties", text.String())
	}
	return shell{t: t, world: w, Command: clitest.Command{Path: w.Dualctl.Path, Dir: t.TempDir(), Env: []string{
		"DUALCTL_CONFIG_A=" + file(a), "DUALCTL_CONFIG_B=" + file(b), "DUALCTL_TOPIC=" + topic, "DUALCTL_DIR=writer",
	}}}
}

func (s shell) run(code int, args ...string) *clitest.Process {
	s.t.Helper()
	p := s.Reading("one\ntwo\n").Run(s.t, code, args...)
	s.world.keepsSecrets(s.t, p.Stdout.String()+p.Stderr.String())
	return p
}

func (w world) testDualctl(t *testing.T) {
	together(t, map[string]func(*testing.T){
		"with a password and a token": func(t *testing.T) {
			s := w.shell(t, "by-dualctl", byPassword(w.A, "SCRAM-SHA-256"), byToken(w.B, nil))
			token := writeFile(t, "token-b", kafkatest.UnsignedToken(kafkatest.SuperUser, time.Now().Add(time.Hour)))
			s.Command = s.With("DUALCTL_TOKEN_COMMAND=cat "+filepath.Dir(token)+"/token-$DUALCTL_TOKEN_CLUSTER", "DUALCTL_VERBOSE=true", "DUALCTL_PROPERTY=debug=all")
			s.run(0, "topic", "create")
			s.run(0, "produce", "--drain-timeout", "1m", "--json").Prints(bothHaveTwo).Says(`sasl.password = \[redacted\]`)
			s.run(0, "consume", "--group", "by-dualctl", "--until-end").Prints(`\Aone\ntwo\n\z`)
			s.run(0, "consume", "--group", "by-dualctl", "--until-end").Prints(`\A\z`)
		},
		"with neither right": func(t *testing.T) {
			s := w.shell(t, "never", with(byPassword(w.A, "PLAIN"), "sasl.password", wrongPassword), byToken(w.B, nil))
			s.run(2, "consume").Says(`cluster b: .*no source of tokens: give --token-command`)
			s.Command = s.With("DUALCTL_TOKEN_COMMAND=echo " + wrongPassword + "; exit 7")
			const ofA, ofB = `the broker refused the user name or password`, `--token-command: exit status 7`
			s.run(1, "topic", "create").Prints(ofA).Prints(ofB)
			s.run(1, "consume", "--until-end").Says(`^dualctl: .*cluster a: ` + ofA + `.*cluster b: .*` + ofB)
			p := s.Reading("one\n").Start(t, "produce", "--drain-timeout", "1h").Says(ofA).Says(ofB)
			w.keepsSecrets(t, p.Signal(os.Interrupt).Exits(0).Stderr.String())
		},
		"with a JKS store, converted as it says": func(t *testing.T) {
			jks := filepath.Join(t.TempDir(), "truststore.jks")
			keytool(t, "-importcert", "-file", w.A.Security().CAFile, "-keystore", jks, "-storetype", "JKS", "-storepass", storePassword)
			a := with(overTLS(w.A, kafkatest.TLS), "ssl.ca.location", "", "ssl.truststore.location", jks, "ssl.truststore.password", storePassword)
			s := w.shell(t, "converted", a, overTLS(w.B, kafkatest.TLS))
			said := s.run(2, "topic", "create").Says(`is a JKS store`).Stderr.String()
			advice := regexp.MustCompile(`'keytool (.*)', and set (\S+)`).FindStringSubmatch(said)
			keytool(t, append(strings.Fields(advice[1]), "-srcstorepass", storePassword, "-deststorepass", storePassword)...)
			s.run(0, "topic", "create", "-X", "a:"+advice[2])
		},
	}, call)
}

// testACLs holds the table in docs/connecting.md: each user has one row's ACLs, and no other.
func (w world) testACLs(t *testing.T) {
	const topic, group = "guarded", "guarded-group"
	type ops = []kafka.ACLOperation
	as := func(user string, onTopic, onGroup ops) shell {
		for _, c := range w.Clusters() {
			rig.Must(t, c.AddScramUser(user))
			rig.Must(t, c.Grant(user, kafka.ResourceTopic, topic, onTopic...))
			if len(onGroup) > 0 {
				rig.Must(t, c.Grant(user, kafka.ResourceGroup, group, onGroup...))
			}
		}
		return w.shell(t, topic, with(byPassword(w.A, "SCRAM-SHA-256"), "sasl.username", user), with(byPassword(w.B, "SCRAM-SHA-512"), "sasl.username", user))
	}
	read, write := ops{kafka.ACLOperationRead}, ops{kafka.ACLOperationWrite}

	creator := as("creator", ops{kafka.ACLOperationCreate, kafka.ACLOperationDescribe, kafka.ACLOperationDescribeConfigs}, nil)
	creator.run(0, "topic", "create").Prints(`b +1 +created`)
	creator.run(0, "topic", "create").Prints(`b +1 +exists`)

	writer := as("writer", write, nil)
	writer.run(0, "produce", "--drain-timeout", "1m", "--json").Prints(bothHaveTwo)
	writer.run(1, "consume", "--until-end").Says(`^dualctl: .*Topic authorization failed`)

	reader := as("reader", read, nil)
	reader.run(0, "consume", "--until-end").Prints(`\Aone\ntwo\n\z`)
	reader.Start(t, "consume", "--group", group).Says(`Group authorization failed`).Kill()
	reader.Reading("x\n").Start(t, "produce", "--drain-timeout", "1h").Says(`needs the ACL Write on the topic`).Kill()

	reader.run(0, "audit", "--settle", "0s", "--json").Prints(`"both":2,`)
	as("checker", ops{kafka.ACLOperationDescribe, kafka.ACLOperationDescribeConfigs}, nil).run(0, "check")

	member := as("member", read, read)
	member.run(0, "consume", "--group", group, "--until-end").Prints(`\Aone\ntwo\n\z`)
	member.run(0, "consume", "--group", group, "--until-end").Prints(`\A\z`)

	describe := ops{kafka.ACLOperationDescribe}
	onlooker := as("onlooker", describe, describe)
	onlooker.run(0, "group", "describe", "--group", group, "--json").Prints(`"cluster":"b","committed":2,"offset":2,"end":2,`).Prints(`"warnings":\[\]`)
	reset := []string{"group", "reset", "--group", group, "--to", "earliest", "--execute"}
	onlooker.run(1, reset...).Says(`authorization failed`)
	member.run(0, reset...)
	member.run(0, "consume", "--group", group, "--until-end").Prints(`\Aone\ntwo\n\z`)

	writer.run(0, "produce", "--dir", "lopsided", "--config-b=", "--drain-timeout", "1m")
	repairer := as("repairer", ops{kafka.ACLOperationRead, kafka.ACLOperationWrite, kafka.ACLOperationDescribeConfigs}, nil)
	repairer.run(0, "repair", "--settle", "0s", "--execute", "--json").Prints(`"copied_to_b":2,`)
}
