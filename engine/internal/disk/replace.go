package disk

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/brocklog/brock/engine/internal/fault"
)

// Replace puts the parts in place of the file at path, durably and in one step.
func Replace(path string, parts ...[]byte) error {
	r, err := BeginReplacement(path)
	if err != nil {
		return err
	}
	return r.Finish(parts...)
}

// Replacement holds the descriptors that replacing a file takes, so that Finish needs no more.
type Replacement struct {
	path      string
	file, dir *os.File
}

// BeginReplacement is the half of Replace that may fail with ErrUnavailable. Finish must follow it.
func BeginReplacement(path string) (*Replacement, error) {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return nil, fault.Unavailable(err)
	}
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		_ = dir.Close() // it was only opened
		return nil, fault.Unavailable(err)
	}
	return &Replacement{path: path, file: file, dir: dir}, nil
}

// Finish writes the parts and puts them in place. After ErrDiskFull the old file is as it was.
func (r *Replacement) Finish(parts ...[]byte) error {
	defer r.dir.Close()
	// The content must be durable before it takes the name.
	err := writeAndSync(r.file, parts)
	err = errors.Join(err, r.file.Close())
	if err != nil {
		_ = os.Remove(r.file.Name()) // the next replacement overwrites it otherwise
		if fault.CausedBy(err, syscall.ENOSPC, syscall.EDQUOT) {
			return fault.DiskFull(err)
		}
		return err
	}
	if err := os.Rename(r.file.Name(), r.path); err != nil {
		return err
	}
	return r.dir.Sync()
}

func writeAndSync(f *os.File, parts [][]byte) error {
	for _, part := range parts {
		if _, err := f.Write(part); err != nil {
			return err
		}
	}
	return f.Sync()
}
