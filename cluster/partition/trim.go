package partition

import (
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// Trim raises the partition's start to Before. A lower offset changes nothing.
type Trim struct{ Before record.Offset }

// RecordBytes implements Command.
func (*Trim) RecordBytes() int { return 0 }

func (*Trim) check(*Leader, *engine.Probe, int64) (Result, error) { return Result{}, nil }

func (t *Trim) decide(l *Leader, _ *Result, _ int64) (Step, error) {
	if t.Before > l.nextOffset {
		start, _ := l.stored.Bounds()
		return Step{Answer: AfterQuorum}, ErrOutOfRange(l.name(), t.Before, start, l.nextOffset)
	}
	return Step{Answer: AfterOwnEntry, Entry: engine.EncodeTrim(t.Before)}, nil
}

// ErrOutOfRange refuses an offset past a partition's end.
func ErrOutOfRange(partition string, offset, start, end record.Offset) error {
	return problem.New(problem.OffsetOutOfRange, "offset %d is past the end of %s, which is %d; use an offset from %d to %[3]d",
		offset, partition, end, start).WithBounds(int64(start), int64(end))
}
