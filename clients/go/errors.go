package brock

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// Code is a problem's code, for use as the target of [errors.Is]. A server may send codes that are not listed here.
type Code string

func (c Code) Error() string { return string(c) }

// The codes. After any error but ErrOutcomeUnknown, the call stored no record.
const (
	ErrInvalidRequest       Code = "invalid_request"
	ErrUnauthenticated      Code = "unauthenticated"
	ErrForbidden            Code = "forbidden"
	ErrTopicNotFound        Code = "topic_not_found"
	ErrPartitionNotFound    Code = "partition_not_found"
	ErrRecordNotFound       Code = "record_not_found"
	ErrGroupNotFound        Code = "group_not_found"
	ErrQueueNotFound        Code = "queue_not_found"
	ErrHookNotFound         Code = "hook_not_found"
	ErrNotFound             Code = "not_found"
	ErrMethodNotAllowed     Code = "method_not_allowed"
	ErrRequestTimeout       Code = "request_timeout"
	ErrTopicExists          Code = "topic_exists"
	ErrTokenExists          Code = "token_exists"
	ErrQueueExists          Code = "queue_exists"
	ErrOffsetConflict       Code = "offset_conflict"
	ErrKeyConflict          Code = "key_conflict"
	ErrIdempotencyConflict  Code = "idempotency_conflict"
	ErrFenced               Code = "fenced"
	ErrMemberExpired        Code = "member_expired"
	ErrMemberReplaced       Code = "member_replaced"
	ErrGroupActive          Code = "group_active"
	ErrCommitBehind         Code = "commit_behind"
	ErrAlreadyCommitted     Code = "already_committed"
	ErrOffsetExpired        Code = "offset_expired"
	ErrOffsetOutOfRange     Code = "offset_out_of_range"
	ErrTooLarge             Code = "too_large"
	ErrUnsupportedMediaType Code = "unsupported_media_type"
	ErrSchemaViolation      Code = "schema_violation"
	ErrOverloaded           Code = "overloaded"
	ErrDataCorrupt          Code = "data_corrupt"
	ErrInternal             Code = "internal"
	ErrUnavailable          Code = "unavailable"
	ErrOutcomeUnknown       Code = "outcome_unknown"
	ErrDiskFull             Code = "disk_full"

	// ErrProducerStopped refuses a record because an earlier one failed. The error also matches that failure's code.
	ErrProducerStopped Code = "producer_stopped"
)

// Error is a failed request: the server's problem, or one that the client made in its place.
// Status is 0 if no server answered, and the code is then unavailable or outcome_unknown.
//
// A write fails with outcome_unknown if any of its attempts may have taken effect, whatever the
// last attempt's error was. It then matches no other code.
type Error struct {
	Problem

	cause      error
	retryAfter time.Duration
	// ambiguous is set if the server may have acted on the request.
	ambiguous bool
}

func (e *Error) Error() string { return e.Detail + " (" + e.Code + ")" }

// Unwrap returns the network error, the context's error or the earlier failure behind e, if any.
func (e *Error) Unwrap() error { return e.cause }

// Is reports whether target is e's [Code].
func (e *Error) Is(target error) bool { return target == Code(e.Code) }

func clientError(code Code, cause error, format string, args ...any) *Error {
	retriable := code == ErrUnavailable || code == ErrOutcomeUnknown || code == ErrRequestTimeout
	return &Error{Problem: Problem{Code: string(code), Retriable: retriable, Detail: fmt.Sprintf(format, args...)}, cause: cause}
}

// outcomeUnknown ends a write that may have taken effect. It does not wrap the last attempt's problem,
// since a caller that matched that code would conclude that nothing was stored.
func outcomeUnknown(last error) *Error {
	e := clientError(ErrOutcomeUnknown, last, "the request may or may not have taken effect: %v", last)
	if problem, ok := errors.AsType[*Error](last); ok {
		e.cause, e.Status, e.Retriable = problem.cause, problem.Status, !problem.Is(ErrInternal)
	}
	return e
}

// answerError reads a failed answer, which a proxy may have written.
func answerError(resp *http.Response) *Error {
	const maxProblemBytes = 1 << 20
	e := &Error{}
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxProblemBytes)).Decode(&e.Problem); err == nil && e.Code != "" {
		e.ambiguous = e.Is(ErrOutcomeUnknown) || e.Is(ErrInternal)
	} else {
		e = clientError(proxyCode(resp.StatusCode), nil, "%s answered HTTP %d without a Brock problem; check the URL and any proxy", resp.Request.URL.Host, resp.StatusCode)
		e.ambiguous = resp.StatusCode >= 500
	}
	e.Status = resp.StatusCode
	if seconds, err := strconv.Atoi(resp.Header.Get("Retry-After")); err == nil {
		e.retryAfter = time.Duration(min(seconds, 30)) * time.Second
	}
	return e
}

// proxyCode is the code for a status that came without a problem.
func proxyCode(status int) Code {
	switch {
	case status == http.StatusRequestTimeout:
		return ErrRequestTimeout
	case status == http.StatusRequestEntityTooLarge:
		return ErrTooLarge
	case status == http.StatusTooManyRequests, status >= 500:
		return ErrUnavailable
	}
	return ErrInvalidRequest
}

func networkError(node *url.URL, err error) *Error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	e := clientError(ErrUnavailable, err, "request to %s failed: %v", node.Redacted(), err)
	opErr, ok := errors.AsType[*net.OpError](err)
	e.ambiguous = !ok || opErr.Op != "dial"
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		e.Retriable, e.ambiguous = false, false
	}
	return e
}

func retriable(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Retriable
}
