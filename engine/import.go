package engine

import (
	"slices"

	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// Import builds a log from an Export, in sealed segments of its own. One goroutine uses it at a time.
//
//  1. Until Install, no state record names the log. So a crash or Abort leaves nothing but garbage for the compactor.
//  2. It trusts no page: each batch is checked against the state, the batch before it, and its own records.
type Import struct {
	// Snapshot is an internal log's state machine.
	Snapshot []byte

	log *Log
	// out is nil between segments.
	out *segment.Builder
	// lastIndex and end are how far the batches have come.
	lastIndex Index
	end       record.Offset
}

// ParseHeader returns the state and the snapshot in an export's header.
func ParseHeader(header []byte) (State, []byte, error) {
	r := wire.Reader{B: header}
	s, err := parseState(r.Bytes())
	return s, r.B, err
}

// Import begins a log with the state and snapshot that ParseHeader gave, the state's Replica set to its own.
func (e *Engine) Import(s State, snapshot []byte) *Import {
	// The exporter's term and vote are its own promises, not this replica's.
	s.HardState = HardState{Term: s.FloorTerm}
	return &Import{log: e.create(s, true), Snapshot: snapshot, end: s.Start}
}

// State returns the state that the log will have.
func (m *Import) State() State { return m.log.State() }

// Add takes the export's next page. After any error from Add or Finish, the import must be aborted.
func (m *Import) Add(page []byte) (err error) {
	e := m.log.engine
	state := m.log.State()
	r := wire.Reader{B: page}
	for len(r.B) > 0 {
		if m.out == nil {
			m.out, err = e.pool.NewBuilder()
			if err != nil {
				return err
			}
		}
		if err := m.addItem(&r, &state); err != nil {
			return err
		}
		if r.Err() != nil {
			return fault.Corrupt("cut-off item in a copy")
		}
		if m.out.WrittenBytes() >= e.segmentBytes || m.out.Crowded() {
			if err := m.endSegment(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *Import) addItem(r *wire.Reader, state *State) error {
	item := r.Uint()
	switch item {
	case itemBatch:
		var e Entry
		e.Index = Index(r.Uint())
		e.Term = r.Uint()
		e.Data = r.Bytes()
		return m.addBatch(state, e)
	case itemReceipt:
		m.out.AddReceipt(m.log.id, ReadReceipt(r))
		return nil
	}
	return fault.Corrupt("unknown item in a copy")
}

func (m *Import) addBatch(state *State, e Entry) error {
	if err := e.CheckSize(); err != nil {
		return err
	}
	c, err := entry.ParseCommand(state.Kind, e)
	if err != nil {
		return err
	}
	b := &c.Batch
	indexInOrder := m.lastIndex < e.Index && e.Index <= state.Applied
	offsetsInOrder := m.end <= b.Base && b.End <= state.End
	if c.Op != entry.OpBatch || !indexInOrder || !offsetsInOrder {
		return fault.Corrupt("entry %d of a copy is out of order", e.Index)
	}
	if !b.Consistent() {
		return fault.Corrupt("entry %d of a copy does not hold the records that it claims", e.Index)
	}
	m.lastIndex = e.Index
	m.end = b.End
	return m.out.Add(m.log.id, state.Kind, e, b.Base)
}

// endSegment puts what has been built into the catalogue.
func (m *Import) endSegment() error {
	if m.out == nil {
		return nil
	}
	s, err := m.out.Finish()
	m.out = nil
	if s == nil {
		return err
	}
	e := m.log.engine
	err = e.updateCatalogue(func() {
		// The log has no newer entries anywhere, so any place after its own segments will do.
		firstUnsealed := slices.IndexFunc(e.segments, func(s *segment.Segment) bool { return !s.IsSealed() })
		e.segments = slices.Insert(e.segments, firstUnsealed, s)
		if x := s.Extents[m.log.id]; x.Entries > 0 {
			m.log.extents = append(m.log.extents, x)
		}
	})
	// After a final failure the catalogue may list it, so it stays.
	if Temporary(err) {
		s.Release()
	}
	return err
}

// Finish makes all that was added durable.
func (m *Import) Finish() error {
	if s := m.log.State(); s.Kind == Internal {
		return m.log.SaveCheckpoint(s.Applied, m.Snapshot)
	}
	return m.endSegment()
}

// Install brings a finished import into service and drops old, if there is one, in one durable step.
func (m *Import) Install(old *Log, hard HardState) (*Log, error) {
	// The replica keeps the promises that it made before the copy.
	keepPromises := func(s *State) {
		s.Term = max(s.Term, hard.Term)
		s.Vote = hard.Vote
	}
	updates := []Update{{Log: m.log, edit: keepPromises}}
	if old != nil {
		updates = append(updates, Update{Log: old, drop: true})
	}
	_, err := m.log.engine.Commit(updates)
	return m.log, err
}

// Abort gives up an import that was not installed.
func (m *Import) Abort() {
	if m.out != nil {
		m.out.Abort()
		m.out = nil
	}
	e := m.log.engine
	e.writer.mu.Lock()
	defer e.writer.mu.Unlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	if m.log.importing {
		e.writer.forget(m.log)
	}
}
