package engine

import (
	"slices"

	"github.com/brocklog/brock/engine/internal/segment"
)

// Importer lets imports share segments, so that many small logs do not cost a store each.
// Its imports take their pages one log after another, and one goroutine at a time uses it and them.
//
//  1. The Finish of any import makes durable all that the others have added. So finish them together.
//  2. Once a segment could not be written, every Add and Finish fails, since it held the records of them all.
type Importer struct {
	engine *Engine
	// imports are those that have not been aborted.
	imports []*Import
	// out is nil between segments.
	out     *segment.Builder
	failure error
}

// NewImporter touches nothing on disk.
func (e *Engine) NewImporter() *Importer { return &Importer{engine: e} }

// Import is Importer.Import for a log that shares its segments with no other.
func (e *Engine) Import(s State, snapshot []byte) *Import { return e.NewImporter().Import(s, snapshot) }

// Import begins a log with the state and snapshot that ParseHeader gave, the state's Replica set to its own.
func (p *Importer) Import(s State, snapshot []byte) *Import {
	// The exporter's term and vote are its own promises, not this replica's.
	s.HardState = HardState{Term: s.FloorTerm}
	m := &Import{importer: p, log: p.engine.create(s, true), Snapshot: snapshot, end: s.Start}
	p.imports = append(p.imports, m)
	return m
}

// InstallAll finishes every import and brings it into service. It is for logs that replace none, and a crash may leave only some.
func (p *Importer) InstallAll() error {
	var updates []Update
	for _, m := range p.imports {
		if err := m.Finish(); err != nil {
			return err
		}
		updates = append(updates, Update{Log: m.log, edit: keepPromises(HardState{})})
	}
	_, err := p.engine.Commit(updates)
	return err
}

// Abort gives up every import that was not installed.
func (p *Importer) Abort() {
	for len(p.imports) > 0 {
		p.imports[0].Abort()
	}
}

// remove leaves what the import has added for the compactor, unless no other needs the segment.
func (p *Importer) remove(m *Import) {
	p.imports = slices.DeleteFunc(p.imports, func(other *Import) bool { return other == m })
	if len(p.imports) == 0 && p.out != nil {
		p.out.Abort()
		p.out = nil
	}
}

// write adds to the segment that is being built, and ends that when it is full.
func (p *Importer) write(add func(*segment.Builder) error) error {
	if p.failure == nil && p.out == nil {
		p.out, p.failure = p.engine.pool.NewBuilder()
	}
	if p.failure == nil {
		p.failure = add(p.out)
	}
	if p.failure != nil {
		return p.failure
	}
	if p.out.WrittenBytes() >= p.engine.segmentBytes || p.out.Crowded() {
		return p.endSegment()
	}
	return nil
}

// endSegment puts what has been built into the catalogue.
func (p *Importer) endSegment() error {
	if p.failure != nil || p.out == nil {
		return p.failure
	}
	s, err := p.out.Finish()
	p.out = nil
	if s != nil {
		err = p.engine.listImported(s)
	}
	p.failure = err
	return err
}

func (e *Engine) listImported(s *segment.Segment) error {
	err := e.updateCatalogue(func() {
		// Its logs have no newer entries anywhere, so any place after their own segments will do.
		firstUnsealed := slices.IndexFunc(e.segments, func(s *segment.Segment) bool { return !s.IsSealed() })
		e.segments = slices.Insert(e.segments, firstUnsealed, s)
		e.linkExtentsOf(s)
	})
	// After a final failure the catalogue may list it, so it stays.
	if Temporary(err) {
		s.Release()
	}
	return err
}
