package store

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
		isLog := strings.HasSuffix(line, writeAheadExtension+"\n") || strings.HasSuffix(line, valueLogExtension+"\n")
		if !isLog || !strings.Contains(line, dir+"/") {
			continue
		}
		var start, end uintptr
		if _, err := fmt.Sscanf(line, "%x-%x", &start, &end); err == nil {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_RANDOM)
		}
	}
}

// nextHole returns the first hole at or after offset, or an empty range.
func nextHole(f *os.File, offset int64) (from, to int64) {
	from, err := f.Seek(offset, unix.SEEK_HOLE)
	if err != nil {
		return 0, 0
	}
	to, err = f.Seek(from, unix.SEEK_DATA)
	if errors.Is(err, unix.ENXIO) {
		return from, math.MaxInt64
	}
	return from, to
}
