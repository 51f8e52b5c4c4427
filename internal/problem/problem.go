// Package problem is the one catalogue of errors that a client can be told of.
// It knows no protocol: each listener maps a Code to its own status, and words a Hint.
package problem

import (
	"errors"
	"fmt"
)

// Code names a kind of failure. Codes are part of the API and never change.
type Code string

// The codes. After any but OutcomeUnknown and Internal, the attempt stored no record.
const (
	InvalidRequest       Code = "invalid_request"
	Unauthenticated      Code = "unauthenticated"
	Forbidden            Code = "forbidden"
	TopicNotFound        Code = "topic_not_found"
	PartitionNotFound    Code = "partition_not_found"
	RecordNotFound       Code = "record_not_found"
	GroupNotFound        Code = "group_not_found"
	QueueNotFound        Code = "queue_not_found"
	HookNotFound         Code = "hook_not_found"
	NotFound             Code = "not_found"
	MethodNotAllowed     Code = "method_not_allowed"
	RequestTimeout       Code = "request_timeout"
	TopicExists          Code = "topic_exists"
	QueueExists          Code = "queue_exists"
	TokenExists          Code = "token_exists"
	OffsetConflict       Code = "offset_conflict"
	KeyConflict          Code = "key_conflict"
	IdempotencyConflict  Code = "idempotency_conflict"
	Fenced               Code = "fenced"
	MemberExpired        Code = "member_expired"
	MemberReplaced       Code = "member_replaced"
	GroupActive          Code = "group_active"
	CommitBehind         Code = "commit_behind"
	AlreadyCommitted     Code = "already_committed"
	OffsetExpired        Code = "offset_expired"
	OffsetOutOfRange     Code = "offset_out_of_range"
	TooLarge             Code = "too_large"
	UnsupportedMediaType Code = "unsupported_media_type"
	SchemaViolation      Code = "schema_violation"
	Overloaded           Code = "overloaded"
	DataCorrupt          Code = "data_corrupt"
	Internal             Code = "internal"
	Unavailable          Code = "unavailable"
	OutcomeUnknown       Code = "outcome_unknown"
	DiskFull             Code = "disk_full"
)

// Retriable reports whether the same request may succeed later with no change.
// After OutcomeUnknown, a repeat is safe only if the request is idempotent.
func (c Code) Retriable() bool {
	switch c {
	case RequestTimeout, Overloaded, Unavailable, OutcomeUnknown, DiskFull:
		return true
	}
	return false
}

// Error is a failure with a code, a sentence that says what to do, and the
// figures that a program needs to go on. Its JSON form crosses between nodes.
type Error struct {
	Code   Code   `json:"code"`
	Detail string `json:"detail"`
	// Hint, if set, is a next step for the listener to word, and Subject what it is about.
	Hint    Hint   `json:"hint,omitempty"`
	Subject string `json:"subject,omitempty"`

	Partition      *int   `json:"partition,omitempty"`
	LogStartOffset *int64 `json:"log_start_offset,omitempty"`
	LogEndOffset   *int64 `json:"log_end_offset,omitempty"`
	// FromOffset and ToOffset bound the damaged records, [FromOffset, ToOffset).
	FromOffset *int64 `json:"from_offset,omitempty"`
	ToOffset   *int64 `json:"to_offset,omitempty"`
	// Cursor goes on past records that retention took.
	Cursor string `json:"cursor,omitempty"`
	// KeyOffset is the offset of a key's newest record, or -1 if it has none.
	KeyOffset *int64 `json:"key_offset,omitempty"`
}

// New returns an Error whose detail is formatted as by fmt.Sprintf.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Invalid returns an InvalidRequest error.
func Invalid(format string, args ...any) *Error {
	return New(InvalidRequest, format, args...)
}

func (e *Error) Error() string { return e.Detail }

// WithBounds adds a partition's start and end, and returns e.
func (e *Error) WithBounds(start, end int64) *Error {
	e.LogStartOffset, e.LogEndOffset = &start, &end
	return e
}

// From returns the Error in err's chain, or an Internal one with err's text.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{Code: Internal, Detail: err.Error()}
}

// Is reports whether err's chain holds an Error with the code.
func Is(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}
