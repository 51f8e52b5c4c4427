package engine

import (
	"errors"

	"github.com/brocklog/brock/internal/record"
)

// OffsetAt returns the lowest offset whose committed record's timestamp is at or after timeMs, or else the stable offset.
func (l *Log) OffsetAt(timeMs int64) (record.Offset, error) {
	for {
		found, err := l.searchByTime(timeMs)
		// The start may rise during a search, which then begins again from there.
		if !errors.Is(err, ErrExpired) {
			return found, err
		}
	}
}

func (l *Log) searchByTime(timeMs int64) (record.Offset, error) {
	ends := l.Ends()
	start, end := ends.Start, ends.Stable
	found := end
	var known outcomes
	search := func(b *Batch) error {
		scan := b.Scanner()
		for scan.Scan() {
			r := &scan.Record
			if r.Offset < start || r.TimestampMs < timeMs {
				continue
			}
			ending, err := known.at(b, r.Offset)
			if err != nil {
				return err
			}
			if ending == committed {
				found = min(r.Offset, end)
				return errEnough
			}
		}
		return nil
	}
	_, err := l.withOutcomes(&known, func() (record.Offset, error) { return l.walk(start, end, timeMs, search) })
	if err != nil && !errors.Is(err, errEnough) {
		return 0, err
	}
	return found, nil
}

// StoredAt returns when the first batch with offsets at or after offset was stored, or 0 if there is none.
func (l *Log) StoredAt(offset record.Offset) (int64, error) {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	offset = max(offset, l.state.Start)
	for _, x := range l.extentsAfter(offset) {
		rows, err := x.LoadRows()
		if err != nil {
			return 0, l.noteDamageAt(x.Base, x.End, err)
		}
		for i := rows.FirstEndingAfter(offset); i < rows.Len(); i++ {
			if row := rows.At(i); row.HasRecords() {
				return row.AppendedAtMs, nil
			}
		}
	}
	return 0, nil
}

// OffsetStoredAt returns the start of the first batch that was stored at or after timeMs, or else the end.
func (l *Log) OffsetStoredAt(timeMs int64) (record.Offset, error) {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	start := l.state.Start
	for _, x := range l.extentsAfter(start) {
		if x.LastAppendedAtMs < timeMs {
			continue
		}
		rows, err := x.LoadRows()
		if err != nil {
			return 0, l.noteDamageAt(x.Base, x.End, err)
		}
		for i := rows.FirstEndingAfter(start); i < rows.Len(); i++ {
			if row := rows.At(i); row.HasRecords() && row.AppendedAtMs >= timeMs {
				return max(row.Base, start), nil
			}
		}
	}
	return l.state.End, nil
}
