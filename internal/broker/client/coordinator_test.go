package client_test

import (
	"log/slog"
	"testing"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// What this guards against ends the test binary with a failed assertion in librdkafka.
func TestACoordinatorThatIsFoundTooLateDoesNoHarm(t *testing.T) {
	for name, ask := range map[string]func(*client.Group) error{
		"Describe": func(g *client.Group) error {
			_, err := g.Describe()
			return err
		},
		"CommittedTopics": func(g *client.Group) error {
			_, err := g.CommittedTopics()
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := rig.Cluster(t, nil)
			var groups [2]*client.Group
			for i := range groups {
				g, err := client.NewGroup(client.Target{Config: cluster.At(c.Addr()), Log: slog.New(slog.DiscardHandler)}, "group")
				rig.Must(t, err)
				rig.Await(t, func() error {
					_, err := g.Survey(nil)
					return err
				})
				groups[i] = g
			}
			kept, closed := groups[0], groups[1]
			defer kept.Close()

			c.Freeze()
			for _, g := range groups {
				if ask(g) == nil {
					t.Error("a frozen cluster has answered")
				}
			}
			go c.Thaw()
			closed.Close()
			rig.Await(t, func() error { return ask(kept) })
		})
	}
}
