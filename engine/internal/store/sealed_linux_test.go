package store

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/entry"
)

func require(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func cachedBytes(t *testing.T, dir string, names []string) (total int) {
	for _, name := range names {
		file, data, err := mapFile(filepath.Join(dir, name))
		require(t, err)
		pages := make([]byte, len(data)/os.Getpagesize()+1)
		_, _, _ = unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)), uintptr(unsafe.Pointer(&pages[0])))
		total += bytes.Count(pages, []byte{1}) * os.Getpagesize()
		require(t, file.Close())
		require(t, data.unmap())
	}
	return total
}

func TestColdReadFetchesLittleMoreThanItsEntry(t *testing.T) {
	for _, size := range []int{900, 10_000} {
		dir := t.TempDir()
		s, err := Create(dir)
		require(t, err)
		var txn Txn
		data := bytes.Repeat([]byte{7}, size)
		for i := range 800 {
			txn.PutEntry(1, entry.Entry{Index: entry.Index(i), Term: 1, Data: data})
		}
		require(t, s.Write(&txn))
		require(t, s.Close())
		require(t, Sync(dir))
		names, err := disk.ListDir(dir)
		require(t, err)
		for _, name := range names {
			disk.Evict(filepath.Join(dir, name))
		}
		if left := cachedBytes(t, dir, names); left > 16<<10 || os.Getpagesize() > 4096 {
			t.Skipf("this machine has large pages, or keeps %d bytes of the files in memory", left)
		}

		s, err = OpenSealed(dir, names)
		require(t, err)
		require(t, s.Entry(1, 400, func(e entry.Entry) error {
			if !bytes.Equal(e.Data, data) {
				t.Errorf("the entry of %d bytes came back changed", size)
			}
			return nil
		}))
		if fetched := cachedBytes(t, dir, names); fetched > 64<<10 {
			t.Errorf("an entry of %d bytes fetched %d", size, fetched)
		}
		require(t, s.Close())
	}
}
