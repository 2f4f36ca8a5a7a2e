package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dualkafka/dualkafka/internal/spelling"
)

// helpCommand replaces cobra's, which has no example and takes a misspelt command for success.
func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND]...",
		Short:   "Explain a command",
		Example: "  dualctl help fallback replay",
		RunE: func(cmd *cobra.Command, args []string) error {
			about, rest, err := cmd.Root().Find(args)
			if err != nil {
				return usageError{err}
			} else if len(rest) > 0 {
				return noSuchCommand(about, rest[0])
			}
			about.InitDefaultHelpFlag()
			return about.Help()
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, begun string) (names []string, _ cobra.ShellCompDirective) {
			if about, rest, err := cmd.Root().Find(args); err == nil && len(rest) == 0 {
				for _, sub := range about.Commands() {
					if sub.IsAvailableCommand() && strings.HasPrefix(sub.Name(), begun) {
						names = append(names, cobra.CompletionWithDesc(sub.Name(), sub.Short))
					}
				}
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
	}
}

func noSuchCommand(parent *cobra.Command, name string) error {
	if similar := parent.SuggestionsFor(name); len(similar) > 0 {
		return usagef("there is no command %q; the nearest is %s", name, strings.Join(similar, " or "))
	}
	return usagef("there is no command %q", name)
}

// kafkaFlags are the flags of Kafka's own tools, which their users type from habit.
var kafkaFlags = map[string]string{
	"bootstrap-server": "cluster-a", "bootstrap-servers": "cluster-a", "broker-list": "cluster-a", "brokers": "cluster-a",
	"command-config": "config-a", "producer.config": "config-a", "consumer.config": "config-a",
	"producer-property": "property", "consumer-property": "property", "from-beginning": "from", "max-messages": "count",
}

// flagError adds the flag that an unknown one was probably meant to be.
func flagError(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return usageError{err}
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	meant := kafkaFlags[unknown.GetSpecifiedName()]
	if cmd.Flags().Lookup(meant) == nil {
		meant = spelling.Nearest(unknown.GetSpecifiedName(), names)
	}
	if meant == "" {
		return usageError{err}
	}
	return usagef("%w; the nearest is --%s", err, meant)
}
