package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dualkafka/dualkafka/internal/base/enum"
	"github.com/dualkafka/dualkafka/merge"
)

func (a *app) completionCommand() *cobra.Command {
	shell := func(name, example string, generate func(root *cobra.Command, to io.Writer) error) *cobra.Command {
		return &cobra.Command{
			Use: name, Short: "Print the script for " + name, Example: example, Args: atMost(0),
			RunE: func(cmd *cobra.Command, _ []string) error { return generate(cmd.Root(), a.stdout) },
		}
	}
	return commandGroup("completion", "Print a script that completes commands and flags in a shell", "  source <(dualctl completion bash)",
		shell("bash", `  source <(dualctl completion bash)
  dualctl completion bash > ~/.local/share/bash-completion/completions/dualctl`,
			func(root *cobra.Command, to io.Writer) error { return root.GenBashCompletionV2(to, true) }),
		shell("zsh", `  source <(dualctl completion zsh)
  dualctl completion zsh > "${fpath[1]}/_dualctl"`, (*cobra.Command).GenZshCompletion),
		shell("fish", "  dualctl completion fish > ~/.config/fish/completions/dualctl.fish",
			func(root *cobra.Command, to io.Writer) error { return root.GenFishCompletion(to, true) }),
		shell("powershell", "  dualctl completion powershell | Out-String | Invoke-Expression", (*cobra.Command).GenPowerShellCompletionWithDesc),
	)
}

// addCompletions works out what to offer from what the help already says. It never asks a cluster.
func addCompletions(cmd *cobra.Command) {
	if cmd.ValidArgsFunction == nil && !strings.Contains(cmd.Use, "FILE") {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	for _, flags := range []*pflag.FlagSet{cmd.Flags(), cmd.PersistentFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, flagCompletion(flag)) // It fails if the flag has its own.
		})
	}
	for _, sub := range cmd.Commands() {
		addCompletions(sub)
	}
}

func flagCompletion(flag *pflag.Flag) cobra.CompletionFunc {
	switch placeholder, _ := pflag.UnquoteUsage(flag); {
	case placeholder == "file":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	case placeholder == "directory":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case strings.Contains(placeholder, "|"):
		return cobra.FixedCompletions(strings.Split(placeholder, "|"), cobra.ShellCompDirectiveNoFileComp)
	}
	var names []string
	switch value := flag.Value.(type) {
	case place:
		names = []string{merge.Earliest().String(), merge.Latest().String()}
	case choice:
		names = enum.Choices(value.value)
	}
	return cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)
}
