package engine

import (
	"fmt"
	"math"

	"golang.org/x/sys/unix"
)

// Badger must never run out of file descriptors: in some places it answers that by ending the
// process, and in others by giving up a store. So whatever may make it open a file first checks
// that enough are free. Reads ask for more than writes, and so are refused first.
const (
	// filesForWrite is enough for a roll, and for the new logs and tables that a transaction can cause.
	filesForWrite = 16
	// filesForRead is what must be free, besides a sealed store's own files, to open it.
	filesForRead = filesForWrite + (maxOpening-1)*FilesPerStore
	// maxOpening bounds the sealed stores that are being opened at one time.
	maxOpening = 4
)

// requireFiles returns ErrUnavailable unless that many descriptors are free. It closes idle stores to free them.
func (e *Engine) requireFiles(count int) error {
	if e.filesFree(count) {
		return nil
	}
	for _, use := range e.openStores.coldestFirst() {
		use.segment.closeIfUnused()
		if e.filesFree(count) {
			return nil
		}
	}
	return fmt.Errorf("%w: too many open files; raise the limit (ulimit -n), or lower --max-connections", ErrUnavailable)
}

// descriptorsFree reports whether the process can open that many more files. It takes none
// itself, which could starve another goroutine. The kernel gives out the lowest free number,
// so the search starts at the limit, where it nearly always ends at once.
func descriptorsFree(count int) bool {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil || limit.Cur > math.MaxInt32 {
		return true
	}
	var buffer [256]unix.PollFd
	width := min(count, len(buffer))
	for next := int(limit.Cur); count > 0 && next > 0; width = len(buffer) {
		probes := buffer[:min(width, next)]
		for i := range probes {
			next--
			probes[i] = unix.PollFd{Fd: int32(next)}
		}
		if _, err := unix.Poll(probes, 0); err != nil {
			return true // nothing is known, so the open itself must tell
		}
		for _, probe := range probes {
			if probe.Revents&unix.POLLNVAL != 0 {
				count--
			}
		}
	}
	return count <= 0
}
