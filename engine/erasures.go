package engine

import (
	"slices"
	"sort"
	"sync"

	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// An erasure hides a key's records from the moment that its entry is applied. It is pending until the compactor
// has taken them off the disk (purge.go). Until then its entry is kept, and a start reads it back.

type (
	// Erasure takes a key's earlier records out of a partition.
	Erasure = entry.Erasure
	// HeaderMatch narrows an Erasure to some of the key's records.
	HeaderMatch = entry.HeaderMatch
)

// erasures is a log's pending erasures. A nil one has none. It is safe for concurrent use.
//
//  1. It only grows. A purge gives the log a new one, so whoever takes it together
//     with a segment, under the engine's mu, can hide what that segment still has.
//  2. It changes under the engine's mu too, so either lock is enough to read it.
type erasures struct {
	// lost says that the entry of a pending erasure is unreadable. No record can then be shown, since it may be erased.
	lost bool

	// stripping lets one reader at a time copy a large batch, since no budget counts that memory.
	stripping sync.Mutex

	mu      sync.RWMutex
	inOrder []*pendingErasure
	byKey   map[Hash][]*pendingErasure
	// before is the highest Before.
	before record.Offset
}

// pendingErasure is an erasure and where its entry is. It never changes.
type pendingErasure struct {
	Erasure
	index       Index
	storedBytes int64
}

const largeBatchBytes = 1 << 20

var errErasureLost = fault.Corrupt("an erasure is unreadable, so any record may be an erased one")

func newErasures(pending []*pendingErasure) *erasures {
	all := &erasures{byKey: map[Hash][]*pendingErasure{}}
	for _, p := range pending {
		all.add(p)
	}
	return all
}

func (all *erasures) add(p *pendingErasure) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.inOrder = append(all.inOrder, p)
	all.before = max(all.before, p.Before)
	// A later erasure of the same records covers an earlier one.
	others := slices.DeleteFunc(all.byKey[p.Key], func(earlier *pendingErasure) bool { return earlier.Only == p.Only })
	all.byKey[p.Key] = append(others, p)
}

// hides reports whether r is erased.
func (all *erasures) hides(r *record.Record) bool {
	if all == nil || r.Key == nil {
		return false
	}
	hash := HashOf(r.Key)
	all.mu.RLock()
	defer all.mu.RUnlock()
	return slices.ContainsFunc(all.byKey[hash], func(p *pendingErasure) bool { return r.Offset < p.Before && p.Only.Matches(r) })
}

// hidesAllOf reports whether the key's record at that offset is erased, whatever its headers.
func (all *erasures) hidesAllOf(key Hash, offset record.Offset) bool {
	if all == nil {
		return false
	}
	all.mu.RLock()
	defer all.mu.RUnlock()
	return slices.ContainsFunc(all.byKey[key], func(p *pendingErasure) bool { return offset < p.Before && p.Only == HeaderMatch{} })
}

// hidesAnyOf reports whether b has an erased record, or one that cannot be decoded.
func (all *erasures) hidesAnyOf(b *Batch) bool {
	if all == nil || !all.reaches(b.Base) {
		return false
	}
	scan := b.Scanner()
	for scan.Scan() {
		if all.hides(&scan.Record) {
			return true
		}
	}
	return scan.Err() != nil
}

func (all *erasures) reaches(offset record.Offset) bool {
	all.mu.RLock()
	defer all.mu.RUnlock()
	return offset < all.before
}

// strip returns b without its erased records. That is b itself if it has none.
func (all *erasures) strip(b *Batch) (*Batch, error) {
	if all != nil && all.lost {
		return nil, errErasureLost
	}
	if !all.hidesAnyOf(b) {
		return b, nil
	}
	if b.SizeBytes > largeBatchBytes {
		all.stripping.Lock()
		defer all.stripping.Unlock()
	}
	kept, err := b.Filter(b.Base, func(r *record.Record) bool { return !all.hides(r) })
	return &kept, err
}

// stripFor returns a visitor of batches that passes them on to visit without their erased records.
func (all *erasures) stripFor(visit func(*Batch) error) func(*Batch) error {
	if all == nil {
		return visit
	}
	return func(b *Batch) error {
		kept, err := all.strip(b)
		if err != nil {
			return err
		}
		return visit(kept)
	}
}

// between returns the erasures whose entries are in [first, last].
func (all *erasures) between(first, last Index) []*pendingErasure {
	if all == nil {
		return nil
	}
	all.mu.RLock()
	defer all.mu.RUnlock()
	from := sort.Search(len(all.inOrder), func(i int) bool { return all.inOrder[i].index >= first })
	rest := all.inOrder[from:]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].index > last })]
}

// needsEntry reports whether a start needs the entry at that index, which holds no records.
func (all *erasures) needsEntry(at Index) bool {
	return all != nil && (all.lost || len(all.between(at, at)) > 0)
}

// entryBytesIn returns the bytes of the pending erasures' own entries in the extent.
func (all *erasures) entryBytesIn(x *segment.Extent) (bytes int64) {
	if all != nil && all.lost {
		return x.StoredBytes
	}
	for _, p := range all.between(x.FirstIndex, x.LastIndex) {
		bytes += p.storedBytes
	}
	return bytes
}

// addErasure takes an erasure's entry that has been applied. It needs the engine's mu locked for writing.
func (l *Log) addErasure(e Entry, erasure *Erasure) {
	if l.erasures == nil {
		l.erasures = newErasures(nil)
	}
	l.erasures.add(&pendingErasure{Erasure: *erasure, index: e.Index, storedBytes: e.StoredBytes()})
}

// erasureState is what a log's state record says of erasures. It does not grow with them, since each commit writes it.
type erasureState struct {
	// last is the number of the newest.
	last uint64
	// pending counts the erasures' entries above the index after.
	pending int
	after   Index
}

func (s *erasureState) apply(at Index, e *Erasure) {
	if s.pending == 0 {
		s.after = at - 1
	}
	s.pending++
	s.last = e.Number
}

func (s *erasureState) write(w *wire.Writer) {
	w.Uint(s.last)
	w.Uint(uint64(s.pending))
	w.Uint(uint64(s.after))
}

func (s *erasureState) read(r *wire.Reader) {
	s.last = r.Uint()
	s.pending = int(r.Uint())
	s.after = Index(r.Uint())
}

// ErasureStatus is how a replica's erasures stand.
type ErasureStatus struct {
	// Last is the number of the newest that it has applied.
	Last uint64
	// Pending counts those whose records may still be on its disk, and OldestMs is when the first of them was made.
	Pending  int
	OldestMs int64
}

// Erasures returns how the log's erasures stand.
func (l *Log) Erasures() ErasureStatus {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	status := ErasureStatus{Last: l.state.erasure.last, Pending: l.state.erasure.pending}
	if l.erasures != nil && len(l.erasures.inOrder) > 0 {
		status.OldestMs = l.erasures.inOrder[0].AtMs
	}
	return status
}

// loadErasures reads the pending erasures back from their entries. It needs the engine to itself.
func (l *Log) loadErasures() error {
	l.erasures = nil
	counts := l.state.erasure
	if counts.pending == 0 {
		return nil
	}
	l.erasures = newErasures(nil)
	for _, x := range l.extents() {
		if x.LastIndex <= counts.after {
			continue
		}
		if err := unlessDamage(l.loadErasuresIn(x)); err != nil {
			return err
		}
	}
	l.erasures.lost = len(l.erasures.inOrder) < counts.pending
	return nil
}

func (l *Log) loadErasuresIn(x *segment.Extent) error {
	rows, err := x.LoadRows()
	if err != nil {
		return err
	}
	for i := range rows.Len() {
		row := rows.At(i)
		if row.Index <= l.state.erasure.after || row.HasRecords() {
			continue
		}
		err := x.Segment.ReadEntry(l.id, row, func(e Entry) error {
			c, err := entry.ParseCommand(l.state.Kind, e)
			if c.Op == entry.OpErase {
				l.addErasure(e, c.Erasure)
			}
			return err
		})
		if unlessDamage(err) != nil {
			return err
		}
	}
	return nil
}

// erasureLost needs the engine's mu.
func (l *Log) erasureLost() bool { return l.erasures != nil && l.erasures.lost }

// acceptLostErasures is a repair's last step: the log goes on with the erasures that can still be read.
func (l *Log) acceptLostErasures() error {
	if err := l.loadErasures(); err != nil || !l.erasureLost() {
		return err
	}
	if l.mayBeInLostIndex() {
		return nil // the repair that rebuilds that index may find them
	}
	found := len(l.erasures.inOrder)
	l.engine.logger.Warn("erasures were lost, and their records can be read again; repeat the recent ones",
		"storage", l.id, "erasures", l.state.erasure.pending-found)
	if err := l.commitEdit(func(s *State) { s.erasure.pending = found }); err != nil {
		return err
	}
	return l.loadErasures()
}
