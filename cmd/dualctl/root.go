package main

import (
	"encoding/json"
	"errors"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/words"
	"github.com/dualkafka/dualkafka/internal/cli/connect"
	"github.com/dualkafka/dualkafka/internal/cli/console"
)

// An app is the streams and the flags that all commands share.
type app struct {
	stdout *console.Output
	stderr *console.Messages

	settings      connect.Settings
	dir, group    string
	listen        string
	topics        []string
	json, verbose bool
}

func (a *app) rootCommand() *cobra.Command {
	root := commandGroup("dualctl", "Keep a Kafka stream flowing when a whole cluster fails", `  dualctl demo
  dualctl produce -a kafka-a:9092 -b kafka-b:9092 --dir ./writer -t orders orders.txt
  dualctl consume -a kafka-a:9092 -b kafka-b:9092 -t orders --group billing`,
		a.demoCommand(), a.sandboxCommand(), a.produceCommand(), a.consumeCommand(), a.gatewayCommand(),
		a.benchCommand(), a.versionCommand(), a.completionCommand(),
		a.checkCommand(), a.auditCommand(), a.repairCommand(), a.watchCommand(), a.statusCommand(), a.fallbackCommand(),
		commandGroup("topic", "Manage topics on both clusters", topicCreateExample, a.topicCreateCommand(), a.topicListCommand()),
		commandGroup("group", "Inspect, move or delete consumer groups on both clusters", groupDescribeExample,
			a.groupListCommand(), a.groupDescribeCommand(), a.groupResetCommand(), a.groupSkipCommand(), a.groupDeleteCommand()),
		commandGroup("sequencer", "Show a directory's counter, or explain a stamp", sequencerShowExample+"\n"+sequencerParseExample,
			a.sequencerShowCommand(), a.sequencerParseCommand()),
	)
	root.Long = `dualctl writes each record to two independent Kafka clusters, a and b, keeps on
disk what they cannot take, and reads the records back once and in order.

Every flag can also be set in the environment: --cluster-a as DUALCTL_CLUSTER_A.
Exit codes: 0 done; 1 failed, or records were refused; 2 wrong flags or input;
3 a check found a problem.`
	root.SilenceErrors, root.SilenceUsage = true, true
	root.Version = thisBuild().String()
	root.SetVersionTemplate("dualctl {{.Version}}\n")
	root.SetHelpCommand(helpCommand())
	root.InitDefaultHelpCmd()
	root.SetHelpFunc(helpIfKnown(root.HelpFunc()))
	root.SetFlagErrorFunc(flagError)
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return readEnvironment(cmd.Flags()) }

	flags := root.PersistentFlags()
	for _, c := range []cluster.Name{cluster.A, cluster.B} {
		name := c.String()
		flags.StringVarP(&a.settings.Servers[c], "cluster-"+name, name, "", "bootstrap `servers` of cluster "+name)
		flags.StringVar(&a.settings.Files[c], "config-"+name, "", "`file` of client properties for cluster "+name)
	}
	flags.StringArrayVarP(&a.settings.Properties, "property", "X", nil, "client property `key=value`; a:key=value for one cluster")
	flags.StringVar(&a.settings.TokenCommand, "token-command", "", "shell `command` that prints an OAUTHBEARER token")
	flags.StringVar(&a.dir, "dir", "", "the writer's `directory`, for its counter and fallback")
	flags.StringSliceVarP(&a.topics, "topic", "t", nil, "topic `name`; repeat it where several make sense")
	flags.StringVar(&a.group, "group", "", "consumer group `name`")
	flags.StringVar(&a.listen, "listen", "", "`address` on which a long-running command serves /metrics and /healthz")
	flags.BoolVar(&a.json, "json", false, "print the report as one JSON document")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "also log what librdkafka says")
	addCompletions(root)
	return root
}

// commandGroup returns a command that only holds others. Left to itself, cobra takes a misspelt one for success.
func commandGroup(name, short, example string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use: name, Short: short, Example: example, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			return noSuchCommand(cmd, args[0])
		},
	}
	group.AddCommand(commands...)
	return group
}

// atMost limits a command's arguments. It quotes none, since a stray one may be half of a password.
func atMost(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > n {
			return usagef("%s too many for %q", words.Count(len(args)-n, "argument"), cmd.UseLine())
		}
		return nil
	}
}

// clusters resolves the flags that say how to reach the clusters.
func (a *app) clusters() (connect.Pair, error) {
	pair, err := a.settings.Resolve()
	a.stderr.Hide(pair.Secrets...)
	if err != nil {
		return pair, usageError{err}
	}
	for _, note := range pair.Notes {
		a.stderr.Printf("note: %s", compoundFields.inFlagTerms(note))
	}
	return pair, nil
}

// clustersGiven reports whether any of those flags is set.
func (a *app) clustersGiven() bool {
	return a.settings.Servers != [2]string{} || a.settings.Files != [2]string{} || len(a.settings.Properties) > 0
}

// clustersForTopics is clusters, for a command that also needs --topic.
func (a *app) clustersForTopics() (connect.Pair, error) {
	pair, err := a.clusters()
	if len(a.topics) == 0 {
		err = errors.Join(err, errNoTopic)
	}
	return pair, err
}

var (
	errNoDir   = usageError{errors.New("--dir is not set: it is the writer's own directory, and must outlive the process")}
	errNoTopic = usageError{errors.New("--topic is not set")}
)

func (a *app) logger() *slog.Logger {
	level := slog.LevelInfo
	if a.verbose {
		level = slog.LevelDebug
	}
	return console.Logger(level, func(line string) { a.stderr.Printf("%s", compoundFields.inFlagTerms(line)) })
}

// printReport prints the document if --json is set, and otherwise the lines.
func (a *app) printReport(document any, lines ...string) error {
	if a.json {
		return json.NewEncoder(a.stdout).Encode(document)
	}
	return console.Print(a.stdout, lines...)
}
