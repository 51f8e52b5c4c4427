// Package fault holds the errors that all of the engine's packages share. Its one job is to keep
// damage, which is final, apart from what the machine refuses for now, which is not.
package fault

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
)

// Package engine exports these, and says what each means.
var (
	ErrCorrupt     = errors.New("stored data is damaged")
	ErrDiskFull    = errors.New("the disk is full")
	ErrUnavailable = errors.New("storage cannot be used right now")
	ErrDropped     = errors.New("log is gone from this node")
)

// Temporary reports whether a failed call changed nothing, and may succeed if it is made again.
func Temporary(err error) bool {
	return errors.Is(err, ErrDiskFull) || errors.Is(err, ErrUnavailable)
}

// Damage reports whether err means that stored bytes are damaged or missing.
func Damage(err error) bool { return errors.Is(err, ErrCorrupt) }

// Corrupt describes damage.
func Corrupt(format string, args ...any) error {
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), ErrCorrupt)
}

// Unavailable marks a failure that changed nothing, and for which the machine is to blame.
func Unavailable(err error) error {
	return fmt.Errorf("%w: %s", ErrUnavailable, firstLine(err))
}

// DiskFull marks a write that found no room, and changed nothing.
func DiskFull(err error) error {
	return fmt.Errorf("%w: %s", ErrDiskFull, firstLine(err))
}

// machineFaults are the system's errors that say nothing about the stored bytes.
var machineFaults = []syscall.Errno{
	syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.ENOBUFS, syscall.EAGAIN, syscall.EINTR,
	syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG, syscall.EACCES, syscall.EPERM, syscall.EROFS,
	syscall.EIO, syscall.EBUSY, syscall.ENODEV, syscall.ESTALE, syscall.ENOTCONN, syscall.ETIMEDOUT,
}

// Classify marks a failure to open or read a file as ErrUnavailable if the machine is to blame, and otherwise as damage.
func Classify(err error) error {
	if CausedBy(err, machineFaults...) {
		return Unavailable(err)
	}
	return Corrupt("%s", firstLine(err))
}

// CausedBy reports whether err comes from one of the system's errors. It goes by the
// text, because Badger flattens its causes to that.
func CausedBy(err error, causes ...syscall.Errno) bool {
	if err == nil {
		return false
	}
	for _, cause := range causes {
		if strings.Contains(err.Error(), cause.Error()) {
			return true
		}
	}
	return false
}

// firstLine leaves out the stack that Badger adds to its errors.
func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
