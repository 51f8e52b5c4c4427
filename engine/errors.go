package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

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

// unavailable marks a failure that changed nothing, and for which the machine is to blame.
func unavailable(err error) error {
	return fmt.Errorf("%w: %s", ErrUnavailable, firstLine(err))
}

// firstLine leaves out the stack that Badger adds to its errors.
func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// machineFaults are the system's errors that say nothing about the stored bytes.
var machineFaults = []syscall.Errno{
	syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.ENOBUFS, syscall.EAGAIN, syscall.EINTR,
	syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG, syscall.EACCES, syscall.EPERM, syscall.EROFS,
	syscall.EIO, syscall.EBUSY, syscall.ENODEV, syscall.ESTALE, syscall.ENOTCONN, syscall.ETIMEDOUT,
}

// classify marks a failure to open or read a file as ErrUnavailable if the machine is to blame, and otherwise as damage.
func classify(err error) error {
	if slices.ContainsFunc(machineFaults, func(errno syscall.Errno) bool { return causedBy(err, errno) }) {
		return unavailable(err)
	}
	return corrupt("%s", firstLine(err))
}

// causedBy goes by the text, because Badger flattens its causes to that.
func causedBy(err error, errno syscall.Errno) bool {
	return strings.Contains(err.Error(), errno.Error())
}
