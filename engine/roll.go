package engine

import (
	"errors"
	"fmt"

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
		return nil, err
	}
	return s, nil
}

// rollIfFull rolls when the next segment is ready, and waits for it only when the active one is twice its size.
func (e *Engine) rollIfFull() error {
	if e.activeBytes < e.segmentBytes && !e.active.crowded() {
		return nil
	}
	if len(e.spare) == 0 && e.activeBytes < 2*e.segmentBytes && e.active.entries < 2*maxSegmentEntries &&
		e.active.tables.keys.len()+e.active.tables.receipts.len() < 2*maxSegmentTableRows {
		return nil
	}
	if err := e.roll(true); !errors.Is(err, ErrDiskFull) {
		return err
	}
	return nil
}

// roll starts a new active segment and seals the old one in the background. It needs writeMu.
func (e *Engine) roll(announce bool) error {
	old := e.active
	next := <-e.spare
	cut, err := e.begin(next)
	if err != nil {
		e.spare <- nil
		return err
	}
	go func() {
		var spare *segment
		if err := e.seal(old, cut); err != nil {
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
		carried, err = e.carry(next)
	}
	if err != nil {
		if next != nil {
			next.release()
		}
		return nil, err
	}
	var w wire.Writer
	err = e.amend(func() {
		e.base, e.activeOffsets = make(map[LogID][]byte, len(e.logs)), 0
		for id, l := range e.logs {
			for _, entry := range l.tail {
				e.active.addStray(id, entry.Index, int64(len(entry.Data)))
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
	})
	return w.B, err
}

func (e *Engine) carry(next *segment) (bytes int64, err error) {
	var t txn
	write := func() error {
		if err := e.space.reserve(t.bytes); err != nil {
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
			if t.putEntry(l.id, entry); t.full() {
				if err := write(); err != nil {
					return 0, err
				}
			}
		}
	}
	defer e.step("tails carried")
	return bytes, write()
}

func (e *Engine) seal(s *segment, cut []byte) error {
	_ = e.space.reserve(0) // the writes say whether they fitted
	if s.store != nil {
		var t txn
		t.put(cutKey, cut)
		if err := s.store.write(&t); err != nil {
			return fmt.Errorf("seal segment %d: %w", s.ID, err)
		}
	}
	if err := s.finish(); err != nil {
		return err
	}
	return e.amend(s.markSealed)
}

// rollNow returns once what was in the active segment is sealed.
func (e *Engine) rollNow() error {
	e.awaitSeal()
	e.writeMu.Lock()
	err := e.Err()
	if err == nil {
		err = e.roll(false)
	}
	e.writeMu.Unlock()
	e.awaitSeal()
	return errors.Join(err, e.Err())
}

func (e *Engine) awaitSeal() { e.spare <- <-e.spare }
