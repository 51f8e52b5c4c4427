package partition

import (
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// Erase takes a key's records out of the partition. In the place of an offset, its result has the erasure's number.
type Erase struct {
	Key  engine.Hash
	Only engine.HeaderMatch
	// Tombstone, if it has a record, is stored with the erasure, so that no later record of the key comes before it.
	Tombstone Share
	// Above is the partition's mark in the metadata. The number must pass it, even if a recovery has lost that erasure.
	Above uint64
	// MaxPending is how many erasures may wait for the disk.
	MaxPending int
}

// RecordBytes implements Command. It leaves out the tombstone, which a full disk must not refuse.
func (*Erase) RecordBytes() int { return 0 }

func (e *Erase) check(l *Leader, _ *engine.Probe, _ int64) (Result, error) {
	if l.stored.Erasures().Pending < e.MaxPending {
		return Result{}, nil
	}
	return Result{}, problem.New(problem.Overloaded,
		"%s has its limit of %d erasures whose records have yet to leave the disk; try again in a few minutes", l.name(), e.MaxPending)
}

func (e *Erase) decide(l *Leader, result *Result, nowMs int64) (Step, error) {
	l.lastErasure = max(l.lastErasure, e.Above) + 1
	l.keys.addErasure(l.lastErasure, e.Key)
	erasure := engine.Erasure{Number: l.lastErasure, Key: e.Key, Only: e.Only, Before: l.nextOffset, AtMs: nowMs}
	if e.Tombstone.Run.Count > 0 {
		l.add(&e.Tombstone, nil, nowMs)
	}
	erasure.End = l.nextOffset
	result.Offset = record.Offset(erasure.Number)
	return Step{Answer: AfterOwnEntry, Entry: erasure.Encode()}, nil
}
