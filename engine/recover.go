package engine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// recover loads the directory. Whatever was being written is read back, checked
// and sealed, and a new segment begins: no store is written after a crash.
func (e *Engine) recover() error {
	c, whole, err := e.loadCatalogue()
	if err != nil {
		return err
	}
	if !whole {
		e.found("one of the catalogue's two copies was damaged, and was written again from the other")
	}
	e.identity, e.loss, e.nextLog, e.base = c.Identity, c.Loss, c.NextLog, c.States
	mark, err := e.readMark()
	if err != nil {
		return err
	}
	if n := len(c.Segments); n > 0 && mark.segment > c.Segments[n-1].ID {
		return corrupt("its catalogue is older than its segments; put back the newer catalogue, or restore a backup into an empty directory")
	}
	if err := e.removeUnlisted(c.Segments); err != nil {
		return err
	}
	if err := e.space.reserve(writeMargin); err != nil {
		return err
	}
	for id, b := range c.States {
		s, err := parseState(b)
		if err != nil {
			return err
		}
		e.logs[id] = &Log{engine: e, id: id, state: s}
	}
	for _, item := range c.Segments {
		e.segments = append(e.segments, e.segmentAt(item))
	}
	if len(c.Segments) == 0 {
		// A catalogue comes before any segment, so segments with none always mean damage.
		if err := e.updateCatalogue(func() {}); err != nil {
			return err
		}
	}
	for _, s := range e.segments {
		switch s.Phase {
		case phaseSealed:
			err = e.loadSealed(s)
		case phaseSealing:
			err = e.recoverSealing(s)
		case phaseActive:
			err = e.recoverActive(s, mark)
		}
		if err != nil {
			return fmt.Errorf("recover segment %d: %w", s.ID, err)
		}
	}
	old := e.active
	if old != nil && old.store != nil {
		e.progressAtOpen = progressAt(old.ID, old.store.seq)
	} else if old != nil {
		e.progressAtOpen = progressAt(old.ID, old.Seq)
	}
	cut, err := e.begin(nil)
	if err == nil && old != nil {
		err = e.seal(old, cut)
	}
	if err != nil {
		return err
	}
	e.linkExtents()
	e.findGaps()
	e.spare <- nil
	e.space.dropHollowBallast()
	return errors.Join(e.openMark(), e.removeOrphanCheckpoints(), e.space.restoreBallast())
}

func (e *Engine) found(format string, args ...any) {
	e.findings = append(e.findings, fmt.Sprintf(format, args...))
	e.logger.Error("found damaged data", "error", e.findings[len(e.findings)-1])
}

// removeUnlisted clears away spares, unfinished rewrites and segments that were on their way out.
func (e *Engine) removeUnlisted(listed []listing) error {
	names, err := listDir(filepath.Join(e.dir, segmentsName))
	keep := map[uint64]bool{}
	for _, item := range listed {
		keep[item.ID] = true
		e.nextSegment.Store(max(e.nextSegment.Load(), item.ID))
	}
	for _, name := range names {
		if id, notNumber := strconv.ParseUint(name, 10, 64); notNumber == nil && !keep[id] {
			err = errors.Join(err, os.RemoveAll(filepath.Join(e.dir, segmentsName, name)))
		}
	}
	return err
}

func (e *Engine) loadSealed(s *segment) error {
	err := s.readSummary()
	if errors.Is(err, ErrCorrupt) {
		e.found("the index of segment %d is unreadable: %v", s.ID, err)
		if s.IndexLostBefore == 0 {
			s.IndexLostBefore = e.nextLog
		}
		return nil
	}
	s.IndexLostBefore = 0
	return err
}

// reopen leaves s.store nil if the store is too damaged to open.
func (e *Engine) reopen(s *segment) error {
	s.Superseded = nil
	names, _ := listDir(s.dir) // checkTables reports a failure
	err := e.requireFiles(filesForWrite + len(names))
	if err == nil {
		err = checkTables(s.dir, true)
	}
	if err == nil {
		err = prepareUnclosed(s.dir)
	}
	if err == nil {
		s.store, err = openStore(s.dir, false)
	}
	if errors.Is(err, ErrCorrupt) {
		e.found("segment %d cannot be opened: %v", s.ID, err)
		s.broken = err
		return os.MkdirAll(s.dir, 0o700)
	}
	return err
}

// recoverSealing finishes a seal. The catalogue's states are this segment's cut.
func (e *Engine) recoverSealing(s *segment) error {
	if err := e.reopen(s); err != nil {
		return err
	}
	var cut wire.Writer
	for id, l := range e.logs {
		if err := l.reindex(s); err != nil {
			return err
		}
		cut.Uint(uint64(id))
		cut.Uint(uint64(l.state.Applied))
	}
	e.findOrphans(s, func(l *Log) Index { return l.state.Applied })
	return e.seal(s, cut.B)
}

func (e *Engine) recoverActive(s *segment, mark commitMark) error {
	if mark.segment != s.ID {
		mark = commitMark{}
	}
	// If nothing was written after it began, the catalogue's states are the newest.
	untouched := mark.closed && mark.seq == s.Seq
	s.Seq = max(s.Seq, mark.seq)
	if err := e.reopen(s); err != nil {
		return err
	}
	e.active = s
	for _, l := range e.logs {
		l.state.beginSegment()
	}
	loss := ""
	if s.store == nil {
		loss = "the newest segment cannot be opened, so all that was written to it is missing"
	} else if err := errors.Join(e.readStates(s.store), verifyTables(s.dir)); Temporary(err) {
		return err
	} else if err != nil {
		loss = "the newest segment has unreadable state records or tables"
	} else if s.store.seq < s.Seq {
		loss = fmt.Sprintf("the last %d of the newest segment's %d synced writes are missing", s.Seq-s.store.seq, s.Seq)
	}
	if loss != "" && !untouched {
		e.lose(loss)
		e.reserveLostOffsets(mark.offsets)
	}
	for _, l := range e.logs {
		if err := l.reindex(s); err != nil {
			return err
		}
		l.readTail(s)
	}
	e.findOrphans(s, func(l *Log) Index { return l.state.Last })
	return nil
}

// reserveLostOffsets keeps a repair from handing out offsets twice. Which logs
// took the missing ones is unknown, so each partition answers for them all.
func (e *Engine) reserveLostOffsets(written record.Offset) {
	missing := written
	for _, l := range e.logs {
		missing -= l.state.End - l.state.endAtRoll
	}
	for _, l := range e.logs {
		if l.state.Kind != Internal {
			l.state.reservedEnd = max(l.state.reservedEnd, l.state.End+missing)
		}
	}
}

// lose records that any log may lack writes that it acknowledged.
func (e *Engine) lose(what string) {
	e.found("%s", what)
	e.loss = what
	for _, l := range e.logs {
		l.state.Lost = true
	}
}

// linkExtents gives each log its extents, in the catalogue's order. It needs mu, or the engine to itself.
func (e *Engine) linkExtents() {
	for _, l := range e.logs {
		l.extents = nil
	}
	for _, s := range e.segments {
		for id, x := range s.extents {
			if l := e.logs[id]; l != nil && x.entries > 0 {
				l.extents = append(l.extents, x)
			}
		}
	}
}

// findGaps marks the logs that are known to be damaged before anything is read.
func (e *Engine) findGaps() {
	for _, l := range e.logs {
		l.indexLost = e.mayHide(l) && l.hasGap()
		holes := slices.ContainsFunc(l.extents, func(x *extent) bool {
			return x.holes > 0 && (x.end > l.state.Start || x.lastIndex > l.state.Floor)
		})
		l.damaged.Store(l.indexLost || holes || l.state.Suspect)
	}
}

// mayHide reports whether a segment whose index is unreadable may hold some of the log.
func (e *Engine) mayHide(l *Log) bool {
	return slices.ContainsFunc(e.segments, func(s *segment) bool { return l.id < s.IndexLostBefore })
}

// hasGap reports whether some offset or entry that the log should have is in no extent.
func (l *Log) hasGap() bool {
	offset, index := l.state.Start, l.state.Floor
	for _, x := range l.extents {
		if x.base > offset || x.firstIndex > index+1 {
			return true
		}
		offset, index = max(offset, x.end), max(index, x.lastIndex)
	}
	return offset < l.state.End || index < l.state.Applied
}
