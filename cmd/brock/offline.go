package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/brocklog/brock/cluster/offline"
)

func newVerify() *cobra.Command {
	var dataDir string
	var repair bool
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check a stopped server's data directory",
		Long: "Read every record in a stopped server's data directory, and say what is damaged.\n" +
			"The exit status is 0 only if no damage remains. No record is given up without --repair.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return offline.Verify(dataDir, repair, cmd.OutOrStdout()) },
	}
	dataDirFlag(cmd.Flags(), &dataDir)
	cmd.Flags().BoolVar(&repair, "repair", false, "accept the loss that verify reports, so that the node takes writes again")
	return cmd
}

func newRecover() *cobra.Command {
	var dataDir string
	var confirm bool
	cmd := &cobra.Command{
		Use:   "recover",
		Short: "Make a stopped survivor a cluster of one, after the majority is lost for good",
		Long: "Make a stopped node's data directory a cluster of one. Use it only when most of the\n" +
			"nodes are gone for good: records that this node had not received are lost.\n" +
			"Without --confirm it changes nothing, and says what may be missing.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return offline.Recover(dataDir, confirm, cmd.OutOrStdout())
		},
	}
	dataDirFlag(cmd.Flags(), &dataDir)
	cmd.Flags().BoolVar(&confirm, "confirm", false, "make the change")
	return cmd
}

func newRestore() *cobra.Command {
	var dataDir string
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill a new data directory from a backup",
		Long:  "Fill a new data directory from an archive that `brock backup` made. A FILE of - is standard input.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			archive := os.Stdin
			if args[0] != "-" {
				var err error
				if archive, err = os.Open(args[0]); err != nil {
					return fmt.Errorf("cannot read the backup: %w", err)
				}
				defer archive.Close()
			}
			if !term.IsTerminal(int(os.Stderr.Fd())) {
				return offline.Restore(dataDir, archive, cmd.OutOrStdout())
			}
			bar := newProgress(archive)
			defer bar.erase()
			return offline.Restore(dataDir, io.TeeReader(archive, bar), aboveBar{bar, cmd.OutOrStdout()})
		},
	}
	dataDirFlag(cmd.Flags(), &dataDir)
	return cmd
}

// progress shows on a terminal how much of a file has been read.
type progress struct{ *progressbar.ProgressBar }

func newProgress(file *os.File) progress {
	size := int64(-1) // not known, as for a pipe
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		size = info.Size()
	}
	return progress{progressbar.NewOptions64(size,
		progressbar.OptionSetDescription("restoring"), progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionShowBytes(true), progressbar.OptionShowCount(), progressbar.OptionClearOnFinish(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0))}
}

// Write counts bytes. A bar that cannot be drawn must not fail the restore.
func (p progress) Write(b []byte) (int, error) {
	_ = p.Add(len(b))
	return len(b), nil
}

func (p progress) erase() { _ = p.Clear() }

// aboveBar keeps a report from being written into the bar's line.
type aboveBar struct {
	bar progress
	out io.Writer
}

func (a aboveBar) Write(b []byte) (int, error) {
	a.bar.erase()
	return a.out.Write(b)
}
