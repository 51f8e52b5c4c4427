package engine

import (
	"slices"

	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// Import builds a log from an Export, in sealed segments of its own. Until
// Install, a crash or Abort leaves nothing but garbage for the compactor.
type Import struct {
	log *Log
	// Snapshot is an internal log's state machine.
	Snapshot []byte
	out      *builder
	// index and end are how far the batches have come.
	index Index
	end   record.Offset
}

// ParseHeader returns the state and the snapshot in an export's header.
func ParseHeader(header []byte) (State, []byte, error) {
	r := wire.Reader{B: header}
	s, err := parseState(r.Bytes())
	return s, r.B, err
}

// Import begins a log with the state and snapshot that ParseHeader gave, the state's Replica set to its own.
func (e *Engine) Import(s State, snapshot []byte) *Import {
	s.HardState = HardState{Term: s.FloorTerm}
	return &Import{log: e.create(s, true), Snapshot: snapshot, end: s.Start}
}

// State returns the state that the log will have.
func (m *Import) State() State { return m.log.State() }

// Add takes the export's next page. After any error from Add or Finish, the import must be aborted.
func (m *Import) Add(page []byte) (err error) {
	l := m.log
	state := l.State()
	for r := (wire.Reader{B: page}); len(r.B) > 0; {
		if m.out == nil {
			if m.out, err = l.engine.newBuilder(); err != nil {
				m.out = nil
				return err
			}
		}
		switch r.Uint() {
		case itemBatch:
			err = m.addBatch(&state, Entry{Index: Index(r.Uint()), Term: r.Uint(), Data: r.Bytes()})
		case itemReceipt:
			m.out.segment.addReceipt(l.id, new(ReadReceipt(&r)))
		default:
			err = corrupt("unknown item in a copy")
		}
		if err == nil && r.Err() != nil {
			err = corrupt("cut-off item in a copy")
		}
		if err == nil && (m.out.bytes >= l.engine.segmentBytes || m.out.segment.crowded()) {
			err = m.endSegment()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *Import) addBatch(s *State, e Entry) error {
	if err := e.checkSize(); err != nil {
		return err
	}
	c, err := parseCommand(s.Kind, e)
	if err != nil {
		return err
	}
	b := &c.batch
	if c.kind != commandBatch || e.Index <= m.index || e.Index > s.Applied || b.Base < m.end || b.End > s.End {
		return corrupt("entry %d of a copy is out of order", e.Index)
	}
	if !b.consistent() {
		return corrupt("entry %d of a copy does not hold the records that it claims", e.Index)
	}
	m.index, m.end = e.Index, b.End
	return m.out.add(m.log.id, s.Kind, e, b.Base)
}

func (m *Import) endSegment() error {
	if m.out == nil {
		return nil
	}
	s, err := m.out.finish()
	if m.out = nil; s == nil {
		return err
	}
	e := m.log.engine
	err = e.updateCatalogue(func() {
		// The log has no newer entries anywhere, so any place after its own segments will do.
		at := slices.IndexFunc(e.segments, func(s *segment) bool { return s.Phase != phaseSealed })
		e.segments = slices.Insert(e.segments, at, s)
		if x := s.extents[m.log.id]; x.entries > 0 {
			m.log.extents = append(m.log.extents, x)
		}
	})
	if Temporary(err) {
		s.release()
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
	updates := []Update{{Log: m.log, edit: func(s *State) {
		s.Term, s.Vote = max(s.Term, hard.Term), hard.Vote
	}}}
	if old != nil {
		updates = append(updates, Update{Log: old, drop: true})
	}
	_, err := m.log.engine.Commit(updates)
	return m.log, err
}

// Abort gives up an import that was not installed.
func (m *Import) Abort() {
	if m.out != nil {
		m.out.segment.release()
		m.out = nil
	}
	e := m.log.engine
	e.writeMu.Lock()
	defer e.writeMu.Unlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	if m.log.importing {
		e.forget(m.log)
	}
}
