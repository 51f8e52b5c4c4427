package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// adviseRandom turns read-ahead off for a store's logs. With it on, the kernel
// maps them in large folios, and each sync writes a whole folio for a few new
// bytes: hundreds of times the data. Badger hides its mappings, so they are
// found in /proc. A failure costs only speed.
func adviseRandom(dir string) {
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		return
	}
	for line := range strings.Lines(string(maps)) {
		if !strings.Contains(line, dir+"/") || !strings.HasSuffix(line, ".mem\n") && !strings.HasSuffix(line, ".vlog\n") {
			continue
		}
		var start, end uintptr
		if _, err := fmt.Sscanf(line, "%x-%x", &start, &end); err == nil {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_RANDOM)
		}
	}
}

// preallocate asks the file system for blocks without writing them.
func preallocate(f *os.File, size int64) error { return unix.Fallocate(int(f.Fd()), 0, 0, size) }

// availableBytes counts in fragments, as Linux does. Bsize is only the best size for
// a transfer, and is 256 times as large on Docker Desktop's mounts.
func availableBytes(st *unix.Statfs_t) int64 {
	return int64(st.Bavail) * int64(cmp.Or(st.Frsize, st.Bsize)) //nolint:unconvert // the types differ between processors
}

// nextHole returns the first hole at or after offset, or an empty range.
func nextHole(f *os.File, offset int64) (from, to int64) {
	from, err := f.Seek(offset, unix.SEEK_HOLE)
	if err != nil {
		return 0, 0
	}
	if to, err = f.Seek(from, unix.SEEK_DATA); errors.Is(err, unix.ENXIO) {
		return from, math.MaxInt64
	}
	return from, to
}

// evict drops a file's pages from the cache, but for those that are mapped or not yet written. A failure costs nothing.
func evict(path string) {
	f, err := os.Open(path)
	if err != nil {
		return
	}
	defer f.Close()
	_ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED)
}
