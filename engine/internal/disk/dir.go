package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// SyncDir makes the names in a directory durable.
func SyncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	err = f.Sync()
	return errors.Join(err, f.Close())
}

// ListDir returns the names in a directory, in order.
func ListDir(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name()
	}
	return names, err
}

// Lock keeps other processes out of a directory until the file that it returns is closed.
func Lock(dir string) (*os.File, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	err = unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if err == nil {
		return f, nil
	}
	_ = f.Close() // it was only opened
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, errors.New("another Brock is using it; stop that one, or choose another --data-dir")
	}
	return nil, err
}

// AllocatedBytes returns the disk that a file or a directory takes. It counts blocks, because Badger's logs are sparse.
func AllocatedBytes(path string) (total int64) {
	_ = filepath.WalkDir(path, func(_ string, d fs.DirEntry, err error) error {
		if err != nil {
			return nil // it was removed during the walk
		}
		if info, err := d.Info(); err == nil {
			total += blockBytes(info)
		}
		return nil
	})
	return total
}

func blockBytes(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Blocks * 512 }
