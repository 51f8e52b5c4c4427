package segment

import (
	"errors"
	"fmt"
	"os"

	"github.com/brocklog/brock/engine/internal/catalogue"
	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/engine/internal/store"
	"github.com/brocklog/brock/internal/record"
)

// Store returns the open store, or nil. Only the writer of an unsealed segment may use it so; others call Read.
func (s *Segment) Store() *store.Store { return s.store }

// RecoverStore opens, for writing, the store of a segment that a crash left unsealed.
// If too little is left for that, the error says so, and the segment can still be sealed without it.
// offsets is the commit mark's count as far as the journal has it.
func (s *Segment) RecoverStore() (offsets record.Offset, err error) {
	// It is counted again as the entries are indexed again.
	s.Superseded = nil
	// The catalogue was written before the segment's entries, and cannot speak for them.
	s.OnlyBookkeeping = false
	s.Exact = false
	names, _ := disk.ListDir(s.Dir) // a failure is met again below
	if err := s.pool.RequireFiles(FilesForWrite + len(names)); err != nil {
		return 0, err
	}
	if s.Journal == 0 {
		s.store, err = store.Recover(s.Dir)
	} else {
		offsets, err = s.rebuildStore()
	}
	if !fault.Damage(err) {
		return offsets, err
	}
	s.openFailure = err
	// The index needs a directory.
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return 0, err
	}
	return 0, err
}

// ReadRecovered reads an entry of a segment after RecoverStore, whatever its term.
func (s *Segment) ReadRecovered(log entry.LogID, at entry.Index, use func(entry.Entry) error) error {
	if s.store == nil {
		return s.openFailure
	}
	return s.store.Entry(log, at, use)
}

// Sealing has these steps, of which each can be repeated after a temporary failure: SealStore, SyncStore, WriteIndex,
// SetSealed and RemoveJournal. The segment's contents must have stopped changing. It can be read throughout.

// SealStore adds each log's applied index to the store, and closes it for good.
func (s *Segment) SealStore(applied map[entry.LogID]entry.Index) error {
	// Room was reserved when the roll began. This spends the ballast if the room has gone since.
	_ = s.pool.cfg.Space.Reserve(0)
	if err := s.pool.RequireFiles(FilesToFinish); err != nil {
		return err
	}
	s.closeJournal()
	if s.store != nil {
		var txn store.Txn
		txn.PutApplied(applied)
		if err := s.store.Write(&txn); err != nil {
			return fmt.Errorf("seal segment %d: %w", s.ID, err)
		}
	}
	return s.closeWrittenStore()
}

func (s *Segment) closeWrittenStore() error {
	s.storeMu.Lock()
	err := s.closeStore()
	err = errors.Join(err, store.RemoveUnusedFiles(s.Dir))
	s.storeMu.Unlock()
	if err != nil {
		return fmt.Errorf("close segment %d: %w", s.ID, err)
	}
	s.pool.cfg.Step("store closed")
	return nil
}

// SyncStore makes the store's files durable.
func (s *Segment) SyncStore() error {
	if err := store.Sync(s.Dir); err != nil {
		return fmt.Errorf("sync segment %d: %w", s.ID, err)
	}
	return nil
}

// WriteIndex durably writes the index file.
func (s *Segment) WriteIndex() error {
	summaries := make([]index.Summary, 0, len(s.growing))
	rows := make(index.Rows, 0, s.Entries*index.RowBytes)
	for _, x := range s.growingInOrder() {
		summaries = append(summaries, x.Summary)
		rows = append(rows, x.rows...)
	}
	if err := s.index.Write(summaries, rows, s.tablesToWrite()); err != nil {
		return fmt.Errorf("index segment %d: %w", s.ID, err)
	}
	s.pool.cfg.Step("index written")
	return nil
}

// SetSealed, under the caller's lock, turns readers to the index file and frees the index in memory.
func (s *Segment) SetSealed() {
	s.Phase = catalogue.Sealed
	s.Seq = 0
	s.Journal = 0
	s.Tables = nil
	summaries := make([]index.Summary, 0, len(s.growing))
	for _, x := range s.growingInOrder() {
		summaries = append(summaries, x.Summary)
	}
	s.summaries = index.Pack(summaries)
	s.growing = nil
}
