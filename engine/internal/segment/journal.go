package segment

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/journal"
	"github.com/brocklog/brock/engine/internal/store"
	"github.com/brocklog/brock/internal/record"
)

// Until a segment is sealed, its journal is the only durable copy of what it holds. The store serves the reads, and is never synced.

func (s *Segment) journalPath() string { return filepath.Join(s.Dir, journal.FileName) }

func (s *Segment) createJournal() error {
	w, err := journal.Create(s.Dir)
	if err != nil {
		return fmt.Errorf("create segment %d: %w", s.ID, fault.Unavailable(err))
	}
	s.journal = w
	s.Journal = w.Tag()
	return nil
}

// Commit returns once t is synced in the journal and readable in the store. It empties t, whatever the outcome.
// offsets is the commit mark's count. The segment must come from Pool.Create.
func (s *Segment) Commit(t *store.Txn, offsets record.Offset) error {
	frame := journal.Frame{Seq: s.store.Seq() + 1, Offsets: offsets, Pairs: make([]journal.Pair, 0, t.Len())}
	for key, value := range t.All {
		frame.Pairs = append(frame.Pairs, journal.Pair{Key: key, Value: value})
	}
	err := s.store.WriteAs(frame.Seq, t, func() error { return s.journal.Append(frame) })
	if err != nil {
		return fmt.Errorf("write to segment %d: %w", s.ID, err)
	}
	return nil
}

// rebuildStore throws away the store that a crash left, and fills a new one from the journal. It raises Seq to
// what the journal shows to have been written. It leaves the journal as it is, so a crash may interrupt it.
func (s *Segment) rebuildStore() (offsets record.Offset, err error) {
	if err := s.removeAllButJournal(); err != nil {
		return 0, err
	}
	if err := s.pool.cfg.Space.Reserve(0); err != nil {
		return 0, err
	}
	if _, err := os.Stat(s.journalPath()); err != nil {
		return 0, fault.Classify(err)
	}
	if err := s.createStore(); err != nil {
		return 0, err
	}
	r := rebuilder{segment: s}
	reach, err := journal.Replay(s.journalPath(), s.Journal, s.Seq, r.add)
	if err == nil {
		err = r.flush()
	}
	if err != nil {
		// Damage shows as missing frames or bad values, and never as an error.
		return 0, fmt.Errorf("replay its journal: %w", temporary(err))
	}
	s.Seq = max(s.Seq, reach.Seq)
	s.pool.cfg.Step("store rebuilt")
	return reach.Offsets, nil
}

func temporary(err error) error {
	if fault.Temporary(err) {
		return err
	}
	return fault.Unavailable(err)
}

func (s *Segment) removeAllButJournal() error {
	names, err := disk.ListDir(s.Dir)
	if err != nil {
		return fault.Classify(err)
	}
	for _, name := range names {
		if name == journal.FileName {
			continue
		}
		if err := os.RemoveAll(filepath.Join(s.Dir, name)); err != nil {
			return fault.Unavailable(err)
		}
	}
	// Some file systems free the blocks only at their next commit.
	return disk.SyncDir(s.Dir)
}

// rebuildWriteBytes is how much of a journal goes into one transaction of the new store.
const rebuildWriteBytes = 1 << 20

// rebuilder joins frames into large transactions, since a journal may have a great many small ones.
type rebuilder struct {
	segment *Segment
	txn     store.Txn
	// seq is the last frame in txn.
	seq uint64
}

func (r *rebuilder) add(f journal.Frame) error {
	// A frame is never split, so that it keeps its number. Badger has taken it by itself before.
	var size store.Size
	for _, p := range f.Pairs {
		size.Add(p.Value)
	}
	if !r.txn.HasRoomFor(size) || r.txn.Bytes() >= rebuildWriteBytes {
		if err := r.flush(); err != nil {
			return err
		}
	}
	for _, p := range f.Pairs {
		r.txn.PutStamped(p.Key, p.Value)
	}
	r.seq = f.Seq
	return nil
}

func (r *rebuilder) flush() error {
	s := r.segment
	if err := s.pool.cfg.Space.Reserve(r.txn.Bytes()); err != nil {
		return err
	}
	if err := s.pool.RequireFiles(FilesForWrite); err != nil {
		return err
	}
	return s.store.WriteAs(r.seq, &r.txn, nil)
}

// closeJournal leaves the file.
func (s *Segment) closeJournal() {
	if s.journal != nil {
		_ = s.journal.Close() // each frame was synced, or its failure reported
		s.journal = nil
	}
}

// RemoveJournal may be called only once the catalogue on disk says that the segment is sealed. It frees the file as ReleaseGently would.
func (s *Segment) RemoveJournal(gently func() bool) {
	if gently != nil {
		disk.Shrink(s.journalPath(), gently)
	}
	err := os.Remove(s.journalPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.pool.cfg.Logger.Warn("cannot remove a sealed segment's journal; the next start will", "dir", s.Dir, "error", err)
	}
}

// JournalBytes adds up the journals below a data directory. A start may need that much room to build their stores again.
func JournalBytes(dataDir string) (total int64) {
	dir := filepath.Join(dataDir, DirName)
	names, _ := disk.ListDir(dir) // it is only an estimate
	for _, name := range names {
		total += disk.AllocatedBytes(filepath.Join(dir, name, journal.FileName))
	}
	return total
}
