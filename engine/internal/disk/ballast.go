package disk

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// The ballast is a file that holds room back for when something else fills the disk.
const (
	BallastName = "ballast"
	// MinBallastBytes is enough for a start, which seals one segment and begins another.
	MinBallastBytes = 3 * WriteMargin
	MaxBallastBytes = 64 << 20
)

func (s *Space) ballastPath() string { return filepath.Join(s.dir, BallastName) }

// spendBallast removes the ballast, unless neededBytes would not be free even then.
func (s *Space) spendBallast(neededBytes int64) {
	s.ballastMu.Lock()
	defer s.ballastMu.Unlock()
	info, err := os.Stat(s.ballastPath())
	if err != nil || s.Free()+max(info.Size(), MinBallastBytes) < neededBytes {
		return
	}
	if err := os.Remove(s.ballastPath()); err != nil {
		return
	}
	// Some file systems free the blocks only at their next commit.
	_ = SyncDir(s.dir)
}

// RestoreBallast puts the ballast back once there is room for it above the floor.
func (s *Space) RestoreBallast() error {
	s.ballastMu.Lock()
	defer s.ballastMu.Unlock()
	size := min(MaxBallastBytes, max(s.floorBytes/2, MinBallastBytes))
	info, err := os.Stat(s.ballastPath())
	if err == nil && info.Size() >= size {
		return nil
	}
	if s.Free() < s.floorBytes+size+WriteMargin {
		return nil
	}
	f, err := os.OpenFile(s.ballastPath(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	err = Allocate(f, size)
	return errors.Join(err, f.Close())
}

// DropSparseBallast removes a ballast that holds back no disk, such as a sparse copy of one, so that it is made again.
func (s *Space) DropSparseBallast() {
	info, err := os.Stat(s.ballastPath())
	if err == nil && sparse(info) {
		_ = os.Remove(s.ballastPath()) // if that fails, it is no worse than it was
	}
}

// sparse reports whether under half of a file has blocks of its own.
func sparse(info fs.FileInfo) bool { return blockBytes(info) < info.Size()/2 }

// Allocate gives an empty file blocks of its own, without writing them where the file system can.
func Allocate(f *os.File, size int64) error { return allocate(f, size, preallocate) }

// allocate checks preallocate's work, because on ZFS that succeeds and reserves nothing.
func allocate(f *os.File, size int64, preallocate func(*os.File, int64) error) error {
	if err := preallocate(f, size); err == nil {
		info, err := f.Stat()
		if err == nil && info.Size() == size && !sparse(info) {
			return nil
		}
	}
	// No file system can compress random bytes away.
	if _, err := io.CopyN(f, rand.Reader, size); err != nil {
		return err
	}
	return f.Sync() // some file systems allocate only now
}
