package engine

import (
	"fmt"
	"slices"
	"sync"

	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// The first byte of an item in an export's page.
const (
	itemBatch   = 1
	itemReceipt = 2
)

// pageBytes is the size at which a page is ended.
const pageBytes = 1 << 20

// Export reads a log as it was at one applied index, for a new replica or a backup. It is safe for concurrent use.
//
//  1. It retains the segments that it has yet to read, so it must be closed.
//  2. It fails rather than leave anything out, so damage is never copied as a gap.
type Export struct {
	// State is the log's state at the export's index.
	State State
	nowMs int64
	// erased is left out.
	erased *erasures

	// mu guards the rest.
	mu sync.Mutex
	// log is nil once the export is closed.
	log *Log
	// parts is what remains. nextRow and nextReceipt are places in the first.
	parts                []exportPart
	nextRow, nextReceipt int
}

// exportPart is an extent as it was when the export began.
type exportPart struct {
	segment *segment.Segment
	// Extent is nil for a sealed segment until its turn comes, since a backup holds every log's parts at once.
	*segment.Extent
	// unsealedReceipts is set for a segment that was not yet sealed.
	unsealedReceipts *index.Receipts
}

// Export begins an export. An internal log's has no pages: its snapshot goes in the header.
func (l *Log) Export(nowMs int64) (*Export, error) {
	e := l.engine
	e.mu.RLock()
	defer e.mu.RUnlock()
	term, err := l.term(l.state.Applied)
	if err != nil {
		return nil, err
	}
	if err := l.checkComplete(nowMs); err != nil {
		return nil, err
	}
	x := &Export{State: l.state, log: l, nowMs: nowMs, erased: l.erasures}
	x.State.FloorTerm = term
	if l.state.Kind == Internal {
		return x, nil
	}
	// The log's own list of extents lacks those that have only receipts.
	for _, s := range e.segments {
		if !s.HasExtent(l.id) {
			continue
		}
		part := exportPart{segment: s}
		if !s.IsSealed() {
			part.Extent = s.Extent(l.id)
			part.unsealedReceipts = s.Tables.Receipts.Snapshot()
		}
		s.Retain()
		x.parts = append(x.parts, part)
	}
	return x, nil
}

// checkComplete refuses a log that lacks something that reading it would not show. It needs the engine's mu.
func (l *Log) checkComplete(nowMs int64) error {
	if l.state.Suspect || l.state.Lost || l.erasureLost() || (l.indexLost && l.hasGap()) {
		return fault.Corrupt("the log is incomplete")
	}
	mayHideReceipts := func(s *segment.Segment) bool { return s.MayHide(l.id) && s.ReceiptsExpireMs > nowMs }
	if l.state.Kind != Internal && slices.ContainsFunc(l.engine.segments, mayHideReceipts) {
		return fault.Corrupt("some of the log's receipts may be unreadable")
	}
	return nil
}

// Header returns what Import needs first. snapshot is an internal log's state machine.
func (x *Export) Header(snapshot []byte) []byte {
	var w wire.Writer
	w.Bytes(x.State.append(nil))
	w.Raw(snapshot)
	return w.B
}

// Next returns the next page, or none at the end. After an error the export can only be closed.
func (x *Export) Next() ([]byte, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.log == nil {
		return nil, ErrDropped
	}
	var page wire.Writer
	for len(x.parts) > 0 && len(page.B) < pageBytes {
		part := &x.parts[0]
		if part.Extent == nil {
			part.Extent = part.segment.Extent(x.log.id)
		}
		done, err := x.writeBatches(&page, part)
		if done {
			done, err = x.writeReceipts(&page, part)
		}
		if err != nil {
			return nil, x.log.noteDamageAt(part.Base, part.End, fmt.Errorf("export: %w", err))
		}
		if done {
			part.segment.Release()
			*part = exportPart{}
			x.parts = x.parts[1:]
			x.nextRow = 0
			x.nextReceipt = 0
		}
	}
	return page.B, nil
}

// writeBatches goes on until the page is full or the part's batches are done.
func (x *Export) writeBatches(page *wire.Writer, part *exportPart) (done bool, err error) {
	start := x.State.Start
	if part.End <= start {
		return true, nil
	}
	rows, err := part.LoadRows()
	if err != nil {
		return false, err
	}
	for ; x.nextRow < rows.Len() && len(page.B) < pageBytes; x.nextRow++ {
		row := rows.At(x.nextRow)
		if !row.HasRecordsFrom(start) {
			continue
		}
		err := part.Segment.ReadBatch(part.Log, row, func(e Entry, b *Batch) error { return x.writeBatchItem(page, e, b) })
		if err != nil {
			return false, err
		}
	}
	return x.nextRow == rows.Len(), nil
}

// writeBatchItem leaves out the records below the start and the erased ones, so that they are not copied.
func (x *Export) writeBatchItem(page *wire.Writer, e Entry, b *Batch) error {
	if b.Base < x.State.Start || x.erased.hidesAnyOf(b) {
		kept, err := b.Filter(x.State.Start, func(r *record.Record) bool { return !x.erased.hides(r) })
		if err != nil || kept.Count == 0 {
			return err
		}
		e.Data = kept.Encode()
	}
	page.Uint(itemBatch)
	page.Uint(uint64(e.Index))
	page.Uint(e.Term)
	page.Bytes(e.Data)
	return nil
}

// writeReceipts goes on until the page is full or the part's receipts are done.
func (x *Export) writeReceipts(page *wire.Writer, part *exportPart) (done bool, err error) {
	if part.ReceiptsExpireMs <= x.nowMs {
		return true, nil
	}
	receipts, places, err := part.findReceipts()
	if err != nil {
		return false, err
	}
	for ; x.nextReceipt < len(places) && len(page.B) < pageBytes; x.nextReceipt++ {
		_, r := receipts.At(int(places[x.nextReceipt]))
		if r.ExpiresMs > x.nowMs {
			page.Uint(itemReceipt)
			r.Write(page)
		}
	}
	return x.nextReceipt == len(places), nil
}

// findReceipts returns the segment's table, and the places in it of the log's own rows.
func (p *exportPart) findReceipts() (*index.Receipts, []int32, error) {
	if p.unsealedReceipts != nil {
		return p.unsealedReceipts, p.unsealedReceipts.PlacesOf(p.Log), nil
	}
	return p.Segment.ReceiptsOf(p.Log)
}

// Close lets go of the segments.
func (x *Export) Close() {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, part := range x.parts {
		part.segment.Release()
	}
	x.parts = nil
	x.log = nil
}
