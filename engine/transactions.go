package engine

import (
	"slices"

	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// This file is what applied entries do to a partition's open transactions. It is pure, and the same on every replica.

// What a partition stores of Kafka's transactions.
type (
	// Transaction names one of a producer's transactions.
	Transaction = entry.Transaction
	// OpenTransaction is a transaction that has no marker in the partition yet.
	OpenTransaction = entry.OpenTransaction
	// Span is the offsets of a batch that belong to one transaction.
	Span = entry.Span
)

// The kinds of span.
const (
	TransactionalRecords = entry.TransactionalRecords
	CommitMarker         = entry.CommitMarker
	AbortMarker          = entry.AbortMarker
)

// MaxOpenTransactions bounds those of one partition, since each commit stores them all.
const MaxOpenTransactions = 1024

// EncodeOpen returns the entry data that opens a transaction. Its producer must have none open.
func EncodeOpen(t *OpenTransaction) []byte { return entry.EncodeOpen(t) }

// ReadOpenTransaction reads what OpenTransaction.Write wrote.
func ReadOpenTransaction(r *wire.Reader) OpenTransaction { return entry.ReadOpenTransaction(r) }

// LastEndedKey returns the key of the receipt that names the last transaction that a producer has ended in a partition.
func LastEndedKey(producer int64) Hash { return entry.DerivedKey(entry.KeyOfLastEnded, producer) }

// transactionState is a State's part for transactions. How one has ended is not in it: its marker says so.
type transactionState struct {
	// Transactional says that a transaction has been opened or ended here. Until then the rest is not kept.
	Transactional bool
	// Open has at most one for each producer.
	Open []OpenTransaction
	// committedEnd follows the last record that is committed, or in no transaction.
	committedEnd record.Offset
}

// Ends describes a partition. Start <= Stable <= Written, and none of them ever falls.
type Ends struct {
	// Readers of committed records see [Start, Stable). Stable is the first offset of the oldest open transaction, if there is one.
	Start, Stable, Written record.Offset
	// Readable is at most Stable. Only markers and aborted records lie between the two.
	Readable record.Offset
	// Transactional says that transactions may have left gaps.
	Transactional bool
}

// Ends returns the log's offsets as of one moment.
func (l *Log) Ends() Ends {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	s := &l.state
	ends := Ends{Start: s.Start, Stable: s.stable(), Written: s.End, Readable: s.End, Transactional: s.Transactional}
	if s.Transactional {
		ends.Readable = min(s.committedEnd, ends.Stable)
	}
	return ends
}

// stable returns the offset below which every transaction has ended.
func (s *State) stable() record.Offset {
	stable := s.End
	for i := range s.Open {
		if t := &s.Open[i]; t.HasRecords() {
			stable = min(stable, t.First)
		}
	}
	return max(stable, s.Start)
}

// isOpen reports whether the transaction with that first offset has no marker yet.
func (s *State) isOpen(first record.Offset) bool {
	return slices.ContainsFunc(s.Open, func(t OpenTransaction) bool { return t.HasRecords() && t.First == first })
}

func (s *State) beginTransactions() {
	if !s.Transactional {
		s.Transactional = true
		s.committedEnd = s.End
	}
}

func (s *State) applyOpen(t *OpenTransaction) {
	s.beginTransactions()
	// Copies of the state share the old slice.
	s.Open = append(slices.Clip(s.Open), *t)
}

// applySpans takes a batch before the log's end has moved past it.
func (s *State) applySpans(b *Batch) {
	if len(b.Spans) > 0 {
		s.beginTransactions()
		s.Open = slices.Clone(s.Open) // copies of the state share the old slice
	}
	if !s.Transactional {
		return
	}
	next := b.Base
	for i := range b.Spans {
		span := &b.Spans[i]
		if span.Base > next {
			s.committedEnd = span.Base
		}
		next = span.End
		s.applySpan(span)
	}
	if b.End > next {
		s.committedEnd = b.End
	}
}

func (s *State) applySpan(span *Span) {
	place := slices.IndexFunc(s.Open, func(t OpenTransaction) bool { return t.Producer == span.Producer })
	if place < 0 {
		return // a marker that came without its transaction's opening
	}
	t := &s.Open[place]
	if span.Kind == TransactionalRecords {
		t.Extend(span.Base, span.End)
		return
	}
	if span.Kind == CommitMarker {
		s.committedEnd = max(s.committedEnd, t.End)
	}
	s.Open = slices.Delete(s.Open, place, place+1)
}

func (s *transactionState) writeTransactions(w *wire.Writer) {
	w.Uint(uint64(s.committedEnd))
	w.Len(len(s.Open))
	for i := range s.Open {
		s.Open[i].Write(w)
	}
}

func (s *transactionState) readTransactions(r *wire.Reader) {
	s.Transactional = true
	s.committedEnd = record.Offset(r.Uint())
	count := r.Len()
	if count > MaxOpenTransactions {
		r.Fail()
		return
	}
	for range count {
		s.Open = append(s.Open, ReadOpenTransaction(r))
	}
}
