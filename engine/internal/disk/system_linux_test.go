package disk

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestFreeSpaceIsCountedInFragments(t *testing.T) {
	if got := availableBytes(&unix.Statfs_t{Bavail: 10, Bsize: 1 << 20, Frsize: 4096}); got != 40960 {
		t.Fatalf("10 fragments of 4 KiB came to %d bytes", got)
	}
}
