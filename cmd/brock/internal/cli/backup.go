package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/brocklog/brock/internal/archive"
)

// backupSilence is how long the server may send nothing before the backup is given up.
const backupSilence = 2 * time.Minute

func newBackup() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save all topics, records, groups and tokens of a running server",
		Long: "Save all topics, records, groups and tokens of a running server, for `brock restore`.\n" +
			"FILE appears only once the archive is whole and on disk. A FILE of - is standard output.",
		Example: `  brock backup brock.backup
  brock backup - | zstd > brock.backup.zst`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace FILE if it exists")
	return clientCommand(cmd, func(r *run, args []string) error {
		if args[0] == "-" {
			return backupToOutput(r)
		}
		return backupToFile(r, args[0], force)
	})
}

func backupToOutput(r *run) error {
	if isTerminal(r.out) {
		return usageError("an archive is not text; name a file, or pipe it to another program")
	}
	if _, err := copyBackup(r, r.out); err != nil {
		return fmt.Errorf("the backup failed, and what was written is of no use: %w", err)
	}
	return nil
}

func backupToFile(r *run, path string, force bool) error {
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	if err := checkReplaceable(target, force); err != nil {
		return err
	}
	// It is in the same directory so that the rename is atomic, and only its owner can read it.
	partial, err := os.CreateTemp(filepath.Dir(target), ".brock-backup-*.partial")
	if err != nil {
		return fmt.Errorf("cannot write in the directory of %s: %w", path, err)
	}
	defer os.Remove(partial.Name())
	defer partial.Close()

	written, err := copyBackup(r, partial)
	if err == nil {
		err = errors.Join(partial.Sync(), partial.Close(), checkReplaceable(target, force))
	}
	if err == nil {
		err = os.Rename(partial.Name(), target)
	}
	if err != nil {
		return fmt.Errorf("the backup failed, and nothing was saved as %s: %w", path, err)
	}
	if err := syncDirectory(filepath.Dir(target)); err != nil {
		return fmt.Errorf("%s is whole, but its name may not survive a power cut: %w", path, err)
	}
	return r.report(map[string]any{"file": path, "size_bytes": written}, func(p *page) { p.line("Saved %s to %s.", size(written), path) })
}

func checkReplaceable(path string, force bool) error {
	switch info, err := os.Lstat(path); {
	case errors.Is(err, os.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return usageError("%s is not a regular file; name one, or - for standard output", path)
	case !force:
		return withStatus(exitConflict, fmt.Errorf("%s exists; choose another name, or pass --force to replace it", path))
	}
	return nil
}

func syncDirectory(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// copyBackup writes an archive to w, and returns nil only if it is whole.
func copyBackup(r *run, w io.Writer) (int64, error) {
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	sink := &backupSink{to: w, status: r.status, silence: time.AfterFunc(backupSilence, cancel)}
	defer sink.silence.Stop()
	r.status.showBar(expectedBackupBytes(r), true)

	// A clean end proves nothing: a proxy that speaks HTTP/1.0 to the server passes a broken answer on as whole.
	arriving, toCheck := io.Pipe()
	checked := make(chan error, 1)
	go func() {
		err := archive.Check(arriving)
		arriving.CloseWithError(err)
		checked <- err
	}()
	_, err := r.client.Backup(ctx, io.MultiWriter(sink, toCheck))
	toCheck.Close()
	checkErr := <-checked
	switch {
	case sink.err != nil:
		return 0, sink.err
	case err != nil && r.ctx.Err() != nil:
		return 0, errInterrupted
	case err != nil && ctx.Err() != nil:
		return 0, withStatus(exitUnavailable, fmt.Errorf("the server sent nothing for %v", backupSilence))
	case err == nil && checkErr == nil:
		return sink.written, nil
	case err == nil || errors.Is(err, checkErr):
		return 0, withStatus(exitUnavailable, fmt.Errorf("check the server's log, --url and any proxy, since what arrived is no whole archive: %w", checkErr))
	case sink.written > 0:
		return 0, withStatus(exitUnavailable, fmt.Errorf("the connection broke after %s: %w", size(sink.written), err))
	}
	return 0, err
}

// expectedBackupBytes estimates the archive's size for the progress bar, or returns -1.
func expectedBackupBytes(r *run) int64 {
	const bytesPerRecord = 8
	if !isTerminal(r.status.out) {
		return -1
	}
	topics, _ := r.client.Topics(r.ctx) // The backup itself meets any error again.
	var total int64 = -1
	for _, t := range topics {
		total += t.SizeBytes + bytesPerRecord*t.MessageCount
	}
	return total
}

// backupSink passes an archive on, and watches it arrive.
type backupSink struct {
	to      io.Writer
	status  *status
	silence *time.Timer
	written int64
	err     error
}

func (s *backupSink) Write(p []byte) (n int, _ error) {
	s.silence.Stop() // A slow disk or pipe is not the server's silence.
	defer s.silence.Reset(backupSilence)
	n, s.err = s.to.Write(p)
	s.written += int64(n)
	s.status.progress(s.written, "%s saved", size(s.written))
	return n, s.err
}
