package engine

import (
	"fmt"
	"slices"
	"sync"

	"github.com/brocklog/brock/internal/wire"
)

// The first byte of an item in an export's page.
const (
	itemBatch   = 1
	itemReceipt = 2
)

const pageBytes = 1 << 20

// Export reads a log as it was at one applied index, for a new replica or a
// backup. It holds the segments that it has yet to read, so it must be closed.
type Export struct {
	// State is the log's state at the export's index.
	State State
	log   *Log
	nowMs int64

	mu sync.Mutex
	// parts is what remains. row and receipt are the next ones of parts[0].
	parts        []exportPart
	row, receipt int
}

type exportPart struct {
	extent
	// receiptRows is set for a segment that was not yet sealed.
	receiptRows []byte
}

// Export begins an export. An internal log's has no pages: its snapshot goes in the header.
func (l *Log) Export(nowMs int64) (*Export, error) {
	e := l.engine
	e.mu.RLock()
	defer e.mu.RUnlock()
	if l.dropped {
		return nil, ErrDropped
	}
	x := &Export{State: l.state, log: l, nowMs: nowMs}
	term, err := l.term(l.state.Applied)
	if err != nil {
		return nil, err
	}
	if l.indexLost && l.hasGap() || l.state.Suspect || l.state.Lost {
		return nil, corrupt("the log is incomplete")
	}
	if slices.ContainsFunc(e.segments, func(s *segment) bool { return l.id < s.IndexLostBefore && s.ReceiptsExpireMs > nowMs }) &&
		l.state.Kind != Internal {
		return nil, corrupt("some of the log's receipts may be unreadable")
	}
	x.State.FloorTerm = term
	for _, s := range e.segments {
		if held := s.extents[l.id]; held != nil && l.state.Kind != Internal {
			part := exportPart{extent: *held}
			if s.tables != nil {
				part.receiptRows = s.tables.receipts.rows
			}
			s.retain()
			x.parts = append(x.parts, part)
		}
	}
	return x, nil
}

// Header returns what Import needs first. snapshot is an internal log's state machine.
func (x *Export) Header(snapshot []byte) []byte {
	var w wire.Writer
	w.Bytes(x.State.append(nil))
	w.Raw(snapshot)
	return w.B
}

// Next returns the next page, or none at the end.
func (x *Export) Next() ([]byte, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.log == nil {
		return nil, ErrDropped
	}
	var w wire.Writer
	for len(x.parts) > 0 && len(w.B) < pageBytes {
		part := &x.parts[0]
		done, err := x.fill(&w, part)
		if err != nil {
			return nil, x.log.damage(part.base, part.end, fmt.Errorf("export: %w", err))
		}
		if done {
			part.segment.release()
			x.parts, x.row, x.receipt = x.parts[1:], 0, 0
		}
	}
	return w.B, nil
}

func (x *Export) fill(w *wire.Writer, part *exportPart) (done bool, err error) {
	start := x.State.Start
	var all rows
	if part.end > start {
		if all, err = part.loadRows(); err != nil {
			return false, err
		}
	}
	for ; x.row < all.len() && len(w.B) < pageBytes; x.row++ {
		if at := all.at(x.row); at.end > max(at.base, start) {
			if err := part.segment.batch(part.log, at, func(e Entry, b *Batch) error {
				if b.Base < start {
					kept, err := b.filter(start, nil)
					if err != nil || kept.Count == 0 {
						return err
					}
					e.Data = kept.Encode()
				}
				w.Uint(itemBatch)
				w.Uint(uint64(e.Index))
				w.Uint(e.Term)
				w.Bytes(e.Data)
				return nil
			}); err != nil {
				return false, err
			}
		}
	}
	receipts := table{width: receiptRowBytes}
	if part.receiptsExpireMs > x.nowMs {
		if receipts.rows = part.receiptRows; receipts.rows == nil {
			index, err := part.segment.loadIndex()
			if err != nil {
				return false, err
			}
			receipts = index.receipts
		}
	}
	for ; x.receipt < receipts.len() && len(w.B) < pageBytes; x.receipt++ {
		if row := receipts.row(x.receipt); tableRowLog(row) == part.log {
			if r := receiptInRow(row); r.ExpiresMs > x.nowMs {
				w.Uint(itemReceipt)
				r.Write(w)
			}
		}
	}
	return x.row == all.len() && x.receipt == receipts.len(), nil
}

// Close lets go of the segments.
func (x *Export) Close() {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, part := range x.parts {
		part.segment.release()
	}
	x.parts, x.log = nil, nil
}
