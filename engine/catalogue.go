package engine

import (
	"maps"
	"slices"

	"github.com/brocklog/brock/engine/internal/catalogue"
	"github.com/brocklog/brock/engine/internal/segment"
)

// FormatVersion is the version of the data directory that this code writes.
const FormatVersion = catalogue.FormatVersion

// updateCatalogue makes a change in memory, under mu, and then makes the catalogue say so. After a
// Temporary failure the change was not made. Any other is final, because memory is then ahead of the disk.
func (e *Engine) updateCatalogue(change func()) error {
	e.catalogueMu.Lock()
	defer e.catalogueMu.Unlock()
	if err := e.Err(); err != nil {
		return err
	}
	update, err := e.catalogueFile.BeginUpdate()
	if err != nil {
		return err
	}

	e.mu.Lock()
	change()
	e.generation++
	contents := e.catalogueContents()
	e.mu.Unlock()

	if err := update.Finish(contents); err != nil {
		return e.fail(err)
	}
	e.step("catalogue written")
	return nil
}

// rewriteCatalogue writes the catalogue as it stands in memory.
func (e *Engine) rewriteCatalogue() error { return e.updateCatalogue(func() {}) }

// catalogueContents needs mu, and its result does not.
func (e *Engine) catalogueContents() catalogue.Catalogue {
	c := catalogue.Catalogue{Identity: e.identity, Loss: e.loss, NextLog: e.nextLog, States: e.statesAtRoll}
	for _, s := range e.segments {
		listing := s.Listing
		listing.Superseded = maps.Clone(listing.Superseded)
		c.Segments = append(c.Segments, listing)
	}
	return c
}

// replaceSegments puts a new segment, if there is one, in the place of old ones, which are given in order. It is crash-safe by
// its order: the new one is durable already, then the catalogue changes, and only then do the old files go.
func (e *Engine) replaceSegments(old []*segment.Segment, with *segment.Segment, gently func() bool) error {
	err := e.updateCatalogue(func() {
		place := slices.Index(e.segments, old[0])
		e.segments = deleteInOrder(e.segments, old)
		if with != nil {
			e.segments = slices.Insert(e.segments, place, with)
		}
		e.relinkExtents(old, with)
		for _, l := range e.logs {
			l.indexLost = l.indexLost && l.mayBeInLostIndex()
		}
	})
	// After a final failure the catalogue may list either, so both stay.
	if with != nil && Temporary(err) {
		with.Release()
	}
	if err != nil {
		return err
	}
	for _, s := range old {
		s.Unlist(gently)
		e.step("segment removed")
	}
	return nil
}

// sealedSegments returns them from old to new. Only the compactor removes segments, so it alone may use them without retaining them.
func (e *Engine) sealedSegments() (sealed []*segment.Segment) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	for _, s := range e.segments {
		if s.IsSealed() {
			sealed = append(sealed, s)
		}
	}
	return sealed
}

// Identity returns what SetIdentity stored, or nil.
func (e *Engine) Identity() []byte {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.identity
}

// SetIdentity durably stores a JSON document that says which node this is.
func (e *Engine) SetIdentity(identity []byte) error {
	return e.updateCatalogue(func() { e.identity = identity })
}

// Loss tells what is missing from the newest writes, or is empty if nothing is.
func (e *Engine) Loss() string {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.loss
}

// SetLoss durably sets or clears Loss.
func (e *Engine) SetLoss(loss string) error {
	return e.updateCatalogue(func() { e.loss = loss })
}
