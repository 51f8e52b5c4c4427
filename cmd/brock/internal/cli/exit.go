package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	brock "github.com/brocklog/brock/clients/go"
)

// Exit statuses. Scripts rely on them, so they never change.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitBadData     = 3
	exitNotFound    = 4
	exitConflict    = 5
	exitDenied      = 6
	exitUnavailable = 7
	exitUnknown     = 8
	exitInterrupted = 130
)

var errInterrupted = withStatus(exitInterrupted, errors.New("interrupted"))

// statusError is an error with its exit status, and text that is safe for a terminal.
type statusError struct {
	status int
	err    error
}

func (e statusError) Error() string { return printable(e.err.Error()) }
func (e statusError) Unwrap() error { return e.err }

func withStatus(status int, err error) error {
	if err == nil {
		return nil
	}
	return statusError{status, err}
}

func usageError(format string, args ...any) error {
	return withStatus(exitUsage, fmt.Errorf(format, args...))
}

// ExitCode returns the process's exit status for the error that a command returned.
func ExitCode(err error) int {
	if err == nil {
		return 0
	}
	if e, ok := errors.AsType[statusError](err); ok {
		return e.status
	}
	e, ok := errors.AsType[*brock.Error](err)
	switch {
	case !ok:
		return exitFailed
	case e.Is(brock.ErrOutcomeUnknown):
		return exitUnknown
	case e.Retriable, e.Is(brock.ErrUnavailable):
		return exitUnavailable
	}
	switch e.Status {
	case 0, http.StatusBadRequest:
		return exitUsage
	case http.StatusUnauthorized, http.StatusForbidden:
		return exitDenied
	case http.StatusNotFound, http.StatusGone, http.StatusRequestedRangeNotSatisfiable:
		return exitNotFound
	case http.StatusConflict:
		return exitConflict
	case http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return exitBadData
	}
	return exitFailed
}

// explain adds what a user of the command line can do about err, and fixes its status.
func explain(err error) error {
	e, _ := errors.AsType[*brock.Error](err)
	switch {
	case e == nil && errors.Is(err, context.Canceled):
		return errInterrupted
	case e == nil:
	case e.Is(brock.ErrUnauthenticated):
		err = fmt.Errorf("%w. Put a valid token in BROCK_TOKEN, or pass --token-file", err)
	case e.Is(brock.ErrTopicNotFound):
		err = fmt.Errorf("%w. See `brock topic list` and `brock topic create`", err)
	case e.Is(brock.ErrUnavailable) && e.Status == 0 && e.Retriable:
		err = fmt.Errorf("%w. Check that `brock serve` is running, and that --url or BROCK_URL names it", err)
	case e.Is(brock.ErrUnavailable) && e.Status == 0:
		err = fmt.Errorf("%w. Check the scheme of --url, and pass --ca-file for a private certificate authority", err)
	}
	return withStatus(ExitCode(err), err)
}
