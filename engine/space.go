package engine

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	ballastName = "ballast"
	// minBallastBytes is enough for a start, which seals one segment and begins another.
	minBallastBytes = 3 * writeMargin
	maxBallastBytes = 64 << 20
	// freshFor is how long a measurement may say that there is room.
	freshFor = 20 * time.Millisecond
	// writeMargin is the room that any write leaves for Badger's own files and the catalogue.
	writeMargin = memtableBytes + 2<<20
)

// space keeps Badger from meeting a full disk, which it answers with SIGBUS.
// The ballast file is room held back for when something else fills the disk.
type space struct {
	dir        string
	freeBytes  func() int64
	minFree    int64
	free       atomic.Int64
	measuredAt atomic.Int64
	mu         sync.Mutex
}

func (s *space) measure() int64 {
	var st unix.Statfs_t
	if s.freeBytes != nil {
		s.free.Store(s.freeBytes())
	} else if unix.Statfs(s.dir, &st) == nil {
		s.free.Store(availableBytes(&st))
	}
	s.measuredAt.Store(time.Now().UnixNano())
	return s.free.Load()
}

// reserve makes sure that a write of that size fits, giving up the ballast if it must.
func (s *space) reserve(bytes int64) error {
	if s.measure() >= bytes+writeMargin {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// The ballast is not spent on a large write that would not fit anyway.
	path := filepath.Join(s.dir, ballastName)
	if info, err := os.Stat(path); err == nil && s.measure()+max(info.Size(), minBallastBytes) >= bytes+writeMargin && os.Remove(path) == nil {
		// Some file systems free the blocks only at their next commit.
		_ = syncDir(s.dir)
	}
	if s.measure() >= bytes+writeMargin {
		return nil
	}
	return ErrDiskFull
}

// reserveExactly is reserve for a plain file, which needs no margin to be written safely.
func (s *space) reserveExactly(bytes int64) error {
	if s.reserve(bytes) == nil || s.measure() >= bytes {
		return nil
	}
	return ErrDiskFull
}

// dropHollowBallast removes a ballast that holds back no disk, as a sparse copy of one does, so that it is made again.
func (s *space) dropHollowBallast() {
	path := filepath.Join(s.dir, ballastName)
	if info, err := os.Stat(path); err == nil && hollow(info) {
		_ = os.Remove(path) // then it is no worse than it was
	}
}

// hollow reports whether under half of a file has blocks of its own.
func hollow(info fs.FileInfo) bool {
	return info.Sys().(*syscall.Stat_t).Blocks*512 < info.Size()/2
}

// allocate gives f blocks of its own, without writing them if preallocate can do that.
// On ZFS it succeeds and reserves nothing, so its work is checked.
func allocate(f *os.File, size int64, preallocate func(*os.File, int64) error) error {
	if preallocate(f, size) == nil {
		if info, err := f.Stat(); err == nil && info.Size() == size && !hollow(info) {
			return nil
		}
	}
	return fill(f, size)
}

// restoreBallast puts the ballast back once there is room above the floor.
func (s *space) restoreBallast() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	size := min(maxBallastBytes, max(s.minFree/2, minBallastBytes))
	path := filepath.Join(s.dir, ballastName)
	if info, err := os.Stat(path); err == nil && info.Size() >= size || s.measure() < s.minFree+size+writeMargin {
		return nil
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(allocate(f, size, preallocate), f.Close())
}

// fill writes random bytes, which no file system can compress away.
func fill(f *os.File, size int64) error {
	if _, err := io.CopyN(f, rand.Reader, size); err != nil {
		return err
	}
	return f.Sync() // some file systems allocate only now
}

// HasRoom reports whether new records of that size leave the free-space floor intact.
func (e *Engine) HasRoom(bytes int64) bool {
	floor := e.space.minFree + bytes
	fresh := time.Since(time.Unix(0, e.space.measuredAt.Load())).Abs() < freshFor
	return fresh && e.space.free.Load() >= floor || e.space.measure() >= floor
}

// HasReserve reports whether half of the free-space floor is left. Work that
// was already accepted elsewhere, such as a leader's entries, goes on until then.
func (e *Engine) HasReserve() bool { return e.HasRoom(-e.space.minFree / 2) }
