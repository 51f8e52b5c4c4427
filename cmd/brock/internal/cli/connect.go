package cli

import (
	"errors"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/brocklog/brock/connect"
)

const (
	// onceRetry keeps a run from a timer from waiting for ever.
	onceRetry = time.Minute
	// progressNoteEvery paces the progress of a job whose standard error is a log.
	progressNoteEvery = 30 * time.Second
)

// jobCommand is clientCommand for a source or a sink, whose one argument is its name.
func jobCommand(cmd *cobra.Command, do func(r *run, job *connect.Job) error) *cobra.Command {
	var once bool
	cmd.Args = cobra.ExactArgs(1)
	cmd.Flags().BoolVar(&once, "once", false, "end when caught up")
	clientCommand(cmd, func(r *run, args []string) (err error) {
		if err := connect.CheckName(args[0]); err != nil {
			return withStatus(exitUsage, err)
		}
		job := &connect.Job{Name: args[0], Once: once, Note: r.status.say}
		switch {
		case r.conn.retryFor.given:
			job.RetryFor = max(r.conn.retryFor.value, time.Nanosecond)
		case once:
			job.RetryFor = onceRetry
		}
		// The client rides out an election, and leaves longer outages to the job.
		conn := r.conn
		conn.retryFor.value = min(conn.retryFor.value, patientRetry)
		if job.Client, err = conn.connect(15*time.Second, r.noteRetries()); err != nil {
			return err
		}
		return withJobStatus(do(r, job))
	})
	cmd.Flags().Lookup("retry-for").Usage = "the longest outage to wait out (default no limit; 1m with --once)"
	return cmd
}

func withJobStatus(err error) error {
	if _, ok := errors.AsType[connect.DataError](err); ok {
		return withStatus(exitBadData, err)
	}
	if _, ok := errors.AsType[connect.TemporaryError](err); ok {
		return withStatus(exitUnavailable, err)
	}
	return err
}

// runJob shows progress while work runs, and then reports the count. An interrupt is how a job without --once is meant to end.
func (r *run) runJob(job *connect.Job, work func() error) error {
	r.status.showBar(-1, false)
	done := make(chan error, 1)
	go func() { done <- work() }()

	ticker := time.NewTicker(redrawInterval)
	defer ticker.Stop()
	notedAt, noted := time.Now(), int64(0)
	for {
		select {
		case err := <-done:
			stopped := r.ctx.Err() != nil && !job.Once
			if err != nil && !stopped {
				return err
			}
			return r.report(map[string]int64{"records": job.Records()}, func(p *page) { p.line("%s records", humanize.Comma(job.Records())) })
		case <-ticker.C:
		}
		records := job.Records()
		r.status.progress(records, "%s records", humanize.Comma(records))
		if !isTerminal(r.status.out) && records != noted && time.Since(notedAt) >= progressNoteEvery {
			notedAt, noted = time.Now(), records
			r.status.say("%s records so far", humanize.Comma(records))
		}
	}
}

// postgresURL is how the commands learn of PostgreSQL. There is no flag for the URL itself, which would show its password to ps.
type postgresURL struct{ file string }

func (p *postgresURL) addFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&p.file, "postgres-url-file", "", "read BROCK_POSTGRES_URL from this `file`")
}

func (p *postgresURL) read() (string, error) {
	url := os.Getenv("BROCK_POSTGRES_URL")
	if p.file != "" {
		text, err := os.ReadFile(p.file)
		if err != nil {
			return "", usageError("--postgres-url-file: %w", err)
		}
		url = strings.TrimPrefix(string(text), byteOrderMark)
	}
	url = strings.TrimSpace(url)
	if url == "" {
		return "", usageError("put PostgreSQL's URL, such as postgres://user:password@host/database, in BROCK_POSTGRES_URL or in --postgres-url-file")
	}
	return url, nil
}
