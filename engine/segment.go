package engine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

const (
	segmentsName = "segments"
	// A segment is sealed at these counts too, which bound the memory of its indexes.
	maxSegmentEntries   = 64 << 10
	maxSegmentTableRows = 256 << 10
)

// segment is one Badger store and the index of what it holds. The engine's
// lock guards listing, extents and tables; once sealed only listing changes.
type segment struct {
	engine *Engine
	dir    string
	listing
	extents map[LogID]*extent
	entries int
	// tables are in memory until the segment is sealed, and nil after.
	tables *tables
	index  indexFile

	// refs counts the catalogue and each reader. The last to let go removes the files.
	refs atomic.Int64
	// removed says that the catalogue no longer lists it.
	removed atomic.Bool
	// gate is read-locked to use store, and locked to open or close it.
	gate     sync.RWMutex
	store    *store
	checked  bool
	broken   error
	lastUsed atomic.Int64

	// These belong to the compactor.
	wastefulSinceMs, retryAtMs int64
}

type tables struct{ keys, receipts table }

func (e *Engine) segmentAt(item listing) *segment {
	s := &segment{engine: e, listing: item, extents: map[LogID]*extent{},
		dir: filepath.Join(e.dir, segmentsName, fmt.Sprintf("%010d", item.ID))}
	if item.Phase != phaseSealed {
		s.tables = &tables{newTable(keyRowBytes), newTable(receiptRowBytes)}
	}
	s.refs.Store(1)
	return s
}

// newSegment makes an empty directory, which stays garbage until the catalogue lists it.
func (e *Engine) newSegment() (*segment, error) {
	if err := e.space.reserve(0); err != nil {
		return nil, err
	}
	if err := e.requireFiles(filesForWrite); err != nil {
		return nil, err
	}
	s := e.segmentAt(listing{ID: e.nextSegment.Add(1), Phase: phaseActive})
	if err := os.Mkdir(s.dir, 0o700); err != nil {
		return nil, unavailable(err)
	}
	if err := syncDir(filepath.Dir(s.dir)); err != nil {
		s.release()
		return nil, unavailable(err)
	}
	return s, nil
}

func (s *segment) crowded() bool {
	return s.entries >= maxSegmentEntries || s.tables.keys.len()+s.tables.receipts.len() >= maxSegmentTableRows
}

func (s *segment) retain() { s.refs.Add(1) }

func (s *segment) release() { s.releaseGently(nil) }

// releaseGently is release, with the pace at which remove frees the files if this was the last hold.
func (s *segment) releaseGently(gently func() bool) {
	if s.refs.Add(-1) == 0 {
		s.remove(gently)
	}
}

// close ends the segment's use for good.
func (s *segment) close() error {
	s.gate.Lock()
	defer s.gate.Unlock()
	s.broken = ErrDropped
	return errors.Join(s.closeStore(), s.index.close())
}

// closeStore needs the gate locked.
func (s *segment) closeStore() error {
	if s.store == nil {
		return nil
	}
	s.engine.openStores.remove(s)
	err := s.store.close()
	s.store = nil
	return err
}

// use runs read on the store, which it opens read-only if it is closed. The caller holds the segment.
func (s *segment) use(read func(*store) error) error {
	for {
		s.gate.RLock()
		if s.store != nil {
			defer s.gate.RUnlock()
			s.lastUsed.Store(time.Now().UnixNano())
			return read(s.store)
		}
		s.gate.RUnlock()
		if err := s.open(); err != nil {
			return fmt.Errorf("segment %d: %w", s.ID, err)
		}
		s.engine.openStores.trim(s)
	}
}

func (s *segment) open() error {
	s.gate.Lock()
	defer s.gate.Unlock()
	if s.store != nil || s.broken != nil {
		return s.broken
	}
	st, files, err := s.openForReading(!s.checked)
	if errors.Is(err, ErrCorrupt) {
		s.broken = err
	}
	if err != nil {
		return err
	}
	s.store = st
	s.checked = true
	s.lastUsed.Store(time.Now().UnixNano())
	s.engine.openStores.add(s, files)
	return nil
}

// openForReading opens the closed store anew, and says how many files it has.
func (s *segment) openForReading(check bool) (st *store, files int, err error) {
	e := s.engine
	e.opening <- struct{}{}
	defer func() { <-e.opening }()
	if err := e.requireFiles(filesForRead); err != nil {
		return nil, 0, err
	}
	names, err := listDir(s.dir)
	if err != nil {
		return nil, 0, classify(err)
	}
	if err := e.requireFiles(filesForRead + len(names)); err != nil {
		return nil, 0, err
	}
	// A failed open leaves Badger's goroutines and files behind, so what can be foreseen is found first.
	if err := checkReadable(s.dir, names); err != nil {
		return nil, 0, err
	}
	if check {
		if err := checkTables(s.dir, false); err != nil {
			return nil, 0, err
		}
	}
	st, err = openStore(s.dir, true)
	return st, len(names), err
}

// closeIfUnused closes a sealed segment's store, unless it is being read.
func (s *segment) closeIfUnused() {
	if !s.gate.TryLock() {
		return
	}
	defer s.gate.Unlock()
	_ = s.closeStore() // it was only read
}

// loadTables needs the engine's lock, unless the segment is known to be sealed and is held.
func (s *segment) loadTables() (*tables, error) {
	if s.tables != nil {
		return s.tables, nil
	}
	index, err := s.loadIndex()
	if err != nil {
		return nil, err
	}
	return &index.tables, nil
}

// finishStore closes the store that was being written. The segment's contents must have stopped changing.
func (s *segment) finishStore() error {
	s.gate.Lock()
	err := errors.Join(s.closeStore(), removeUnused(s.dir))
	s.checked = true
	s.gate.Unlock()
	if err != nil {
		return fmt.Errorf("close segment %d: %w", s.ID, err)
	}
	s.engine.step("store closed")
	return nil
}

// finishIndex follows finishStore.
func (s *segment) finishIndex() error {
	if err := s.writeIndex(); err != nil {
		return fmt.Errorf("index segment %d: %w", s.ID, err)
	}
	s.engine.step("index written")
	return nil
}

// markSealed, under the engine's lock, turns readers to the index that finishIndex wrote.
func (s *segment) markSealed() {
	s.Phase, s.tables, s.Seq = phaseSealed, nil, 0
	first := 0
	for _, x := range s.sortedExtents() {
		x.rows, x.firstRow = nil, first
		first += x.entries
	}
}
