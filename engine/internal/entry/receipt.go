package entry

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// Hash identifies a record key, an idempotency key or a request.
type Hash [16]byte

// HashOf returns a hash that nobody can make two inputs share.
func HashOf(b []byte) Hash {
	sum := sha256.Sum256(b)
	return Hash(sum[:])
}

// MaxSources bounds the source numbers that a stored receipt may name.
const MaxSources = 256

// TransactionMark names a transaction by where it was decided.
type TransactionMark struct {
	// Source is the log that decided it. Sources count from 1, and 0 means that there is no transaction.
	Source int
	// Index is its entry in that log.
	Index Index
}

// Receipt remembers that a share of a request or of a transaction was stored.
// A request's has Key, Request and Partitions; a transaction's has Transaction instead.
type Receipt struct {
	// Key is the hash of the Idempotency-Key, and Request that of the request.
	Key, Request Hash
	// Partitions is the count by which the request was split.
	Partitions  int
	Transaction TransactionMark
	// First is the offset of the share's first record.
	First     record.Offset
	ExpiresMs int64
}

// OfTransaction reports whether the share came from a transaction.
func (r *Receipt) OfTransaction() bool { return r.Transaction.Source > 0 }

// LookupKey returns what the receipt is filed under. All of a source's transactions share one key, so the newest is found.
func (r *Receipt) LookupKey() Hash {
	if r.OfTransaction() {
		return Hash{byte(r.Transaction.Source)}
	}
	return r.Key
}

// StoredRequest returns what is stored in the place of the request's hash. For a transaction that
// is its index, because a row of the segment's index has no other room for it.
func (r *Receipt) StoredRequest() Hash {
	if !r.OfTransaction() {
		return r.Request
	}
	var stored Hash
	binary.LittleEndian.PutUint64(stored[:], uint64(r.Transaction.Index))
	return stored
}

// AsTransaction returns the receipt that an index row stands for, given that it was found under that source's LookupKey.
func (r *Receipt) AsTransaction(source int) Receipt {
	mark := TransactionMark{Source: source, Index: Index(binary.LittleEndian.Uint64(r.Request[:]))}
	return Receipt{Transaction: mark, First: r.First, ExpiresMs: r.ExpiresMs}
}

// Write appends the receipt to w.
func (r *Receipt) Write(w *wire.Writer) {
	key, request := r.LookupKey(), r.StoredRequest()
	w.Raw(key[:])
	w.Raw(request[:])
	w.Uint(uint64(r.First))
	w.Uint(uint64(r.Partitions))
	w.Int(r.ExpiresMs)
	w.Uint(uint64(r.Transaction.Source))
	w.Uint(uint64(r.Transaction.Index))
}

// ReadReceipt reads what Receipt.Write wrote.
func ReadReceipt(in *wire.Reader) (r Receipt) {
	copy(r.Key[:], in.Raw(len(r.Key)))
	copy(r.Request[:], in.Raw(len(r.Request)))
	r.First = record.Offset(in.Uint())
	r.Partitions = int(in.Uint())
	r.ExpiresMs = in.Int()
	r.Transaction.Source = int(min(in.Uint(), MaxSources))
	r.Transaction.Index = Index(in.Uint())
	if r.OfTransaction() {
		// The stored hashes only repeat the mark.
		r.Key, r.Request = Hash{}, Hash{}
	}
	return r
}
