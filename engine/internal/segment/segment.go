package segment

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/brocklog/brock/engine/internal/catalogue"
	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/engine/internal/journal"
	"github.com/brocklog/brock/engine/internal/store"
)

// A segment is sealed at these counts too, which bound the memory of its index.
const (
	MaxEntries   = 64 << 10
	MaxTableRows = 256 << 10
	MaxPostings  = 1_000_000
)

// Segment is one store and the index of what it holds.
//
//  1. Its extents have a row for each applied entry, and for no other.
//  2. Tables is nil exactly when it is sealed. Its rows and tables are then read from the index file.
//  3. Its files are removed when its last reference is released, and no sooner.
type Segment struct {
	pool *Pool
	Dir  string

	// The caller's lock guards these.
	catalogue.Listing
	// growing has the extents until the segment is sealed, and summaries from then on.
	growing   map[entry.LogID]*Extent
	summaries index.Summaries
	// Entries counts the rows of all extents.
	Entries int
	Tables  *index.Tables
	// undecidedKeys counts the keys that wait outside Tables for a transaction's marker.
	undecidedKeys int

	// The compactor's goroutine owns these.
	WastefulSinceMs, RetryAtMs int64

	index *index.File
	// journal is open while the segment takes commits. It belongs to the writer, and then to the sealer.
	journal *journal.Writer
	// refs counts the catalogue and each reader.
	refs atomic.Int64
	// unlisted says that the catalogue has let go of it.
	unlisted   atomic.Bool
	lastReadNs atomic.Int64
	// receiptPlaces is a cache for ReceiptsOf. It is dropped when the store is closed.
	receiptPlaces atomic.Pointer[map[entry.LogID][]int32]

	// storeMu is read-locked to read the store, and locked to open or close it. The writer of
	// an unsealed segment needs no lock, since nobody else closes that store.
	storeMu sync.RWMutex
	store   *store.Store
	// openFailure is why the store will never open.
	openFailure error
}

// Crowded reports whether an unsealed segment's index has reached that many times its limits.
func (s *Segment) Crowded(times int) bool {
	return s.Entries >= times*MaxEntries || s.Tables.Len()+s.undecidedKeys >= times*MaxTableRows || s.Tables.Postings.Len() >= times*MaxPostings
}

// Postings counts those of a sealed segment.
func (s *Segment) Postings() int { return s.index.Postings() }

// LoadIndex returns a sealed segment's index. It is valid for as long as the segment has a reference.
func (s *Segment) LoadIndex() (*index.Body, error) {
	body, err := s.index.Load()
	if err != nil {
		return nil, fmt.Errorf("index of segment %d: %w", s.ID, err)
	}
	return body, nil
}

// LoadTables needs the caller's lock, unless the segment is known to be sealed and is retained.
func (s *Segment) LoadTables() (*index.Tables, error) {
	if s.Tables != nil {
		return s.Tables, nil
	}
	body, err := s.LoadIndex()
	if err != nil {
		return nil, err
	}
	return &body.Tables, nil
}

// ReceiptsOf returns a sealed segment's receipts, and the places among them of a log's.
// A backup asks this for every log in turn, and the table is read only once.
func (s *Segment) ReceiptsOf(log entry.LogID) (*index.Receipts, []int32, error) {
	body, err := s.LoadIndex()
	if err != nil {
		return nil, nil, err
	}
	places := s.receiptPlaces.Load()
	if places == nil {
		places = new(body.Receipts.PlacesByLog())
		s.receiptPlaces.Store(places)
	}
	return &body.Receipts, (*places)[log], nil
}

// HasUncountedKeys reports whether a sealed segment's keys have yet to be counted against older segments.
func (s *Segment) HasUncountedKeys() bool { return !s.KeysCounted && s.index.HasKeys() }

// Supersede notes that newer records have replaced that many of a log's bytes in the segment.
func (s *Segment) Supersede(log entry.LogID, bytes int64) {
	if s.Superseded == nil {
		s.Superseded = map[entry.LogID]int64{}
	}
	s.Superseded[log] += bytes
}
