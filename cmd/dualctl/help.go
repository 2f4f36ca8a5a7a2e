package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dualkafka/dualkafka/internal/base/spelling"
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

// meant returns the command that the arguments name. With --help, cobra does not run the group of commands that would
// refuse a misspelt one, and takes a name that follows the flag for its value.
func meant(cmd *cobra.Command) (*cobra.Command, error) {
	if !cmd.HasSubCommands() {
		return cmd, nil
	}
	about, rest, err := cmd.Find(cmd.Flags().Args())
	if err == nil && about.HasSubCommands() && len(rest) > 0 {
		err = noSuchCommand(about, rest[0])
	}
	return about, err
}

// helpIfKnown prints no help for a command that does not exist. It cannot return the error, so run asks again.
func helpIfKnown(help func(*cobra.Command, []string)) func(*cobra.Command, []string) {
	return func(cmd *cobra.Command, args []string) {
		if about, err := meant(cmd); err == nil {
			about.InitDefaultHelpFlag()
			help(about, args)
		}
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
