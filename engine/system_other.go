//go:build !linux

package engine

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func adviseRandom(string) {}

func preallocate(*os.File, int64) error { return errors.ErrUnsupported }

func availableBytes(st *unix.Statfs_t) int64 { return int64(st.Bavail) * int64(st.Bsize) }

func nextHole(*os.File, int64) (from, to int64) { return 0, 0 }

func evict(string) {}
