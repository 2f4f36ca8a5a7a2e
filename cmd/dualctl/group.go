package main

import "github.com/spf13/cobra"

// groupCommands are those that look after consumer groups.
func (a *app) groupCommands() []*cobra.Command { return nil }
