package engine

import (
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

// allocate gives f blocks of its own without writing them, where the file system can.
func allocate(f *os.File, size int64) error {
	if unix.Fallocate(int(f.Fd()), 0, 0, size) == nil {
		return nil
	}
	return fill(f, size)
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
