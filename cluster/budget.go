package cluster

import "sync/atomic"

// Bounds on the writes that have been handed to the loop and are not yet answered.
const (
	maxNodeWriteBytes = 256 << 20
	maxLogWriteBytes  = 64 << 20
	// Once half of the node's bytes are taken, a log that has crowdedLogBytes waiting gets no more. Stuck logs
	// then stop growing, and leave the other half to the logs that drain.
	crowdedLogBytes = 256 << 10
	// reservedWriteBytes is kept, beyond each of those bounds, for what frees them: metadata, trims and commits.
	reservedWriteBytes = 16 << 20
	// maxReservedEntryBytes tells a commit from a transaction that carries many records.
	maxReservedEntryBytes = 64 << 10
)

// writeBudget counts a node's waiting writes. Each replica counts its own in waitingBytes.
type writeBudget struct{ bytes atomic.Int64 }

// take charges all of a submission's writes, or none. Calls must not overlap.
func (b *writeBudget) take(s *submission) bool {
	total := b.bytes.Load()
	for i := range s.writes {
		w := &s.writes[i]
		nodeLimit, logLimit := int64(maxNodeWriteBytes), int64(maxLogWriteBytes)
		if total > nodeLimit/2 {
			logLimit = crowdedLogBytes
		}
		if w.mayUseReserve() {
			nodeLimit += reservedWriteBytes
			logLimit = 2*maxLogWriteBytes + reservedWriteBytes
		}
		if total+s.bytes > nodeLimit || w.logBytes.Load() >= logLimit {
			return false
		}
	}
	b.bytes.Add(s.bytes)
	for i := range s.writes {
		s.writes[i].logBytes.Add(s.writes[i].cost())
	}
	return true
}

func (b *writeBudget) release(w *write) {
	b.bytes.Add(-w.cost())
	w.logBytes.Add(-w.cost())
}

func (w *write) cost() int64 { return int64(len(w.data) + len(w.share.Run.Data) + itemOverheadBytes) }

func (w *write) mayUseReserve() bool {
	return w.share.Run.Count == 0 && (w.log == metadataLog || len(w.data) <= maxReservedEntryBytes)
}
