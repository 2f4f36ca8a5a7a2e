package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/base/words"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/cli/send"
	"github.com/dualkafka/dualkafka/internal/store/control"
	"github.com/dualkafka/dualkafka/internal/store/directory"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

const planHelp = "\n\nWithout --execute it shows its plan and changes nothing. A writer may be running.\nIf none is, give the clusters (-a and -b), so that their copies can be checked."

func (a *app) fallbackDiscardCommand() *cobra.Command {
	return a.amendCommand(&cobra.Command{
		Use:   "discard",
		Short: "Delete a topic's backlog",
		Long: `Delete all that a writer's directory owes the clusters of one --topic. The plan says
how many of those records exist nowhere else. Dead letters stay.` + planHelp,
		Example: "  dualctl fallback discard --dir ./writer -t ordres\n  dualctl fallback discard --dir ./writer -t ordres --execute",
	}, func() (outbox.Amendment, error) {
		topic, err := a.oneTopic()
		return outbox.Amendment{Action: outbox.Discard, Topic: topic}, err
	})
}

func (a *app) fallbackMoveCommand() *cobra.Command {
	var to string
	var reroute bool
	cmd := a.amendCommand(&cobra.Command{
		Use:   "move",
		Short: "Readdress a topic's backlog to another topic",
		Long: `Readdress the records of one --topic that no cluster has yet, in order. The writer
routes them as if they had been produced to the new topic, and gives them new stamps.
Records that one cluster has stay owed to the other, under their old topic.` + planHelp,
		Example: "  dualctl fallback move --dir ./writer -t ordres --to orders\n  dualctl fallback move --dir ./writer -t ordres --to orders --execute",
	}, func() (outbox.Amendment, error) {
		topic, err := a.oneTopic()
		switch {
		case err != nil:
		case to == "":
			err = errors.New("give the new topic with --to")
		case to == topic && !reroute:
			err = errors.New("--to names the same topic as --topic, which makes sense only with --reroute")
		default:
			err = client.CheckTopic(to)
		}
		return outbox.Amendment{Action: outbox.Move, Topic: topic, To: to, Reroute: reroute}, err
	})
	cmd.Flags().StringVar(&to, "to", "", "the topic that the records are to go to")
	cmd.Flags().BoolVar(&reroute, "reroute", false, "route by key also the records that asked for a partition; within one topic, move only those whose partition does not exist")
	return cmd
}

func (a *app) fallbackRetireCommand() *cobra.Command {
	var name string
	cmd := a.amendCommand(&cobra.Command{
		Use:   "retire",
		Short: "Stop owing a cluster that is gone for good",
		Long: `Delete the records that only the retired cluster was still owed, and make the
directory one of a single cluster, which is then called a. Every record that this
cluster lacks stays. A running writer must have been started without the retired one.

If no writer is running, give the remaining cluster, so that its copies can be checked.
Without --execute it shows its plan and changes nothing.`,
		Example: "  dualctl fallback retire --dir ./writer --cluster b\n  dualctl fallback retire --dir ./writer --cluster b --execute",
	}, func() (outbox.Amendment, error) {
		var retired cluster.Name
		if err := retired.UnmarshalText([]byte(name)); err != nil {
			return outbox.Amendment{}, fmt.Errorf("--cluster: %w", err)
		}
		return outbox.Amendment{Action: outbox.Retire, Cluster: int(retired)}, nil
	})
	cmd.Flags().StringVar(&name, "cluster", "", "the cluster that is gone, a or b, as 'dualctl status' names it")
	return cmd
}

func (a *app) oneTopic() (string, error) {
	if len(a.topics) != 1 {
		return "", errors.New("give exactly one --topic")
	}
	return a.topics[0], client.CheckTopic(a.topics[0])
}

// amendCommand completes a command that changes a backlog, as fromFlags says.
func (a *app) amendCommand(cmd *cobra.Command, fromFlags func() (outbox.Amendment, error)) *cobra.Command {
	var execute bool
	cmd.Args, cmd.PreRunE = atMost(0), a.needDir
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		amendment, err := fromFlags()
		if err != nil {
			return usageError{err}
		}
		return a.amend(cmd.Context(), control.Amendment{Amendment: amendment, Execute: execute})
	}
	addExecute(cmd.Flags(), &execute)
	return cmd
}

type amendDocument struct {
	InNoCluster  uint64 `json:"in_no_cluster"`
	InOneCluster uint64 `json:"in_one_cluster"`
	GivenUp      uint64 `json:"given_up"`
	Executed     bool   `json:"executed"`
}

func (a *app) amend(ctx context.Context, change control.Amendment) error {
	status, err := directory.ReadStatus(ctx, a.dir)
	if err != nil {
		return err
	}
	var targets []client.Target
	if !status.Live && a.clustersGiven() {
		pair, err := a.clusters()
		if err != nil {
			return err
		}
		if err := client.CheckPair(pair.A, pair.B, client.Role{}); err != nil {
			return usageError{err}
		}
		for _, cfg := range client.Clusters(pair.A, pair.B) {
			targets = append(targets, client.Target{Config: cfg, Log: a.logger()})
		}
	}
	var answers [2]bool
	for c, s := range status.Clusters {
		answers[c] = status.Live && s.State != dualwrite.Down.String()
	}
	a.stderr.Progress("working on " + a.dir)
	effect, err := directory.Amend(ctx, a.dir, change, func(stored outbox.Stored) (lacking [2][]string) {
		lacking, answers = send.Lacking(targets, stored)
		return lacking
	})
	a.stderr.Progress("")
	if err != nil {
		return err
	}
	for c, s := range status.Clusters {
		if retired := change.Action == outbox.Retire && c == change.Cluster; retired {
			a.stderr.Printf("the cluster to retire, %s, has the id %s", cluster.Name(c), cmp.Or(s.ID, "(never reached)"))
		} else if !answers[c] && effect.InOneCluster > 0 {
			a.stderr.Printf("note: cluster %s was not reached, so it is taken to have what it once confirmed", cluster.Name(c))
		}
	}
	a.noteDamage(status)
	err = a.printReport(amendDocument{effect.InNoCluster, effect.InOneCluster, effect.GivenUp, change.Execute}, amendLines(change.Amendment, effect)...)
	switch {
	case !change.Execute:
		a.stderr.Printf("nothing was changed; to carry this out, run it again with --execute")
	case change.Action == outbox.Move && effect.InNoCluster > 0:
		a.stderr.Printf("done; the writer sends them, or run: %s", a.command("fallback replay"))
	case change.Action == outbox.Retire:
		a.stderr.Printf("done; give the writer the remaining cluster as a, and a new one as b when there is one")
	default:
		a.stderr.Printf("done")
	}
	return err
}

func amendLines(change outbox.Amendment, effect outbox.Effect) []string {
	inNone, inOne := words.Count(effect.InNoCluster, "record"), words.Count(effect.InOneCluster, "record")
	switch change.Action {
	case outbox.Discard:
		return []string{
			fmt.Sprintf("delete: %s of topic %s with no copy anywhere else", inNone, change.Topic),
			fmt.Sprintf("delete: %s of topic %s with a copy in one cluster", inOne, change.Topic),
		}
	case outbox.Move:
		return []string{
			fmt.Sprintf("move: %s in no cluster, from topic %s to %s", inNone, change.Topic, change.To),
			fmt.Sprintf("keep: %s of topic %s with a copy in one cluster", inOne, change.Topic),
		}
	default:
		retired := cluster.Name(change.Cluster)
		lines := []string{
			fmt.Sprintf("delete: %s owed to cluster %s, with a copy in cluster %s", inOne, retired, 1-retired),
			fmt.Sprintf("keep: %s with no copy in cluster %s", inNone, 1-retired),
		}
		if effect.GivenUp > 0 {
			lines = append(lines, fmt.Sprintf("lost: %s given up for cluster %s, unless a repair has copied them", words.Count(effect.GivenUp, "record"), 1-retired))
		}
		return lines
	}
}
