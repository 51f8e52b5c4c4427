// Package cli holds the client commands of the brock binary. They reach a
// server only through the Go SDK, and never open a data directory.
package cli

import "github.com/spf13/cobra"

// AddCommands adds the client commands to root.
func AddCommands(root *cobra.Command) {
	root.AddCommand(&cobra.Command{Use: "cluster", Short: "Show and change the cluster's nodes"})
}

// ExitCode returns the process's exit status for the error that a command returned.
func ExitCode(err error) int {
	if err == nil {
		return 0
	}
	return 1
}
