// Brock is an event-log server, and the command-line client for it.
//
// This package only reads flags and wires the parts together.
package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brocklog/brock/cmd/brock/internal/cli"
)

// version is set by the linker.
var version string

func main() {
	if err := newRoot().Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "brock:", err)
		os.Exit(cli.ExitCode(err))
	}
}

func newRoot() *cobra.Command {
	cobra.EnableTraverseRunHooks = true
	root := &cobra.Command{
		Use:   "brock",
		Short: "A durable, partitioned event log behind plain HTTP",
		Long: "Brock is a durable, partitioned event log behind plain HTTP.\n\n" +
			"Most flags can also be set by a variable: --data-dir by BROCK_DATA_DIR. The flag wins.",
		Version:           currentVersion(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return applyVariables(cmd.Flags()) },
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(newServe(), newHealth(), newVerify(), newRestore(), &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintf(cmd.OutOrStdout(), "brock %s (%s, %s/%s)\n", currentVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	})
	cli.AddCommands(root)
	for _, cmd := range root.Commands() {
		if cmd.Name() == "cluster" {
			cmd.AddCommand(newRecover())
		}
	}
	return root
}

// currentVersion falls back on the module's version, which `go install` records.
func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "dev")
	}
	return cmp.Or(version, "dev")
}

// applyVariables fills each flag that was not given from its BROCK_* variable, if that is not empty.
func applyVariables(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "BROCK_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		value := os.Getenv(name)
		if !cli.ReadsVariable(flag) {
			return
		}
		// Deployments often set BROCK_VERSION to choose an image.
		if err != nil || flag.Changed || value == "" || flag.Name == "help" || flag.Name == "version" {
			return
		}
		if err = flags.Set(flag.Name, value); err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
	})
	return err
}
