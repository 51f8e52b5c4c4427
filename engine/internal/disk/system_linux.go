package disk

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"
)

// preallocate asks the file system for blocks without writing them.
func preallocate(f *os.File, size int64) error { return unix.Fallocate(int(f.Fd()), 0, 0, size) }

// availableBytes counts in fragments, as Linux does. Bsize is only the best size for
// a transfer, and is 256 times as large on Docker Desktop's mounts.
func availableBytes(st *unix.Statfs_t) int64 {
	return int64(st.Bavail) * int64(cmp.Or(st.Frsize, st.Bsize)) //nolint:unconvert // the types differ between processors
}

// Evict drops a file's pages from the cache, but for those that are mapped or not yet written. A failure costs nothing.
func Evict(path string) {
	f, err := os.Open(path)
	if err != nil {
		return
	}
	defer f.Close()
	_ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED)
}
