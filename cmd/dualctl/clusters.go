package main

import "github.com/spf13/cobra"

// clusterCommands are those that look after the pair of clusters.
func (a *app) clusterCommands() []*cobra.Command {
	return []*cobra.Command{
		a.checkCommand(), a.auditCommand(), a.repairCommand(),
		commandGroup("topic", "Manage topics on both clusters", topicCreateExample, a.topicCreateCommand()),
	}
}
