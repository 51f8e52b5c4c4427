package engine

import (
	"errors"
	"fmt"

	"github.com/brocklog/brock/internal/record"
)

var (
	// ErrCorrupt marks every error that means stored bytes are damaged or missing.
	ErrCorrupt = errors.New("stored data is damaged")
	// ErrDiskFull means that nothing was written, and that the call may be made again.
	ErrDiskFull = errors.New("the disk is full")
	// ErrUnavailable means that the machine stands in the way for now: no file descriptor or memory
	// is free, or a file may not be opened. Nothing is damaged or was written, and the call may be made again.
	ErrUnavailable = errors.New("storage cannot be used right now")
	// ErrTooLarge means that an entry is over MaxEntryBytes. Nothing was written.
	ErrTooLarge = errors.New("entry is too large to store")
	// ErrBelowFloor means that the entry is no longer Raft's to read.
	ErrBelowFloor = errors.New("entry is at or below the floor")
	// ErrExpired means that the offset is below the log's start.
	ErrExpired = errors.New("offset is below the start")
	// ErrDropped means that the log was dropped or replaced, or the engine closed.
	ErrDropped = errors.New("log is gone from this node")
)

// DamageError says which offsets, [From, To), cannot be read.
type DamageError struct {
	From, To record.Offset
	Cause    error
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("offsets %d to %d: %v", e.From, e.To-1, e.Cause)
}

func (e *DamageError) Unwrap() error { return e.Cause }

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), ErrCorrupt)
}

// Temporary reports whether a failed call changed nothing, and may succeed if it is made again.
func Temporary(err error) bool {
	return errors.Is(err, ErrDiskFull) || errors.Is(err, ErrUnavailable)
}
