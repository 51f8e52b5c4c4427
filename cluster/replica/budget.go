package replica

import (
	"sync/atomic"

	"github.com/brocklog/brock/cluster/meta"
)

// Bounds on the writes that have been handed to the loop and are not yet answered.
const (
	maxNodeWriteBytes = 256 << 20
	maxLogWriteBytes  = 64 << 20
	// Once half of the node's bytes are taken, a log that has crowdedLogBytes waiting gets no more. Stuck logs
	// then stop growing, and leave the other half to the logs that drain.
	crowdedLogBytes = 256 << 10
	// reservedWriteBytes is kept, beyond those bounds, for what frees them: metadata, trims and commits.
	reservedWriteBytes = 16 << 20
	// maxReservedEntryBytes tells a commit from a transaction that carries many records.
	maxReservedEntryBytes = 64 << 10
)

// writeBudget counts a node's waiting writes. Each replica counts its own in waitingBytes.
type writeBudget struct{ bytes atomic.Int64 }

// take charges all of a submission's writes, or none. Calls must not overlap.
func (b *writeBudget) take(p *Pending) bool {
	total := b.bytes.Load()
	for i := range p.writes {
		w := &p.writes[i]
		nodeLimit, logLimit := w.limits(total)
		if total+p.bytes > nodeLimit || w.logBytes.Load() >= logLimit {
			return false
		}
	}
	b.bytes.Add(p.bytes)
	for i := range p.writes {
		p.writes[i].logBytes.Add(p.writes[i].cost())
	}
	return true
}

func (b *writeBudget) release(w *pendingWrite) {
	b.bytes.Add(-w.cost())
	w.logBytes.Add(-w.cost())
}

// limits returns the bounds that hold for the write, on a node that has that many bytes waiting.
func (w *Write) limits(nodeBytes int64) (node, log int64) {
	switch {
	case w.mayUseReserve():
		// The last write that a log took may have gone over its bound by as much again.
		return maxNodeWriteBytes + reservedWriteBytes, 2*maxLogWriteBytes + reservedWriteBytes
	case nodeBytes > maxNodeWriteBytes/2:
		return maxNodeWriteBytes, crowdedLogBytes
	}
	return maxNodeWriteBytes, maxLogWriteBytes
}

func (w *Write) mayUseReserve() bool {
	if w.Command != nil {
		return w.Command.RecordBytes() == 0
	}
	return w.Log == meta.MetadataLog || len(w.Entry) <= maxReservedEntryBytes
}

func (w *Write) cost() int64 {
	if w.Command != nil {
		return int64(w.Command.RecordBytes() + itemOverheadBytes)
	}
	return int64(len(w.Entry) + itemOverheadBytes)
}
