package segment

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/store"
)

// Retain keeps the segment's files until a matching Release. The segment must have a reference already.
func (s *Segment) Retain() { s.refs.Add(1) }

// Shared reports whether anyone but the catalogue has a reference.
func (s *Segment) Shared() bool { return s.refs.Load() > 1 }

// Release gives up a reference. Giving up the last one removes the files at once.
func (s *Segment) Release() { s.ReleaseGently(nil) }

// ReleaseGently is Release, but frees the files in steps, which spares the writers, for as long as gently says so.
func (s *Segment) ReleaseGently(gently func() bool) {
	left := s.refs.Add(-1)
	if left == 0 {
		s.remove(gently)
	}
}

// Unlist gives up the catalogue's reference, as ReleaseGently does.
func (s *Segment) Unlist(gently func() bool) {
	s.unlisted.Store(true)
	s.ReleaseGently(gently)
}

// Unlisted reports whether only readers keep the segment on disk.
func (s *Segment) Unlisted() bool { return s.unlisted.Load() }

// Close ends the segment's use for good, and leaves its files.
func (s *Segment) Close() error {
	s.storeMu.Lock()
	defer s.storeMu.Unlock()
	s.openFailure = fault.ErrDropped
	s.closeJournal()
	err := s.closeStore()
	return errors.Join(err, s.index.Close())
}

// CloseForExit is Close for a segment in any phase. Closing a written store writes its memtable
// out; with no room or descriptor for that, the store is left as a crash would leave it.
func (s *Segment) CloseForExit() error {
	if !s.IsSealed() && s.store != nil {
		err := s.pool.cfg.Space.Reserve(0)
		if err == nil {
			err = s.pool.RequireFiles(FilesForWrite)
		}
		if err != nil {
			s.store = nil
		}
	}
	return s.Close()
}

func (s *Segment) remove(gently func() bool) {
	_ = s.Close() // the files are about to go
	bytes := disk.AllocatedBytes(s.Dir)
	if gently != nil {
		names, _ := disk.ListDir(s.Dir) // RemoveAll takes, or reports, whatever is left
		for _, name := range names {
			disk.Shrink(filepath.Join(s.Dir, name), gently)
		}
	}
	if err := os.RemoveAll(s.Dir); err != nil {
		s.pool.cfg.Logger.Warn("cannot remove a segment; the next start will", "dir", s.Dir, "error", err)
		return
	}
	s.pool.reclaimedBytes.Add(bytes)
}

// DiscardValues frees the bulk of a segment that has nothing live, while the catalogue still lists it.
// That is safe across a crash too: its index stays, and says that there is nothing to read.
func (s *Segment) DiscardValues() {
	// A reader that retains it may have begun before its records died.
	if s.Shared() {
		return
	}
	s.storeMu.Lock()
	defer s.storeMu.Unlock()
	_ = s.closeStore() // it was only read
	s.openFailure = fault.ErrDropped
	before := disk.AllocatedBytes(s.Dir)
	names, _ := disk.ListDir(s.Dir) // whatever stays goes with the segment
	for _, name := range names {
		if store.HoldsValues(name) {
			_ = os.Remove(filepath.Join(s.Dir, name))
		}
	}
	// Some file systems free the blocks only at their next commit.
	_ = disk.SyncDir(s.Dir)
	s.pool.reclaimedBytes.Add(before - disk.AllocatedBytes(s.Dir))
	s.pool.cfg.Step("values discarded")
}
