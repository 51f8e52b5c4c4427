package connect

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync/atomic"
	"time"

	brock "github.com/brocklog/brock/clients/go"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 5 * time.Second
	// repeatNoteAfter keeps a long outage from filling the log.
	repeatNoteAfter = 30 * time.Second
)

// Job is what every source and sink is given.
type Job struct {
	// Name identifies the job's position. Processes with the same name are copies of one job.
	Name   string
	Client *brock.Client
	// Once ends the job when it has handled all that was there at its start.
	Once bool
	// RetryFor is the longest outage to wait out. Zero is no limit.
	RetryFor time.Duration
	// Note tells the user of a step or a warning. It may be called from any goroutine.
	Note func(format string, args ...any)

	records atomic.Int64
	// advanced says that a session has worked since the last failure.
	advanced atomic.Bool
}

// Advance reports that the job is working, and has made this many more records durable.
func (j *Job) Advance(records int) {
	j.records.Add(int64(records))
	j.advanced.Store(true)
}

// Records returns how many records this process has made durable.
func (j *Job) Records() int64 { return j.records.Load() }

// A name becomes part of the names of topics, files and slots.
var validName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]*$`)

// CheckName returns an error unless name can be a job's.
func CheckName(name string) error {
	if len(name) > 100 || !validName.MatchString(name) {
		return fmt.Errorf("%q is not a name; use 1 to 100 letters, digits, dots, underscores and hyphens, starting with a letter or digit", name)
	}
	return nil
}

// Run runs one session after another, until one returns nil or an error that waiting will not cure, or ctx ends.
func (j *Job) Run(ctx context.Context, session func(context.Context) error) error {
	if err := CheckName(j.Name); err != nil {
		return err
	}
	var failingSince, notedAt time.Time
	var pause time.Duration
	for {
		err := session(ctx)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !isTemporary(err):
			return err
		}

		worked := j.advanced.Swap(false)
		if worked || failingSince.IsZero() {
			failingSince = time.Now()
			notedAt = time.Time{}
			pause = firstPause
		}
		if j.RetryFor > 0 && time.Since(failingSince) >= j.RetryFor {
			return err
		}
		if time.Since(notedAt) >= repeatNoteAfter {
			notedAt = time.Now()
			j.Note("retrying: %v", err)
		}
		if err := Sleep(ctx, pause); err != nil {
			return err
		}
		pause = min(2*pause, longestPause)
	}
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}

// TemporaryError is a failure that a new session may not meet.
type TemporaryError struct{ Err error }

func (e TemporaryError) Error() string { return e.Err.Error() }
func (e TemporaryError) Unwrap() error { return e.Err }

// Temporary formats a [TemporaryError].
func Temporary(format string, args ...any) error {
	return TemporaryError{fmt.Errorf(format, args...)}
}

func isTemporary(err error) bool {
	if _, ok := errors.AsType[TemporaryError](err); ok {
		return true
	}
	problem, ok := errors.AsType[*brock.Error](err)
	return ok && (problem.Retriable || problem.Is(brock.ErrOutcomeUnknown))
}

// DataError is a row or a record that cannot be stored as it is.
type DataError struct{ Err error }

func (e DataError) Error() string { return e.Err.Error() }
func (e DataError) Unwrap() error { return e.Err }
