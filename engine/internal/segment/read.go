package segment

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/brocklog/brock/engine/internal/catalogue"
	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/engine/internal/store"
)

// ReadEntry calls use with the entry of a row, of which only the index and the term matter. Its Data is valid only during the call.
func (s *Segment) ReadEntry(log entry.LogID, row index.Row, use func(entry.Entry) error) error {
	return s.Read(func(st *store.Store) error { return st.EntryOfTerm(log, row.Index, row.Term, use) })
}

// ReadBatch is ReadEntry for a row that has records. It checks that they are the ones that the row promises.
func (s *Segment) ReadBatch(log entry.LogID, row index.Row, use func(entry.Entry, *entry.Batch) error) error {
	return s.ReadEntry(log, row, func(e entry.Entry) error {
		c, err := entry.ParseCommand(entry.Plain, e)
		if err != nil {
			return err
		}
		if c.Op != entry.OpBatch || c.Batch.Base != row.Base || c.Batch.End != row.End {
			return fault.Corrupt("entry %d is not the one indexed", row.Index)
		}
		return use(e, &c.Batch)
	})
}

// Read runs read on the store, which it opens for reading if it is closed. The segment must be retained.
func (s *Segment) Read(read func(*store.Store) error) error {
	// The store may be closed again between its opening and the read.
	for {
		wasOpen, err := s.readIfOpen(read)
		if wasOpen {
			return err
		}
		if err := s.open(); err != nil {
			return fmt.Errorf("segment %d: %w", s.ID, err)
		}
		s.pool.openStores.trim(s)
	}
}

func (s *Segment) readIfOpen(read func(*store.Store) error) (wasOpen bool, err error) {
	s.storeMu.RLock()
	defer s.storeMu.RUnlock()
	if s.store == nil {
		return false, nil
	}
	s.lastReadNs.Store(time.Now().UnixNano())
	return true, read(s.store)
}

// StoreOpen reports whether the store is open just now.
func (s *Segment) StoreOpen() bool {
	s.storeMu.RLock()
	defer s.storeMu.RUnlock()
	return s.store != nil
}

// EverRead reports whether the store has been read since the engine opened.
func (s *Segment) EverRead() bool { return s.lastReadNs.Load() != 0 }

// open opens a closed store for readers to share. Damage is remembered, and any other failure is not.
func (s *Segment) open() error {
	s.storeMu.Lock()
	defer s.storeMu.Unlock()
	if s.store != nil || s.openFailure != nil {
		return s.openFailure
	}
	files, err := s.openForReading()
	if fault.Damage(err) {
		s.openFailure = err
	}
	if err != nil {
		return err
	}
	s.lastReadNs.Store(time.Now().UnixNano())
	s.pool.openStores.add(s, files)
	return nil
}

// openForReading sets s.store, and says how many files it has. It needs storeMu locked.
func (s *Segment) openForReading() (files int, err error) {
	p := s.pool
	p.opening <- struct{}{}
	defer func() { <-p.opening }()
	if err := p.RequireFiles(FilesForRead); err != nil {
		return 0, err
	}
	names, err := disk.ListDir(s.Dir)
	if err != nil {
		return 0, fault.Classify(err)
	}
	s.store, err = store.OpenSealed(s.Dir, names)
	return len(names), err
}

// closeIfUnused closes a sealed segment's store, unless it is being read.
func (s *Segment) closeIfUnused() {
	locked := s.storeMu.TryLock()
	if !locked {
		return
	}
	defer s.storeMu.Unlock()
	_ = s.closeStore() // it was only read
}

// closeStore needs storeMu locked.
func (s *Segment) closeStore() error {
	if s.store == nil {
		return nil
	}
	s.pool.openStores.remove(s)
	s.receiptPlaces.Store(nil)
	err := s.store.Close()
	s.store = nil
	return err
}

// Reopen returns a private view of a sealed segment, whose files it opens and checks anew, as a start would.
// Its store does not count among the open ones, and so displaces none. The caller must Close it, and not Release it.
func (s *Segment) Reopen() (*Segment, error) {
	view := s.pool.Listed(catalogue.Listing{ID: s.ID, Phase: catalogue.Sealed})
	if err := view.ReadSummaries(); err != nil {
		return nil, err
	}
	_, err := view.index.Load()
	if fault.Damage(err) {
		// Readers share the same pages, and have checked them only once.
		s.index.SetDamaged(err)
	}
	if err != nil {
		return nil, fmt.Errorf("its index: %w", err)
	}
	// A segment of only receipts has no store.
	if view.Entries == 0 {
		return view, nil
	}
	if _, err := view.openForReading(); err != nil {
		_ = view.Close() // it was only read
		return nil, err
	}
	return view, nil
}

// EvictIfCold drops the segment's files from the page cache, unless readers have its store open.
func (s *Segment) EvictIfCold() {
	if s.StoreOpen() {
		return
	}
	names, _ := disk.ListDir(s.Dir) // whoever reads the files reports a failure
	for _, name := range names {
		disk.Evict(filepath.Join(s.Dir, name))
	}
}

// MendStore tries to make a sealed store that does not open fit to be read, at the cost of its unusable tables.
// Nothing else may use the segment meanwhile.
func (s *Segment) MendStore() error {
	err := s.open()
	if !fault.Damage(err) {
		return nil
	}
	err = store.Mend(s.Dir)
	if err != nil && !fault.Damage(err) {
		return err
	}
	s.openFailure = nil
	return nil
}
