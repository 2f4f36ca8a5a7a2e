package main

import (
	"encoding/hex"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func (s site) limitMessages(t *testing.T, bytes string) {
	for _, addr := range []string{s.a.Addr(), s.b.Addr()} {
		admin, err := kafka.NewAdminClient(&kafka.ConfigMap{"bootstrap.servers": addr})
		rig.Must(t, err)
		results, err := admin.IncrementalAlterConfigs(rig.Context(t), []kafka.ConfigResource{{
			Type: kafka.ResourceTopic, Name: "orders",
			Config: []kafka.ConfigEntry{{Name: "max.message.bytes", Value: bytes, IncrementalOperation: kafka.AlterConfigOpTypeSet}},
		}})
		admin.Close()
		if err != nil || results[0].Error.Code() != kafka.ErrNoError {
			t.Fatal(results, err)
		}
	}
}

func TestDeadLettersOfALiveWriter(t *testing.T) {
	s := newSite(t)
	large := func(seed uint64) string { return hex.EncodeToString(rig.Noise(seed, 2000)) }
	rig.HideSettings(s.a, s.b)
	s.limitMessages(t, "1000")
	_, input := startOnPipe(t, s.Command, "produce")
	feed(t, input, large(1), large(2))
	tool := s.With("DUALCTL_CLUSTER_A=", "DUALCTL_CLUSTER_B=")
	rig.Await(t, func() error {
		return fallback.DeadLetters(t.Context(), s.dir, fallback.Selection{IDs: []uint64{1, 2}}, func(fallback.DeadLetter) error { return nil })
	})
	tool.Run(t, 3, "status", "--check").Prints(`^DATA AT RISK: .* 2 dead letters`).Prints(`dualctl fallback dead list --dir `)
	tool.Run(t, 0, "fallback", "dead", "purge", "--execute", "2").Says(`deleted 1 dead letter`)
	tool.Run(t, 1, "fallback", "dead", "retry").Says(`1 dead letter kept`)
	tool.Run(t, 0, "fallback", "dead", "list").Prints(`^3 +orders +0 +\S+:1 `)
	s.limitMessages(t, "100000")
	tool.Run(t, 0, "fallback", "dead", "retry").Prints(`^returned 1 dead letter`).Prints(`^b +1 +0$`)
	tool.Run(t, 0, "status", "--check").Prints(`^epoch +1$`)
	s.bothHold(t, []string{large(1)})
}

func TestDeadLettersAreListedPurgedAndRetried(t *testing.T) {
	s := newSite(t)
	large := func(seed uint64) string { return hex.EncodeToString(rig.Noise(seed, 2000)) }
	rig.HideSettings(s.a, s.b)
	s.limitMessages(t, "1000")
	s.Reading(text([]string{"first", large(1), large(2), large(3), "last"})).Run(t, 1, "produce")
	consume := []string{"consume", "--group", "billing", "--gap-timeout", "100ms", "--until-end", "--json"}
	s.Run(t, 0, consume...).Says(`gap: .*seq 2-4`)

	s.Run(t, 0, "fallback", "dead", "list").Prints(`^2 +orders +0 +1:\w+:1:\w+:3 +\w+ +4,000 +(no|yes) +a: Message size too large; b: Message size too large$`)
	s.Run(t, 0, "fallback", "dead", "list", "--json", "3").Prints(`^\{"dead_letters":\[\{"id":3,.*"reasons":\{"a":"Message size too large","b":[^{]*\]\}$`)
	s.Run(t, 0, "fallback", "dead", "list", "--records", "1").Prints(`"value":"` + large(1) + `"`)
	s.Run(t, 2, "fallback", "dead", "list", "one").Says(`argument 1 is not the ID`)
	s.Run(t, 2, "fallback", "dead", "purge", "--execute", "1", "9").Says(`no such dead letter: 9`)
	s.Run(t, 0, "fallback", "dead", "purge", "--execute", "-t", "other").Says(`no dead letter in the topics given`)
	s.Run(t, 0, "fallback", "dead", "purge").Says(`nothing was changed; to delete 3 dead letters`)
	s.Run(t, 0, "fallback", "dead", "purge", "--execute", "2").Says(`deleted 1 dead letter`)

	s.Run(t, 1, "fallback", "dead", "retry", "1").Says(`1 dead letter kept`)
	s.Run(t, 0, "fallback", "dead", "list").Prints(`^4 +orders +0 +\S+:2 `)

	s.limitMessages(t, "100000")
	s.With("DUALCTL_CLUSTER_A=", "DUALCTL_CLUSTER_B=").Run(t, 0, "fallback", "dead", "retry", "4").
		Prints(`^returned 1 dead letter`).Says(`dualctl fallback replay`)
	s.Run(t, 0, "fallback", "list").Prints(`^orders +0 +1 +1 +1 +1 `)
	s.Run(t, 0, "fallback", "dead", "retry", "--json").Prints(`"shipped":\{"a":2,"b":2\}.*"dead_letters":0,.*"retried":1\}$`)

	type arrival struct {
		Value string
		Late  bool
	}
	lines := s.Run(t, 0, consume...).Stdout.Lines()
	for i, want := range []arrival{{large(1), true}, {large(3), true}} {
		if len(lines) != 2 || decode[arrival](t, lines[i]) != want {
			t.Fatalf("got %.150q", lines)
		}
	}
}
