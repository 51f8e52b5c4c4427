package engine

import (
	"os"
	"path/filepath"

	"github.com/brocklog/brock/internal/record"
)

// Exists reports whether dir looks like a data directory, so that a tool does not make one by mistake.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, segmentsName))
	return err == nil
}

// LastEnd returns the log's end once the entries that are not yet applied are counted.
func (l *Log) LastEnd() record.Offset {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	return endAfter(l.state.Kind, l.state.End, l.tail)
}

// HoldsRecords reports whether a partition's entry is a batch.
func (e Entry) HoldsRecords() bool {
	return !e.Membership && len(e.Data) > 0 && e.Data[0] == commandBatch
}
