package engine

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// The first byte of a partition's entry. A changed layout takes a new number.
const (
	commandBatch = 1
	commandTrim  = 2
	commandFence = 3
)

// maxSources bounds the source numbers that a stored receipt may name.
const maxSources = 256

// Hash identifies a record key, an idempotency key or a request.
type Hash [16]byte

// Receipt remembers that a request's share was stored.
type Receipt struct {
	Key, Request Hash
	First        record.Offset
	// Partitions is the count by which the request was split.
	Partitions int
	ExpiresMs  int64
	// Source and SourceIndex, if set, name the transaction that the share came from.
	Source      int
	SourceIndex Index
}

// Batch is records stored together. It covers the offsets [Base, End), of
// which compaction may have emptied some.
type Batch struct {
	record.Run
	End            record.Offset
	SizeBytes      int64
	AppendedAtMs   int64
	MaxTimestampMs int64
	Receipts       []Receipt
}

// Encode returns the batch as an entry's data.
func (b *Batch) Encode() []byte { return b.Append(nil) }

// Append is Encode onto dst. The records are b.Data and then each of more.
func (b *Batch) Append(dst []byte, more ...[]byte) []byte {
	size := 64 + 64*len(b.Receipts) + len(b.Data)
	for _, part := range more {
		size += len(part)
	}
	const flags = 0 // kept for compression
	w := wire.Writer{B: append(slices.Grow(dst, size), commandBatch, flags)}
	w.Uint(uint64(b.Base))
	w.Uint(uint64(b.End - b.Base))
	w.Len(b.Count)
	w.Uint(uint64(b.SizeBytes))
	w.Int(b.AppendedAtMs)
	w.Int(b.MaxTimestampMs)
	w.Len(len(b.Receipts))
	for i := range b.Receipts {
		b.Receipts[i].Write(&w)
	}
	w.Raw(b.Data)
	for _, part := range more {
		w.Raw(part)
	}
	return w.B
}

// Write appends the receipt to w.
func (r *Receipt) Write(w *wire.Writer) {
	w.Raw(r.Key[:])
	w.Raw(r.Request[:])
	w.Uint(uint64(r.First))
	w.Uint(uint64(r.Partitions))
	w.Int(r.ExpiresMs)
	w.Uint(uint64(r.Source))
	w.Uint(uint64(r.SourceIndex))
}

// ReadReceipt reads what Receipt.Write wrote.
func ReadReceipt(in *wire.Reader) (r Receipt) {
	copy(r.Key[:], in.Raw(len(r.Key)))
	copy(r.Request[:], in.Raw(len(r.Request)))
	r.First, r.Partitions, r.ExpiresMs = record.Offset(in.Uint()), int(in.Uint()), in.Int()
	r.Source, r.SourceIndex = int(min(in.Uint(), maxSources)), Index(in.Uint())
	return r
}

// EncodeTrim returns the entry data that raises a partition's start.
func EncodeTrim(before record.Offset) []byte { return encodeNumber(commandTrim, uint64(before)) }

// EncodeFence returns the entry data that raises a partition's State.Fence.
func EncodeFence(partitions int) []byte { return encodeNumber(commandFence, uint64(partitions)) }

func encodeNumber(kind byte, n uint64) []byte {
	w := wire.Writer{B: []byte{kind}}
	w.Uint(n)
	return w.B
}

// command is a partition's entry, decoded. Its kind is 0 for an entry that only Raft needs.
type command struct {
	kind   byte
	batch  Batch
	number uint64
}

func parseCommand(kind Kind, e Entry) (c command, err error) {
	if kind == Internal || e.Membership || len(e.Data) == 0 {
		return c, nil
	}
	c.kind = e.Data[0]
	r := wire.Reader{B: e.Data[1:]}
	switch c.kind {
	case commandTrim, commandFence:
		c.number = r.Uint()
		err = r.Close()
	case commandBatch:
		err = c.batch.read(&r)
	default:
		err = problem.ErrNewerFormat
	}
	if errors.Is(err, problem.ErrNewerFormat) {
		return command{}, fmt.Errorf("read entry %d: %w", e.Index, err)
	}
	if err != nil {
		return command{}, corrupt("entry %d is no known command", e.Index)
	}
	return c, nil
}

func (b *Batch) read(r *wire.Reader) error {
	flags := r.Uint()
	if flags != 0 {
		return problem.ErrNewerFormat
	}
	b.Base = record.Offset(r.Uint())
	b.End = b.Base + record.Offset(r.Uint())
	b.Count, b.SizeBytes = r.Len(), int64(r.Uint())
	b.AppendedAtMs, b.MaxTimestampMs = r.Int(), r.Int()
	for n := r.Len(); n > 0 && r.Err() == nil; n-- {
		b.Receipts = append(b.Receipts, ReadReceipt(r))
	}
	b.Data = r.B
	if b.Base < 0 || b.End < b.Base {
		return wire.ErrMalformed
	}
	return r.Err()
}

// consistent reports whether the records agree with what the batch says of them.
func (b *Batch) consistent() bool {
	count, size, next := 0, int64(0), b.Base
	s := b.Scanner()
	for ; s.Scan(); count++ {
		if s.Record.Offset < next || s.Record.Offset >= b.End {
			return false
		}
		size, next = size+int64(s.Record.Size()), s.Record.Offset+1
	}
	return s.Err() == nil && count == b.Count && size == b.SizeBytes
}

// filter returns the batch without its receipts, its offsets below start, and the records that keep refuses.
func (b *Batch) filter(start record.Offset, keep func(*record.Record) bool) (Batch, error) {
	out := Batch{End: b.End, AppendedAtMs: b.AppendedAtMs, MaxTimestampMs: math.MinInt64}
	out.Base = min(max(b.Base, start), b.End)
	next := out.Base
	s := b.Scanner()
	for s.Scan() {
		if r := &s.Record; r.Offset >= start && (keep == nil || keep(r)) {
			out.Data = record.Append(out.Data, r, r.Offset-next)
			next = r.Offset + 1
			out.Count++
			out.SizeBytes += int64(r.Size())
			out.MaxTimestampMs = max(out.MaxTimestampMs, r.TimestampMs)
		}
	}
	if s.Err() != nil {
		return Batch{}, corrupt("batch at offset %d", b.Base)
	}
	return out, nil
}
