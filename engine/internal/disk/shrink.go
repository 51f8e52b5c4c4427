package disk

import (
	"os"
	"syscall"
	"time"
)

const (
	// shrinkBytes is how much of a file is freed at a time. A file system that discards what it frees
	// holds up other files' syncs meanwhile: about 30 ms for a whole value log, and 2 ms for this much.
	shrinkBytes    = 2 << 20
	maxShrinkPause = 20 * time.Millisecond
)

// Shrink cuts a file down step by step, for as long as goOn says so. After each step it leaves the disk alone for as long as that took.
func Shrink(path string, goOn func() bool) {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	// A file with another name, such as a hard link in someone's snapshot, is not ours to cut.
	if info.Sys().(*syscall.Stat_t).Nlink != 1 {
		return
	}
	for size := info.Size() - shrinkBytes; size > 0 && goOn(); size -= shrinkBytes {
		began := time.Now()
		if err := os.Truncate(path, size); err != nil {
			return
		}
		time.Sleep(min(time.Since(began), maxShrinkPause))
	}
}
