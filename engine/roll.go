package engine

import (
	"errors"
	"time"

	"github.com/brocklog/brock/engine/internal/catalogue"
	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/engine/internal/store"
)

// A roll makes a new segment the active one. It is crash-safe by its order:
//
//  1. Every unapplied entry is copied into the new segment, so that a sealed one is never truncated.
//  2. The catalogue lists the new segment, with each log's state, and says that the old one is sealing.
//  3. Commits go to the new segment, while the sealer closes and indexes the old one.

// appliedIndexes is each log's applied index at a roll.
type appliedIndexes = map[LogID]Index

// rollIfFull rolls when the next segment is ready. Only when the active one is twice its size
// does it wait for that, or fail the commit because the roll cannot begin.
func (w *writer) rollIfFull() error {
	limit := w.engine.segmentBytes
	// A roll copies the unapplied entries, so it pays only if it leaves at least as much behind.
	w.engine.mu.RLock()
	fullOfBytes := w.activeBytes >= limit && w.activeBytes >= 2*w.tailBytes
	full := fullOfBytes || w.active.Crowded(1)
	overfull := w.activeBytes >= 2*limit || w.active.Crowded(2)
	w.engine.mu.RUnlock()
	if !full {
		return nil
	}
	w.engine.sealer.wanted.Store(true)
	if w.engine.sealer.busy() && !overfull {
		return nil
	}
	err := w.rollUnlessJustFailed()
	if errors.Is(err, ErrDiskFull) {
		return nil // the trims that free the disk must still be written
	}
	if errors.Is(err, ErrUnavailable) && !overfull {
		return nil
	}
	return err
}

func (w *writer) rollUnlessJustFailed() error {
	if w.rollFailure != nil && time.Now().Before(w.rollRetryAt) {
		return w.rollFailure
	}
	err := w.roll(true)
	if !errors.Is(err, ErrUnavailable) {
		w.rollFailure = nil
		return err
	}
	if w.rollFailure == nil {
		w.engine.logger.Warn("cannot begin a new segment, and will keep trying", "error", err)
	}
	w.rollFailure = err
	w.rollRetryAt = time.Now().Add(retryInterval)
	return err
}

// rollAndSeal returns once what was in the active segment is sealed. It takes mu, and does not hold it while it waits.
func (w *writer) rollAndSeal() error {
	e := w.engine
	if err := e.sealer.await(); err != nil {
		return err
	}
	w.mu.Lock()
	err := e.Err()
	if err == nil {
		err = w.roll(false)
	}
	w.mu.Unlock()
	if err != nil {
		return err
	}
	err = e.sealer.await()
	return errors.Join(err, e.Err())
}

// roll leaves the old segment to be sealed in the background. With signal, Engine.Rolled says when that is done.
func (w *writer) roll(signal bool) error {
	sealer := w.engine.sealer
	sealer.wanted.Store(true)
	next, err := sealer.acquire()
	if err != nil {
		return err
	}
	old := w.active
	applied, err := w.activate(next)
	if err != nil {
		sealer.release(nil)
		return err
	}
	sealer.wanted.Store(false)
	go sealer.sealAndRelease(old, applied, signal)
	return nil
}

// activate is a roll's first two steps. It takes over next, which may be nil for a new segment.
func (w *writer) activate(next *segment.Segment) (appliedIndexes, error) {
	e := w.engine
	// Sealing writes a memtable and an index, and its room must be there before it is owed.
	err := e.space.Reserve(disk.WriteMargin)
	if err == nil && next == nil {
		next, err = e.pool.Create()
	}
	w.rollMu.Lock()
	defer w.rollMu.Unlock()
	var copiedBytes int64
	if err == nil {
		copiedBytes, err = w.copyTails(next)
	}
	if err != nil {
		if next != nil {
			next.Release()
		}
		return nil, err
	}

	var applied appliedIndexes
	err = e.updateCatalogue(func() { applied = w.switchTo(next, copiedBytes) })
	// After a final failure the catalogue may list it, so it stays.
	if Temporary(err) {
		next.Release()
	}
	return applied, err
}

func (w *writer) copyTails(next *segment.Segment) (copiedBytes int64, err error) {
	e := w.engine
	var txn store.Txn
	flush := func() error {
		if err := e.space.Reserve(storedCopies * txn.Bytes()); err != nil {
			return err
		}
		if err := e.pool.RequireFiles(segment.FilesToFinish); err != nil {
			return err
		}
		copiedBytes += txn.Bytes()
		// The count of offsets begins with the first commit.
		if err := w.write(next, &txn, 0); err != nil {
			return e.fail(err)
		}
		return nil
	}
	for _, l := range e.logs {
		for _, unapplied := range l.tail {
			if !txn.Fits(unapplied) {
				if err := flush(); err != nil {
					return 0, err
				}
			}
			txn.PutEntry(l.id, unapplied)
			l.noteStoredIn(next, unapplied)
		}
	}
	if err := flush(); err != nil {
		return 0, err
	}
	e.step("tails copied")
	return copiedBytes, nil
}

// switchTo is the roll's change in memory. It needs the engine's mu too.
func (w *writer) switchTo(next *segment.Segment, copiedBytes int64) appliedIndexes {
	e := w.engine
	applied := make(appliedIndexes, len(e.logs))
	e.statesAtRoll = make(map[LogID][]byte, len(e.logs))
	w.activeOffsets = 0
	for id, l := range e.logs {
		for _, unapplied := range l.tail {
			w.active.AddOrphan(id, unapplied.Index, int64(len(unapplied.Data)))
		}
		w.activeOffsets += l.tailEnd() - l.state.End
		// An import does not exist on disk until it is installed.
		if l.importing {
			continue
		}
		// The record is encoded before beginSegment, so it still says where the old segment began. Recovery needs that to finish the seal.
		e.statesAtRoll[id] = l.state.append(nil)
		l.saved = l.state
		l.state.beginSegment()
		applied[id] = l.state.Applied
	}

	if w.active != nil {
		w.active.Phase = catalogue.Sealing
		if st := w.active.Store(); st != nil {
			// If a crash interrupts the seal, this tells a damaged last frame from a torn one.
			w.active.Seq = st.Seq()
		}
	}
	next.Seq = next.Store().Seq()
	e.segments = append(e.segments, next)
	w.active = next
	w.activeBytes = copiedBytes
	w.tailBytes = copiedBytes
	return applied
}

// close seals the active segment, and leaves a synced mark that says so.
func (w *writer) close() error {
	e := w.engine
	w.closed = true
	next := e.sealer.stop()
	defer e.sealer.release(nil)

	err := w.sealForClose(next)
	if Temporary(err) {
		err = nil // the entries are on disk, and the next start applies them again
	}
	if err == nil && e.Err() == nil {
		err = w.writeMark(true)
	}
	return errors.Join(err, w.markFile.Sync())
}

// sealForClose leaves the next start little to read back, and a stopped directory with its states in the catalogue's two copies.
func (w *writer) sealForClose(next *segment.Segment) error {
	old := w.active
	untouched := old.Entries == 0 && old.Store().Seq() == old.Seq
	if untouched || w.engine.Err() != nil {
		if next != nil {
			next.Release()
		}
		return nil
	}
	applied, err := w.activate(next)
	if err != nil {
		return err
	}
	return w.engine.sealer.seal(old, applied)
}
