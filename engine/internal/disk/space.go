package disk

import (
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brocklog/brock/engine/internal/fault"
)

const (
	// WriteMargin is the room that any write leaves: a memtable's worth for Badger's own files, and some for the catalogue.
	WriteMargin = 10 << 20
	// freshFor is how long a measurement may say that there is room.
	freshFor = 20 * time.Millisecond
)

// Space keeps Badger from meeting a full disk, which it answers with SIGBUS. It is safe for concurrent use.
type Space struct {
	dir string
	// floorBytes is the free space below which new records are refused.
	floorBytes int64
	// freeBytes, if set, stands in for the file system's count.
	freeBytes func() int64

	lastFreeBytes atomic.Int64
	measuredAtNs  atomic.Int64
	// ballastMu is held to make or remove the ballast.
	ballastMu sync.Mutex
}

// NewSpace watches the file system that holds dir. freeBytes is nil but in tests.
func NewSpace(dir string, floorBytes int64, freeBytes func() int64) *Space {
	return &Space{dir: dir, floorBytes: floorBytes, freeBytes: freeBytes}
}

// FloorBytes returns the free space below which new records are refused.
func (s *Space) FloorBytes() int64 { return s.floorBytes }

// Free measures the free bytes. If that fails, the last measurement stands.
func (s *Space) Free() int64 {
	if s.freeBytes != nil {
		s.lastFreeBytes.Store(s.freeBytes())
	} else {
		var stat unix.Statfs_t
		if err := unix.Statfs(s.dir, &stat); err == nil {
			s.lastFreeBytes.Store(availableBytes(&stat))
		}
	}
	s.measuredAtNs.Store(time.Now().UnixNano())
	return s.lastFreeBytes.Load()
}

// HasRoom reports whether that many more bytes leave the floor intact. Only a refusal always rests on a new measurement.
func (s *Space) HasRoom(bytes int64) bool {
	needed := s.floorBytes + bytes
	age := time.Since(time.Unix(0, s.measuredAtNs.Load())).Abs()
	if age < freshFor && s.lastFreeBytes.Load() >= needed {
		return true
	}
	return s.Free() >= needed
}

// Reserve returns ErrDiskFull unless a write of that size fits with WriteMargin to spare. It gives up the ballast if it must.
func (s *Space) Reserve(bytes int64) error {
	needed := bytes + WriteMargin
	if s.Free() >= needed {
		return nil
	}
	s.spendBallast(needed)
	if s.Free() >= needed {
		return nil
	}
	return fault.ErrDiskFull
}

// ReserveExactly is Reserve for a plain file, which needs no margin to be written safely.
func (s *Space) ReserveExactly(bytes int64) error {
	err := s.Reserve(bytes)
	if err != nil && s.Free() < bytes {
		return err
	}
	return nil
}
