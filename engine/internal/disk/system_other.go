//go:build !linux

package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func preallocate(*os.File, int64) error { return errors.ErrUnsupported }

func availableBytes(st *unix.Statfs_t) int64 { return int64(st.Bavail) * int64(st.Bsize) }

// Evict does nothing on this system.
func Evict(string) {}

// SyncData is File.Sync, which on macOS is the one call that flushes the disk's own cache.
func SyncData(f *os.File) error { return f.Sync() }

// SetDirect is not supported on this system.
func SetDirect(*os.File, bool) error { return errors.ErrUnsupported }

// WriteBack does nothing on this system.
func WriteBack(string) {}
