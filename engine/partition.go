package engine

import (
	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/internal/record"
)

// This file is all that an applied entry does to a partition's state. It is pure, and the same on every replica.

// apply takes the log's next entry, which c is the decoded form of. After an error the state is unchanged.
func (s *State) apply(at Index, c *entry.Command) error {
	switch c.Op {
	case entry.OpBatch:
		// Offsets have no gap and no overlap, so a batch must begin where the log ends.
		if c.Batch.Base != s.End {
			return fault.Corrupt("entry %d starts at offset %d, but the log ends at %d", at, c.Batch.Base, s.End)
		}
		s.applyBatch(&c.Batch)
	case entry.OpTrim:
		s.raiseStart(c.TrimBefore)
	case entry.OpOpen:
		s.applyOpen(c.Open)
	case entry.OpFence:
		s.Fence = max(s.Fence, c.Fence)
	case entry.OpErase:
		s.erasure.apply(at, c.Erasure)
	}
	s.Applied = at
	s.Commit = max(s.Commit, at)
	return nil
}

// applyBatch keeps each transaction's mark for good, because its receipt expires.
func (s *State) applyBatch(b *Batch) {
	s.applySpans(b)
	s.End = b.End
	for i := range b.Receipts {
		if r := &b.Receipts[i]; r.OfTransaction() {
			s.setMark(r.Transaction)
		}
	}
}

// raiseStart never lowers the start, and never takes it past the end.
func (s *State) raiseStart(to record.Offset) { s.Start = max(s.Start, min(to, s.End)) }

// Mark returns the last index taken from a source of transactions. Sources count from 1.
func (s *State) Mark(source int) Index {
	if source < 1 || source > len(s.Marks) {
		return 0
	}
	return s.Marks[source-1]
}

func (s *State) setMark(m TransactionMark) {
	// Copies of the state share the old slice.
	marks := make([]Index, max(m.Source, len(s.Marks)))
	copy(marks, s.Marks)
	marks[m.Source-1] = m.Index
	s.Marks = marks
}
