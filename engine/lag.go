package engine

import "math"

// LastIndexStoredBefore returns the last entry up to which every batch was stored before cutoffMs.
// As a Rule's FloorLimit, it keeps compaction away from younger records.
func (l *Log) LastIndexStoredBefore(cutoffMs int64) Index {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	for _, x := range l.extentsAfter(l.state.Start) {
		if x.LastAppendedAtMs < cutoffMs {
			continue
		}
		rows, err := x.LoadRows()
		if err != nil {
			return 0
		}
		for i := range rows.Len() {
			if row := rows.At(i); row.HasRecords() && row.AppendedAtMs >= cutoffMs {
				return row.Index - 1
			}
		}
	}
	return math.MaxUint64
}
