package engine

import (
	"errors"
	"fmt"

	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/internal/record"
)

var (
	// ErrCorrupt marks every error that means stored bytes are damaged or missing.
	ErrCorrupt = fault.ErrCorrupt
	// ErrDiskFull means that nothing was written, and that the call may be made again.
	ErrDiskFull = fault.ErrDiskFull
	// ErrUnavailable means that the machine stands in the way for now: no file descriptor or memory
	// is free, or a file may not be opened. Nothing is damaged or was written, and the call may be made again.
	ErrUnavailable = fault.ErrUnavailable
	// ErrTooLarge means that an entry is over MaxEntryBytes. Nothing was written.
	ErrTooLarge = entry.ErrTooLarge
	// ErrDropped means that the log was dropped or replaced, or the engine closed.
	ErrDropped = fault.ErrDropped
	// ErrBelowFloor means that the entry is no longer Raft's to read.
	ErrBelowFloor = errors.New("entry is at or below the floor")
	// ErrExpired means that the offset is below the log's start.
	ErrExpired = errors.New("offset is below the start")
)

// Temporary reports whether a failed call changed nothing, and may succeed if it is made again.
func Temporary(err error) bool { return fault.Temporary(err) }

// DamageError says which offsets, [From, To), cannot be read.
type DamageError struct {
	From, To record.Offset
	Cause    error
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("offsets %d to %d: %v", e.From, e.To-1, e.Cause)
}

func (e *DamageError) Unwrap() error { return e.Cause }
