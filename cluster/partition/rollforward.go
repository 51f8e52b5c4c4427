package partition

import (
	"time"

	"github.com/brocklog/brock/engine"
)

// RollForwardMemory is how long a partition remembers where it put the last share from a source.
const RollForwardMemory = 24 * time.Hour

// RollForward stores a share of a transaction that is already decided, unless the partition has taken that
// transaction or a later one from the same source. In the second case the result's offset is NoOffset.
type RollForward struct {
	Share Share
	// Source numbers the service log that holds the transaction, and Index is its entry there.
	Source int
	Index  engine.Index
}

// RecordBytes implements Command.
func (f *RollForward) RecordBytes() int { return len(f.Share.Run.Data) }

// Receipt returns what the partition stores to remember the transaction.
func (f *RollForward) Receipt() engine.Receipt {
	return engine.Receipt{Transaction: engine.TransactionMark{Source: f.Source, Index: f.Index}}
}

func (f *RollForward) check(l *Leader, probe *engine.Probe, nowMs int64) (Result, error) {
	last, remembered, err := l.findReceipt(f.Receipt(), probe, nowMs)
	if err != nil {
		return Result{}, err
	}
	state := l.stored.State()
	taken := state.Mark(f.Source)
	result := Result{Offset: NoOffset}
	if remembered {
		lastIndex := last.Transaction.Index
		taken = max(taken, lastIndex)
		if lastIndex == f.Index {
			result.Offset = last.First
		}
	}
	result.Duplicate = f.Index <= taken
	return result, nil
}

func (f *RollForward) decide(l *Leader, result *Result, nowMs int64) (Step, error) {
	if result.Duplicate {
		return Step{Answer: AfterEarlierEntries}, nil
	}
	receipt := f.Receipt()
	receipt.ExpiresMs = nowMs + RollForwardMemory.Milliseconds()
	result.Offset = l.add(&f.Share, &receipt, nowMs)
	return Step{Answer: AfterBatch}, nil
}
