package engine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/brocklog/brock/engine/internal/catalogue"
	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/engine/internal/store"
	"github.com/brocklog/brock/internal/record"
)

// recovery loads a data directory into an engine that nobody else has yet, and so takes no lock.
//
//  1. Whatever was being written is built again from its journal, checked and sealed, and a new segment begins: no journal takes commits after a crash.
//  2. Damage does not stop a start, unless it is to the catalogue. It is recorded, so that nothing missing is passed over in silence.
//  3. What the machine merely refuses does stop a start, and is never recorded as damage.
type recovery struct {
	engine     *Engine
	keepFormat bool
	mark       catalogue.CommitMark
}

func recoverDir(e *Engine, keepFormat bool) error {
	r := recovery{engine: e, keepFormat: keepFormat}
	for _, step := range []func() error{r.loadCatalogue, r.loadSegments, r.beginWriting, r.tidy} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (r *recovery) loadCatalogue() error {
	e := r.engine
	c, whole, err := e.catalogueFile.Load(filepath.Join(e.dir, segment.DirName))
	if err != nil {
		return err
	}
	if !whole {
		r.report("one of the catalogue's two copies was damaged, and was written again from the other")
	}
	r.mark, err = catalogue.ReadMark(e.dir)
	if err != nil {
		return err
	}
	// An older catalogue would have the newest segments removed as garbage.
	if n := len(c.Segments); n > 0 && r.mark.Segment > c.Segments[n-1].ID {
		return fault.Corrupt("its catalogue is older than its segments; put back the newer catalogue, or restore a backup into an empty directory")
	}
	if err := e.pool.RemoveUnlisted(c.Segments); err != nil {
		return err
	}
	if err := e.space.Reserve(disk.WriteMargin); err != nil {
		return err
	}

	e.identity = c.Identity
	e.loss = c.Loss
	e.nextLog = c.NextLog
	e.statesAtRoll = c.States
	for id, encoded := range c.States {
		if err := r.setState(id, encoded); err != nil {
			return err
		}
	}
	for _, listing := range c.Segments {
		e.segments = append(e.segments, e.pool.Listed(listing))
	}
	if len(c.Segments) == 0 {
		// A catalogue comes before any segment, so segments with none always mean damage.
		return e.rewriteCatalogue()
	}
	return nil
}

func (r *recovery) setState(id LogID, encoded []byte) error {
	s, err := parseState(encoded)
	if err != nil {
		return err
	}
	r.engine.logs[id] = &Log{engine: r.engine, id: id, state: s}
	return nil
}

func (r *recovery) loadSegments() (err error) {
	for _, s := range r.engine.segments {
		switch s.Phase {
		case catalogue.Sealed:
			err = r.loadSealed(s)
		case catalogue.Sealing:
			err = r.finishSeal(s)
		case catalogue.Active:
			err = r.recoverActive(s)
		}
		if err != nil {
			return fmt.Errorf("recover segment %d: %w", s.ID, err)
		}
	}
	return nil
}

func (r *recovery) loadSealed(s *segment.Segment) error {
	// A crash may have come between the last two steps of its seal.
	s.RemoveJournal(nil)
	err := s.ReadSummaries()
	if !fault.Damage(err) {
		s.IndexLostBefore = 0
		return err
	}
	r.report(fmt.Sprintf("the index of segment %d is unreadable: %v", s.ID, err))
	if !s.IndexLost() {
		s.IndexLostBefore = r.engine.nextLog
	}
	return nil
}

// recoverStore leaves the segment with no store if that is too damaged to open, or its journal is gone.
func (r *recovery) recoverStore(s *segment.Segment) (offsets record.Offset, err error) {
	offsets, err = s.RecoverStore()
	if fault.Damage(err) {
		r.report(fmt.Sprintf("segment %d cannot be opened: %v", s.ID, err))
		return 0, nil
	}
	return offsets, err
}

// finishSeal goes by the catalogue's states, which were taken as this segment stopped being active.
func (r *recovery) finishSeal(s *segment.Segment) error {
	if _, err := r.recoverStore(s); err != nil {
		return err
	}
	if st := s.Store(); st != nil && st.Seq() < s.Seq {
		r.report(fmt.Sprintf("the last %d of the %d synced writes of segment %d are missing", s.Seq-st.Seq(), s.Seq, s.ID))
		if err := r.hideUnapplied(st); err != nil {
			return err
		}
	}
	applied := appliedIndexes{}
	for id, l := range r.engine.logs {
		if err := reindex(l, s); err != nil {
			return err
		}
		applied[id] = l.state.Applied
	}
	r.findOrphans(s, func(l *Log) Index { return l.state.Applied })
	return r.engine.sealer.seal(s, applied)
}

func (r *recovery) recoverActive(s *segment.Segment) error {
	e := r.engine
	mark := r.mark
	if mark.Segment != s.ID {
		mark = catalogue.CommitMark{}
	}
	// If nothing was written after it began, the catalogue's states are the newest, and it has nothing to lose.
	untouched := mark.Closed && mark.Seq == s.Seq
	s.Seq = max(s.Seq, mark.Seq)
	offsets, err := r.recoverStore(s)
	if err != nil {
		return err
	}
	e.writer.active = s
	for _, l := range e.logs {
		l.state.beginSegment()
	}

	loss, err := r.loadNewestStates(s)
	if err != nil {
		return err
	}
	if loss != "" && !untouched {
		r.recordLoss(loss)
		r.reserveLostOffsets(max(mark.Offsets, offsets))
	}
	for _, l := range e.logs {
		if err := reindex(l, s); err != nil {
			return err
		}
		r.loadTail(l, s)
	}
	r.findOrphans(s, func(l *Log) Index { return l.state.Last })
	return nil
}

// loadNewestStates reads the active segment's state records, and says what is missing if they may not be the newest.
func (r *recovery) loadNewestStates(s *segment.Segment) (loss string, err error) {
	st := s.Store()
	if st == nil {
		return "the newest segment cannot be opened, so all that was written to it is missing", nil
	}
	err = r.readStates(st)
	err = errors.Join(err, store.VerifyBlocks(s.Dir))
	switch {
	case Temporary(err):
		return "", err
	case err != nil:
		return "the newest segment has unreadable state records or tables", nil
	case st.Seq() < s.Seq:
		return fmt.Sprintf("the last %d of the newest segment's %d synced writes are missing", s.Seq-st.Seq(), s.Seq), nil
	}
	return "", nil
}

// recordLoss says that any log may lack writes that it acknowledged.
func (r *recovery) recordLoss(what string) {
	r.report(what)
	r.engine.loss = what
	for _, l := range r.engine.logs {
		l.state.Lost = true
	}
}

// reserveLostOffsets keeps a repair from handing out offsets twice. Which logs
// took the missing ones is unknown, so each partition answers for them all.
func (r *recovery) reserveLostOffsets(written record.Offset) {
	missing := written
	for _, l := range r.engine.logs {
		missing -= l.state.End - l.state.endAtRoll
	}
	for _, l := range r.engine.logs {
		if l.state.Kind != Internal {
			l.state.reservedEnd = max(l.state.reservedEnd, l.state.End+missing)
		}
	}
}

// beginWriting rolls, which also puts any loss that was found into the catalogue.
func (r *recovery) beginWriting() error {
	e, w := r.engine, r.engine.writer
	old := w.active
	if old != nil {
		seq := old.Seq
		if old.Store() != nil {
			seq = old.Store().Seq()
		}
		e.progressAtOpen = progressAt(old.ID, seq)
	}
	// The roll writes the catalogue before any commit, so an older release refuses the directory before it holds anything new.
	if !r.keepFormat {
		e.catalogueFile.Upgrade()
	}
	w.syncStores = e.catalogueFile.Outdated()
	applied, err := w.activate(nil)
	if err != nil {
		return err
	}
	if old != nil {
		if err := e.sealer.seal(old, applied); err != nil {
			return err
		}
	}
	e.sealer.release(nil)

	e.linkExtents()
	for _, l := range e.logs {
		if err := l.loadErasures(); err != nil {
			return err
		}
		l.assessDamage()
	}
	w.markFile, err = catalogue.OpenMark(e.dir)
	if err != nil {
		return err
	}
	return w.writeMark(false)
}

// tidy removes the checkpoints of logs that are gone, and makes sure of the ballast.
func (r *recovery) tidy() error {
	e := r.engine
	dir := filepath.Join(e.dir, checkpointsName)
	names, err := disk.ListDir(dir)
	for _, name := range names {
		// A name that is no number, such as that of an unfinished file, gives 0, which no log has.
		id, _ := strconv.ParseUint(name, 10, 64)
		if e.logs[LogID(id)] == nil {
			err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
		}
	}
	e.space.DropSparseBallast()
	return errors.Join(err, e.space.RestoreBallast())
}

func (r *recovery) report(finding string) {
	r.engine.openFindings = append(r.engine.openFindings, finding)
	r.engine.logger.Error("found damaged data", "error", finding)
}
