package engine

import (
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// shrinkBytes is how much of a file is freed at a time. A file system that discards what it frees
// holds up other files' syncs meanwhile: about 30 ms for a whole value log, and 2 ms for this much.
const shrinkBytes = 2 << 20

const maxShrinkPause = 20 * time.Millisecond

// remove deletes the files of a segment that nothing holds. It spares the writers for as long as gently, if given, says so.
func (s *segment) remove(gently func() bool) {
	_ = s.close() // the files are about to go
	bytes := allocatedBytes(s.dir)
	if gently != nil {
		names, _ := listDir(s.dir) // RemoveAll takes, or reports, whatever is left
		for _, name := range names {
			shrink(filepath.Join(s.dir, name), gently)
		}
	}
	if err := os.RemoveAll(s.dir); err != nil {
		s.engine.logger.Warn("cannot remove a segment; the next start will", "dir", s.dir, "error", err)
		return
	}
	s.engine.reclaimed.Add(bytes)
}

// shrink cuts a file down step by step, and after each step leaves the disk alone for as long as it took.
// A file with another name, such as a hard link in someone's snapshot, is not ours to cut.
func shrink(path string, goOn func() bool) {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || info.Sys().(*syscall.Stat_t).Nlink != 1 {
		return
	}
	for size := info.Size() - shrinkBytes; size > 0 && goOn(); size -= shrinkBytes {
		began := time.Now()
		if os.Truncate(path, size) != nil {
			return
		}
		time.Sleep(min(time.Since(began), maxShrinkPause))
	}
}

// discardValues frees the bulk of a segment that has nothing live, while the catalogue still lists it.
// That is safe across a crash too: its index stays, and says that there is nothing to read.
func (s *segment) discardValues() {
	// A reader that holds it may have begun before its records died.
	if s.refs.Load() > 1 {
		return
	}
	s.gate.Lock()
	defer s.gate.Unlock()
	_ = s.closeStore() // it was only read
	s.broken = ErrDropped
	before := allocatedBytes(s.dir)
	names, _ := listDir(s.dir) // whatever stays goes with the segment
	for _, name := range names {
		if holdsValues(name) {
			_ = os.Remove(filepath.Join(s.dir, name))
		}
	}
	// Some file systems free the blocks only at their next commit.
	_ = syncDir(s.dir)
	s.engine.reclaimed.Add(before - allocatedBytes(s.dir))
	s.engine.step("values discarded")
}
