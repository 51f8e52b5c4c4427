package entry

import (
	"errors"
	"fmt"

	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// Op is the first byte of a partition's entry. A changed layout takes a new number.
type Op byte

const (
	// OpNone is never stored. It stands for an entry that only Raft needs.
	OpNone  Op = 0
	OpBatch Op = 1
	OpTrim  Op = 2
	OpFence Op = 3
	OpOpen  Op = 4
)

// Command is a partition's entry, decoded. Only the field that goes with Op is set.
type Command struct {
	Op    Op
	Batch Batch
	// TrimBefore is the partition's new start.
	TrimBefore record.Offset
	// Fence is the topic's new partition count.
	Fence int
	// Open is the transaction that the entry opens.
	Open    *OpenTransaction
	Erasure *Erasure
}

// EncodeTrim returns the data of an OpTrim.
func EncodeTrim(before record.Offset) []byte { return encodeNumber(OpTrim, uint64(before)) }

// EncodeFence returns the data of an OpFence.
func EncodeFence(partitions int) []byte { return encodeNumber(OpFence, uint64(partitions)) }

func encodeNumber(op Op, n uint64) []byte {
	w := wire.Writer{B: []byte{byte(op)}}
	w.Uint(n)
	return w.B
}

// HoldsRecords reports whether a partition's entry is a batch.
func (e Entry) HoldsRecords() bool {
	return !e.Membership && len(e.Data) > 0 && Op(e.Data[0]) == OpBatch
}

// ParseCommand decodes an entry of a log of that kind. A batch's records are part of e.Data.
// The entry's checksum has held, so an unknown op or flag is a newer release's, and not damage.
func ParseCommand(kind Kind, e Entry) (Command, error) {
	if kind == Internal || e.Membership || len(e.Data) == 0 {
		return Command{}, nil
	}
	c := Command{Op: Op(e.Data[0])}
	r := wire.Reader{B: e.Data[1:]}
	var err error
	switch c.Op {
	case OpBatch:
		err = c.Batch.read(&r)
	case OpTrim:
		c.TrimBefore = record.Offset(r.Uint())
		err = r.Close()
	case OpFence:
		c.Fence = int(r.Uint())
		err = r.Close()
	case OpOpen:
		c.Open = new(ReadOpenTransaction(&r))
		err = r.Close()
	case OpErase:
		c.Erasure, err = readErasure(&r)
	default:
		err = problem.ErrNewerFormat
	}
	if errors.Is(err, problem.ErrNewerFormat) {
		return Command{}, fmt.Errorf("read entry %d: %w", e.Index, err)
	}
	if err != nil {
		return Command{}, fault.Corrupt("entry %d is no known command", e.Index)
	}
	return c, nil
}

// Offsets returns the offsets that an entry covers, [base, end), if it is a batch that can be decoded.
func Offsets(kind Kind, e Entry) (base, end record.Offset, isBatch bool) {
	c, err := ParseCommand(kind, e)
	if err != nil || c.Op != OpBatch {
		return 0, 0, false
	}
	return c.Batch.Base, c.Batch.End, true
}

// EndAfter returns where a log that ends at end will end once it has taken the entries.
func EndAfter(kind Kind, end record.Offset, entries []Entry) record.Offset {
	for _, e := range entries {
		if _, batchEnd, isBatch := Offsets(kind, e); isBatch {
			end = batchEnd
		}
	}
	return end
}
