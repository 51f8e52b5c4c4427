package engine

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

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
	if err := e.removeUnlisted(c.Segments); err != nil {
		return err
	}
	if err := e.space.reserve(writeMargin); err != nil {
		return err
	}
	markSegment, markSeq, err := e.openMark()
	if err != nil {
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
		if err := e.amend(func() {}); err != nil {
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
			if s.ID == markSegment {
				s.Seq = max(s.Seq, markSeq)
			}
			err = e.recoverActive(s)
		}
		if err != nil {
			return fmt.Errorf("recover segment %d: %w", s.ID, err)
		}
	}
	old := e.active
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
	return errors.Join(e.writeMark(), e.removeStrayCheckpoints(), e.space.restoreBallast())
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
		if s.BlindBefore == 0 {
			s.BlindBefore = e.nextLog
		}
		return nil
	}
	s.BlindBefore = 0
	return err
}

// reopen leaves s.store nil if the store is too damaged to open.
func (e *Engine) reopen(s *segment) error {
	s.Superseded = nil
	err := checkTables(s.dir, true)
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
		l.reindex(s)
		cut.Uint(uint64(id))
		cut.Uint(uint64(l.state.Applied))
	}
	return e.seal(s, cut.B)
}

func (e *Engine) recoverActive(s *segment) error {
	if err := e.reopen(s); err != nil {
		return err
	}
	e.active = s
	for _, l := range e.logs {
		l.state.beginSegment()
	}
	if s.store == nil {
		e.lose("the newest segment cannot be opened, so all that was written to it is missing")
	} else if err := e.readStates(s.store); err != nil {
		e.lose(fmt.Sprintf("the newest segment has an unreadable state record (%v)", err))
	} else if s.store.seq < s.Seq {
		e.lose(fmt.Sprintf("the last %d of the newest segment's %d synced writes are missing", s.Seq-s.store.seq, s.Seq))
	}
	for _, l := range e.logs {
		l.reindex(s)
		l.readTail(s)
	}
	return nil
}

// lose records that any log may lack writes that it acknowledged.
func (e *Engine) lose(what string) {
	e.found("%s", what)
	e.loss = what
	for _, l := range e.logs {
		l.state.Lost = true
	}
}

func (e *Engine) readStates(st *store) (damage error) {
	err := st.scan(prefixState, func(id LogID, _ Index, read func(func([]byte) error) error) error {
		e.nextLog = max(e.nextLog, id+1)
		damage = errors.Join(damage, read(func(b []byte) error {
			if len(b) == 0 {
				delete(e.logs, id)
				return nil
			}
			state, err := parseState(b)
			if err == nil {
				e.logs[id] = &Log{engine: e, id: id, state: state}
			}
			return err
		}))
		return nil
	})
	return errors.Join(err, damage)
}

func (s *segment) recovered(log LogID, index Index, use func(Entry) error) error {
	if s.store == nil {
		return s.broken
	}
	return s.store.entry(log, index, use)
}

// reindex rebuilds the log's extent in a segment that was not sealed. An
// unreadable entry gets a row all the same, so that reads of its offsets fail.
func (l *Log) reindex(s *segment) {
	end, term := l.state.headEnd, l.state.FloorTerm
	var holes []Index
	flushHoles := func(until row) {
		for _, index := range holes {
			x := s.extentOf(l.id)
			x.addRow(row{index: index, term: term, base: end, end: until.base,
				maxTimestampMs: math.MaxInt64, appendedAtMs: time.Now().UnixMilli(), storedBytes: storedOverhead})
			x.holes++
			s.entries++
			end = until.base
		}
		holes = nil
	}
	for index := l.state.headIndex + 1; index <= l.state.Applied; index++ {
		err := s.recovered(l.id, index, func(entry Entry) error {
			c, err := parseCommand(l.state.Kind, entry)
			if err != nil {
				return err
			}
			if c.kind == commandBatch {
				flushHoles(row{base: c.batch.Base})
			} else if len(holes) > 0 && l.state.Kind != Internal {
				// It holds no records, and its place among the offsets is unknown.
				return ErrCorrupt
			}
			flushHoles(row{base: end})
			l.index(s, entry, &c, end)
			end, term = s.extents[l.id].end, entry.Term
			return nil
		})
		if err != nil {
			holes = append(holes, index)
		}
	}
	flushHoles(row{base: l.state.End})
}

func (l *Log) readTail(s *segment) {
	for index := l.state.Applied + 1; index <= l.state.Last; index++ {
		if err := s.recovered(l.id, index, func(entry Entry) error {
			entry.Data = bytes.Clone(entry.Data)
			l.tail = append(l.tail, entry)
			return nil
		}); err != nil {
			l.state.Last, l.state.Commit = index-1, min(l.state.Commit, index-1)
			l.engine.lose(fmt.Sprintf("one of the newest entries is unreadable (%v)", err))
		}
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
		l.blind = slices.ContainsFunc(e.segments, func(s *segment) bool { return l.id < s.BlindBefore }) && l.hasGap()
		holes := slices.ContainsFunc(l.extents, func(x *extent) bool {
			return x.holes > 0 && (x.end > l.state.Start || x.lastIndex > l.state.Floor)
		})
		l.damaged.Store(l.blind || holes || l.state.Suspect)
	}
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
