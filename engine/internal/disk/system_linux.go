package disk

import (
	"cmp"
	"errors"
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

// SyncData makes a file's content and size durable, but not its times.
func SyncData(f *os.File) error {
	for {
		err := unix.Fdatasync(int(f.Fd()))
		if !errors.Is(err, unix.EINTR) {
			return os.NewSyscallError("fdatasync "+f.Name(), err)
		}
	}
}

// SetDirect makes a file's writes bypass the page cache, or use it again. Not every file system can.
func SetDirect(f *os.File, direct bool) error {
	flags := 0
	if direct {
		flags = unix.O_DIRECT
	}
	_, err := unix.FcntlInt(f.Fd(), unix.F_SETFL, flags)
	return err
}

// WriteBack sends a file's changed pages to the disk, so that a later sync has little to do. It makes nothing durable.
// A failed write is still reported by the next sync of each descriptor that was open before.
func WriteBack(path string) {
	f, err := os.Open(path)
	if err != nil {
		return
	}
	defer f.Close()
	_ = unix.SyncFileRange(int(f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE|unix.SYNC_FILE_RANGE_WAIT_AFTER)
}
