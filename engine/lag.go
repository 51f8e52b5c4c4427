package engine

// FirstIndexStoredSince returns the first batch that was stored at or after cutoffMs, or 0 if there is none.
// As a Rule's YoungFrom, it keeps compaction away from those records.
func (l *Log) FirstIndexStoredSince(cutoffMs int64) Index {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	for _, x := range l.extentsAfter(l.state.Start) {
		if x.LastAppendedAtMs < cutoffMs {
			continue
		}
		rows, err := x.LoadRows()
		if err != nil {
			return x.FirstIndex
		}
		for i := range rows.Len() {
			if row := rows.At(i); row.HasRecords() && row.AppendedAtMs >= cutoffMs {
				return row.Index
			}
		}
	}
	return 0
}
