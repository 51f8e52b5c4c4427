// Package cli holds the client commands of the brock binary. They reach a
// server only through the Go SDK, and never open a data directory.
//
// Results go to standard output; progress, warnings and errors go to standard
// error. Text from a server or a file passes through printable before a person sees it.
package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

// AddCommands adds the client commands to root, and makes a wrong command line
// exit with exitUsage for every command that root has.
func AddCommands(root *cobra.Command) {
	root.AddCommand(newTopic(), newProduce(), newConsume(), newGroup(), newToken(), newCluster(), newBackup(), newBench())
	root.AddCommand(newQueueCommands(), newHook(), newTransaction(), newSource(), newSink())
	markUsageErrors(root)

	explainFlag := root.FlagErrorFunc()
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return withStatus(exitUsage, explainFlag(cmd, err)) })
	if readVariables := root.PersistentPreRunE; readVariables != nil {
		root.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
			return withStatus(exitUsage, readVariables(cmd, args))
		}
	}
}

func markUsageErrors(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		markUsageErrors(sub)
	}
	switch check := cmd.Args; {
	case cmd.HasSubCommands():
		// Left alone, cobra answers a mistyped subcommand with the help and a status of 0.
		cmd.Args, cmd.SuggestionsMinimumDistance = refuseSubcommand, 2
		if !cmd.Runnable() {
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	case check != nil:
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if check(cmd, args) != nil {
				return usageError("wrong arguments; the usage is: %s", cmd.UseLine())
			}
			return nil
		}
	}
}

func refuseSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return usageError("%q is not a command of %s; did you mean %s?", args[0], cmd.CommandPath(), strings.Join(near, " or "))
	}
	return usageError("%q is not a command of %[2]s; see %[2]s --help", args[0], cmd.CommandPath())
}

// parent returns a command that only holds others.
func parent(use, short string, subcommands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Aliases: []string{use + "s"}}
	cmd.AddCommand(subcommands...)
	return cmd
}
