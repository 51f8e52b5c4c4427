package partition

import (
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/record"
)

// NoOffset stands for an offset that is not given, or not known.
const NoOffset record.Offset = -1

// Share is one request's records for one partition, in their stored encoding.
type Share struct {
	Partition      int
	Run            record.Run
	SizeBytes      int64
	MaxTimestampMs int64
}

// Command is a write to a partition. Nobody may change it once it has been handed to a leader.
type Command interface {
	// RecordBytes is the size of the records that it carries.
	RecordBytes() int
	check(l *Leader, probe *engine.Probe, nowMs int64) (Result, error)
	decide(l *Leader, checked *Result, nowMs int64) (Step, error)
}

// Result is what became of a command.
type Result struct {
	// Offset is that of the share's first record.
	Offset record.Offset
	// Duplicate says that an earlier command stored the share.
	Duplicate bool
	// SplitAmong is, for a duplicate, the partition count by which the first try was split.
	SplitAmong int
}

// Step says what the log must do for a command, and when its answer may go.
type Step struct {
	Answer Timing
	// Entry is the data of the command's own entry, with AfterOwnEntry.
	Entry []byte
}

// Timing says when an answer becomes true.
type Timing uint8

const (
	// AtOnce is for an answer that promises nothing.
	AtOnce Timing = iota
	// AfterEarlierEntries is for an answer that was drawn from entries that may not be committed yet, such as a duplicate's offsets.
	AfterEarlierEntries
	// AfterQuorum is for an answer that also says that nothing has been written since, which only a majority can confirm.
	AfterQuorum
	// AfterBatch is for a command whose records are in the open batch.
	AfterBatch
	// AfterOwnEntry is for a command that needs an entry of its own, behind the open batch.
	AfterOwnEntry
)
