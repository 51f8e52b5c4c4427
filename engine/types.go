package engine

import (
	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// The values that cross the engine's boundary are defined beside their encoding, in internal/entry.
type (
	// LogID is a log's storage number on this node. It is never reused.
	LogID = entry.LogID
	// Index is an entry's position in its Raft log.
	Index = entry.Index
	// Kind says what a log's entries hold.
	Kind = entry.Kind
	// Entry is one Raft entry.
	Entry = entry.Entry
	// Batch is records stored together, as one entry of a partition.
	Batch = entry.Batch
	// Hash identifies a record key, an idempotency key or a request.
	Hash = entry.Hash
	// Receipt remembers that a share of a request or of a transaction was stored.
	Receipt = entry.Receipt
	// TransactionMark names a transaction by the log that decided it, and its entry there.
	TransactionMark = entry.TransactionMark
)

// The kinds of log.
const (
	// Internal entries mean nothing to the engine. A checkpoint stands in for old ones.
	Internal = entry.Internal
	// Plain entries are a partition's commands.
	Plain = entry.Plain
	// Compacted is Plain that keeps each key's newest record, and knows where that is.
	Compacted = entry.Compacted
	// Indexed is Plain that knows where all of a key's records are.
	Indexed = entry.Indexed
	// CompactedIndexed is both.
	CompactedIndexed = entry.CompactedIndexed
)

// MaxEntryBytes is the most Data that an entry may have, on a node of any release.
const MaxEntryBytes = entry.MaxDataBytes

// HashOf returns a hash that nobody can make two inputs share.
func HashOf(b []byte) Hash { return entry.HashOf(b) }

// ReadReceipt reads what Receipt.Write wrote.
func ReadReceipt(in *wire.Reader) Receipt { return entry.ReadReceipt(in) }

// EncodeTrim returns the entry data that raises a partition's start.
func EncodeTrim(before record.Offset) []byte { return entry.EncodeTrim(before) }

// EncodeFence returns the entry data that raises a partition's State.Fence.
func EncodeFence(partitions int) []byte { return entry.EncodeFence(partitions) }
