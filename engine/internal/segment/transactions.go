package segment

import (
	"maps"
	"slices"

	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/internal/record"
)

// This file is what a segment's index knows of Kafka's transactions. All of it is derived from the
// segment's own entries, so whatever copies the entries keeps it. Its rows in the table of receipts
// have no expiry and count in no summary, so nothing copies them as receipts.
//
//  1. Each marker has a row there, under its transaction's first offset.
//  2. A log's rows in the table of keys are those of committed records. A transaction's keys wait aside for its marker.
//  3. A transaction whose marker is not in the segment stays undecided there. The sealed index lists
//     it, and has its keys under a log number of their own, made of the log's and the place in that list.

// undecided is the keys of one transaction's records in an unsealed segment.
type undecided map[entry.Hash]index.Key

// placeShift leaves room for more logs than a node can ever create.
const placeShift = 48

func undecidedLog(log entry.LogID, place int) entry.LogID {
	return log | entry.LogID(place+1)<<placeShift
}

// SplitKeyLog takes the log of a row in the table of keys. It returns the real log, and the
// place among Undecided of the row's transaction, which is negative for a committed record.
func SplitKeyLog(stored entry.LogID) (log entry.LogID, place int) {
	return stored & (1<<placeShift - 1), int(stored>>placeShift) - 1
}

func (s *Segment) addMarker(x *Extent, marker *entry.Span) {
	row := entry.Receipt{Key: entry.DerivedKey(entry.KeyOfMarker, int64(marker.First)), First: marker.Base}
	row.Request[0] = byte(marker.Kind)
	s.Tables.Receipts.Add(x.Log, &row)
}

// FindMarker returns the kind of the marker that ends the transaction with that first offset, if the extent has it.
func (x *Extent) FindMarker(first record.Offset) (kind entry.SpanKind, found bool, err error) {
	tables, err := x.Segment.LoadTables()
	if err != nil {
		return 0, false, err
	}
	row, found := tables.Receipts.Find(entry.DerivedKey(entry.KeyOfMarker, int64(first)), x.Log)
	return entry.SpanKind(row.Request[0]), found, nil
}

// Commits has the key of each commit marker's row in a segment.
type Commits map[markerPlace]entry.Hash

type markerPlace struct {
	log    entry.LogID
	offset record.Offset
}

// CommitsIn reads a whole table of receipts.
func CommitsIn(receipts *index.Receipts) Commits {
	commits := Commits{}
	for i := range receipts.Len() {
		log, row := receipts.At(i)
		if row.ExpiresMs == 0 && entry.SpanKind(row.Request[0]) == entry.CommitMarker {
			commits[markerPlace{log, row.First}] = row.Key
		}
	}
	return commits
}

// FirstOffset returns that of the transaction whose commit marker is at an offset, if there is one.
// The row has only a hash of it, so this tries each offset from the marker's back to it.
func (c Commits) FirstOffset(log entry.LogID, marker record.Offset) (first record.Offset, found bool) {
	key, found := c[markerPlace{log, marker}]
	if !found {
		return 0, false
	}
	for first := marker; first >= 0; first-- {
		if entry.DerivedKey(entry.KeyOfMarker, int64(first)) == key {
			return first, true
		}
	}
	return 0, false
}

// noteSpans gives each transaction that has records in the batch a place for its keys.
func (x *Extent) noteSpans(b *entry.Batch) {
	for _, span := range b.Spans {
		if x.undecided == nil {
			x.undecided = map[record.Offset]undecided{}
		}
		if x.undecided[span.First] == nil {
			x.undecided[span.First] = undecided{}
		}
	}
}

// putUndecided sets a transactional record's key aside.
func (s *Segment) putUndecided(x *Extent, span *entry.Span, hash entry.Hash, key index.Key) {
	keys := x.undecided[span.First]
	previous, replaced := keys[hash]
	key.Deleted = key.Deleted || previous.Deleted
	keys[hash] = key
	if replaced {
		s.Supersede(x.Log, previous.StoredBytes)
		s.Deleted = s.Deleted || key.Deleted
		return
	}
	x.Keys++
	s.undecidedKeys++
}

// decide moves a transaction's keys into the table if it has committed, and forgets them if not.
func (s *Segment) decide(x *Extent, marker *entry.Span) {
	keys := x.undecided[marker.First]
	delete(x.undecided, marker.First)
	x.Keys -= len(keys)
	s.undecidedKeys -= len(keys)
	for hash, key := range keys {
		if marker.Kind == entry.AbortMarker {
			s.Supersede(x.Log, key.StoredBytes)
			continue
		}
		// Offsets decide which record is the newest, and not the order of commits.
		if newer, found := s.Tables.Keys.Find(hash, x.Log); found && newer.Offset > key.Offset {
			s.Supersede(x.Log, key.StoredBytes)
			newer.Deleted = newer.Deleted || key.Deleted
			s.Deleted = s.Deleted || newer.Deleted
			s.Tables.Keys.Put(hash, x.Log, newer)
			continue
		}
		s.putKey(x, hash, key)
	}
}

// tablesToWrite returns the tables with the undecided transactions in them. Readers are using s.Tables, so it changes only a copy.
func (s *Segment) tablesToWrite() *index.Tables {
	tables := s.Tables
	for _, x := range s.growing {
		if len(x.undecided) > 0 && tables == s.Tables {
			tables = s.Tables.Clone()
		}
		for place, first := range slices.Sorted(maps.Keys(x.undecided)) {
			tables.Receipts.Add(x.Log, &entry.Receipt{Key: entry.DerivedKey(entry.KeyOfUndecided, int64(place)), First: first})
			for hash, key := range x.undecided[first] {
				tables.Keys.Put(hash, undecidedLog(x.Log, place), key)
			}
		}
	}
	return tables
}

// Undecided is the transactions that have records in an extent of a log with keys, and no marker there.
// It is valid for as long as the caller's lock is held, or the segment is sealed and retained.
type Undecided struct {
	// Firsts has the first offset of each.
	Firsts []record.Offset
	extent *Extent
	// sealed is nil until the segment is.
	sealed *index.Keys
}

// Undecided needs the caller's lock, unless the segment is known to be sealed and is retained.
func (x *Extent) Undecided() (Undecided, error) {
	if x.Segment.Tables != nil {
		return Undecided{Firsts: slices.Collect(maps.Keys(x.undecided)), extent: x}, nil
	}
	tables, err := x.Segment.LoadTables()
	if err != nil {
		return Undecided{}, err
	}
	u := Undecided{extent: x, sealed: &tables.Keys}
	for {
		row, found := tables.Receipts.Find(entry.DerivedKey(entry.KeyOfUndecided, int64(len(u.Firsts))), x.Log)
		if !found {
			return u, nil
		}
		u.Firsts = append(u.Firsts, row.First)
	}
}

// Find returns a key's newest record in the extent, among those of the transaction at that place.
func (u *Undecided) Find(hash entry.Hash, place int) (index.Key, bool) {
	if u.sealed != nil {
		return u.sealed.Find(hash, undecidedLog(u.extent.Log, place))
	}
	key, found := u.extent.undecided[u.Firsts[place]][hash]
	return key, found
}
