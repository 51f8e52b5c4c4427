package engine

import (
	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// Import builds a log from an Export, in new sealed segments. One goroutine uses it at a time.
//
//  1. Until Install, no state record names the log. So a crash or Abort leaves nothing but garbage for the compactor.
//  2. It trusts no page: each batch is checked against the state, the batch before it, and its own records.
type Import struct {
	// Snapshot is an internal log's state machine.
	Snapshot []byte

	importer *Importer
	log      *Log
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

// State returns the state that the log will have.
func (m *Import) State() State { return m.log.State() }

// Add takes the export's next page. After any error from Add or Finish, the import must be aborted.
func (m *Import) Add(page []byte) error {
	state := m.log.State()
	r := wire.Reader{B: page}
	for len(r.B) > 0 {
		if err := m.addItem(&r, &state); err != nil {
			return err
		}
		if r.Err() != nil {
			return fault.Corrupt("cut-off item in a copy")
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
		receipt := ReadReceipt(r)
		return m.importer.write(func(out *segment.Builder) error {
			out.AddReceipt(m.log.id, receipt)
			return nil
		})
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
	return m.importer.write(func(out *segment.Builder) error { return out.Add(m.log.id, state.Kind, e, b.Base) })
}

// Finish makes all that was added durable.
func (m *Import) Finish() error {
	if s := m.log.State(); s.Kind == Internal {
		return m.log.SaveCheckpoint(s.Applied, m.Snapshot)
	}
	return m.importer.endSegment()
}

// Install brings a finished import into service and drops old, if there is one, in one durable step.
func (m *Import) Install(old *Log, hard HardState) (*Log, error) {
	updates := []Update{{Log: m.log, edit: keepPromises(hard)}}
	if old != nil {
		updates = append(updates, Update{Log: old, drop: true})
	}
	_, err := m.log.engine.Commit(updates)
	return m.log, err
}

// keepPromises lets a replica keep the term and the vote that it had before the copy.
func keepPromises(hard HardState) func(*State) {
	return func(s *State) {
		s.Term = max(s.Term, hard.Term)
		s.Vote = hard.Vote
	}
}

// Abort gives up an import that was not installed.
func (m *Import) Abort() {
	m.importer.remove(m)
	e := m.log.engine
	e.writer.mu.Lock()
	defer e.writer.mu.Unlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	if m.log.importing {
		e.writer.forget(m.log)
	}
}
