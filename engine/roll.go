package engine

import (
	"errors"
	"fmt"
	"time"

	"github.com/brocklog/brock/internal/wire"
)

// A sealed store may hold entries that were never applied in it: they were
// carried into the next segment, or replaced. Its cut, the applied index of
// each log, tells them apart if its index must be rebuilt.
var cutKey = []byte{prefixCut}

func (e *Engine) openSegment() (*segment, error) {
	s, err := e.newSegment()
	if err != nil {
		return nil, err
	}
	if s.store, err = openStore(s.dir, false); err != nil {
		s.release()
		return nil, unavailable(err) // a store that holds nothing has no damage
	}
	return s, nil
}

// retryInterval is how often a roll or a seal that the machine stood in the way of is tried again.
const retryInterval = 250 * time.Millisecond

// rollIfFull rolls when the next segment is ready. Only when the active one is twice its size
// does it wait for that, or fail the commit because the roll cannot begin. It needs writeMu.
func (e *Engine) rollIfFull() error {
	// A roll copies the unapplied entries, so it pays only if it leaves at least as much behind.
	fullOfBytes := e.activeBytes >= e.segmentBytes && e.activeBytes >= 2*e.tailBytes
	if !fullOfBytes && !e.active.crowded() {
		return nil
	}
	overfull := e.activeBytes >= 2*e.segmentBytes || e.active.entries >= 2*maxSegmentEntries ||
		e.active.tables.keys.len()+e.active.tables.receipts.len() >= 2*maxSegmentTableRows
	if len(e.spare) == 0 && !overfull {
		return nil
	}
	err := e.rollPaced()
	if errors.Is(err, ErrDiskFull) {
		return nil // the trims that free the disk must still be written
	}
	if errors.Is(err, ErrUnavailable) && !overfull {
		return nil
	}
	return err
}

// rollPaced rolls, unless that has just failed.
func (e *Engine) rollPaced() error {
	if e.rollFailure != nil && time.Now().Before(e.rollRetryAt) {
		return e.rollFailure
	}
	err := e.roll(true)
	if !errors.Is(err, ErrUnavailable) {
		e.rollFailure = nil
		return err
	}
	if e.rollFailure == nil {
		e.logger.Warn("cannot begin a new segment, and will keep trying", "error", err)
	}
	e.rollFailure = err
	e.rollRetryAt = time.Now().Add(retryInterval)
	return err
}

// roll starts a new active segment and seals the old one in the background. It needs writeMu.
func (e *Engine) roll(announce bool) error {
	old := e.active
	next, err := e.takeSpare()
	if err != nil {
		return err
	}
	cut, err := e.begin(next)
	if err != nil {
		e.spare <- nil
		return err
	}
	go func() {
		var spare *segment
		if err := e.sealPatiently(old, cut); err != nil {
			_ = e.fail(err) // the next commit reports it
		} else {
			spare, _ = e.openSegment() // the next roll tries again, and reports it
		}
		e.spare <- spare
		if announce {
			select {
			case e.rolled <- struct{}{}:
			default:
			}
		}
	}()
	return nil
}

// begin makes next, or if that is nil a new segment, the active one. Unapplied
// entries are carried into it, so a sealed segment is never truncated.
// It returns the old active segment's cut.
func (e *Engine) begin(next *segment) (cut []byte, err error) {
	// Sealing writes a memtable and an index, and cannot be refused once it has begun.
	if err = e.space.reserve(writeMargin); err == nil && next == nil {
		next, err = e.openSegment()
	}
	var carried int64
	if err == nil {
		carried, err = e.copyTails(next)
	}
	if err != nil {
		if next != nil {
			next.release()
		}
		return nil, err
	}
	var w wire.Writer
	err = e.updateCatalogue(func() {
		e.base, e.activeOffsets = make(map[LogID][]byte, len(e.logs)), 0
		for id, l := range e.logs {
			for _, entry := range l.tail {
				e.active.addOrphan(id, entry.Index, int64(len(entry.Data)))
			}
			e.activeOffsets += l.tailEnd() - l.state.End
			if !l.importing {
				e.base[id], l.saved = l.state.append(nil), l.state
				l.state.beginSegment()
				w.Uint(uint64(id))
				w.Uint(uint64(l.state.Applied))
			}
		}
		if e.active != nil {
			e.active.Phase = phaseSealing
		}
		next.Seq = next.store.seq
		e.active, e.activeBytes, e.segments = next, carried, append(e.segments, next)
		e.tailBytes = carried
	})
	if Temporary(err) {
		next.release()
	}
	return w.B, err
}

func (e *Engine) copyTails(next *segment) (bytes int64, err error) {
	var t txn
	write := func() error {
		if err := e.space.reserve(t.bytes); err != nil {
			return err
		}
		if err := e.requireFiles(filesForWrite / 2); err != nil {
			return err
		}
		bytes += t.bytes
		if err := next.store.write(&t); err != nil {
			return e.fail(fmt.Errorf("write to segment %d: %w", next.ID, err))
		}
		return nil
	}
	for _, l := range e.logs {
		for _, entry := range l.tail {
			if !t.fits(entry) {
				if err := write(); err != nil {
					return 0, err
				}
			}
			t.putEntry(l.id, entry)
		}
	}
	defer e.step("tails carried")
	err = write()
	return bytes, err
}

// sealSteps returns the steps that seal a segment. One that fails temporarily can be repeated.
func (e *Engine) sealSteps(s *segment, cut []byte) []func() error {
	return []func() error{
		func() error { return e.writeCutAndClose(s, cut) },
		s.finishIndex,
		func() error { return e.updateCatalogue(s.markSealed) },
	}
}

func (e *Engine) writeCutAndClose(s *segment, cut []byte) error {
	_ = e.space.reserve(0) // the writes say whether they fitted
	if err := e.requireFiles(filesForWrite / 2); err != nil {
		return err
	}
	if s.store != nil {
		var t txn
		t.put(cutKey, cut)
		if err := s.store.write(&t); err != nil {
			return fmt.Errorf("seal segment %d: %w", s.ID, err)
		}
	}
	return s.finishStore()
}

func (e *Engine) seal(s *segment, cut []byte) error {
	for _, step := range e.sealSteps(s, cut) {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// sealPatiently is seal, but waits out temporary failures until the engine closes.
func (e *Engine) sealPatiently(s *segment, cut []byte) error {
	defer e.sealObstacle.Store(nil)
	for _, step := range e.sealSteps(s, cut) {
		err := step()
		for Temporary(err) {
			previous := e.sealObstacle.Swap(new(err))
			if previous == nil {
				e.logger.Warn("cannot seal a segment, and will keep trying", "segment", s.ID, "error", err)
			}
			select {
			case <-time.After(retryInterval):
			case <-e.closing:
				return err
			}
			err = step()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// takeSpare waits for the last seal to end, and returns the next segment if one was made ready. The caller
// must send to e.spare in turn. If the seal is waiting out a temporary failure, that is returned instead.
func (e *Engine) takeSpare() (*segment, error) {
	for {
		if obstacle := e.sealObstacle.Load(); obstacle != nil {
			return nil, *obstacle
		}
		select {
		case spare := <-e.spare:
			return spare, nil
		case <-time.After(retryInterval):
		}
	}
}

// rollNow returns once what was in the active segment is sealed.
func (e *Engine) rollNow() error {
	if err := e.awaitSeal(); err != nil {
		return err
	}
	e.writeMu.Lock()
	err := e.Err()
	if err == nil {
		err = e.roll(false)
	}
	e.writeMu.Unlock()
	if err != nil {
		return err
	}
	return errors.Join(e.awaitSeal(), e.Err())
}

// awaitSeal waits for the last seal to end, unless that is held up.
func (e *Engine) awaitSeal() error {
	spare, err := e.takeSpare()
	if err == nil {
		e.spare <- spare
	}
	return err
}
