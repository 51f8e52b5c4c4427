package store

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/brocklog/brock/engine/internal/fault"
)

// mapping is a whole file, mapped for reading. It is nil for an empty file.
type mapping []byte

// mapFile maps a file with read-ahead off. The caller closes the file, and unmaps the mapping.
func mapFile(path string) (*os.File, mapping, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, fault.Classify(err)
	}
	info, err := file.Stat()
	var data mapping
	if err == nil && info.Size() > 0 {
		data, err = unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	}
	if err != nil {
		_ = file.Close() // it was only opened
		return nil, nil, fault.Unavailable(err)
	}
	data.advise(unix.MADV_RANDOM)
	return file, data, nil
}

// advise changes only speed, whether or not it succeeds.
func (m mapping) advise(advice int) { _ = unix.Madvise(m, advice) }

// fetch asks for a range in one go, instead of a page at each fault.
func (m mapping) fetch(from, to int) {
	// The kernel fetches no more than its read-ahead window for one request.
	const window = 128 << 10
	for from -= from % os.Getpagesize(); from < to; from += window {
		m[from:min(from+window, to)].advise(unix.MADV_WILLNEED)
	}
}

func (m mapping) unmap() error {
	if m == nil {
		return nil
	}
	return unix.Munmap(m)
}
