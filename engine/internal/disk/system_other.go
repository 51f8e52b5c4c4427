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
