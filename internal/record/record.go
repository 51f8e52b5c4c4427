// Package record defines a record, its stored encoding and the partitioners.
// It does no I/O.
package record

import "math"

// Offset is a record's position in its partition.
type Offset int64

// Limits on one record and on one request.
const (
	MaxKeyBytes       = 32 << 10
	MaxHeaders        = 128
	MaxRequestBytes   = 32 << 20
	MaxRequestRecords = 500_000
	// MaxEncodedBytes bounds a request's records as they are stored. Size leaves out the lengths
	// before each field, so records with many tiny headers reach this limit before MaxRequestBytes.
	MaxEncodedBytes = 48 << 20
)

// ValueKind says which field a value came by, and so goes back in.
type ValueKind uint8

// The kinds of value. The zero kind promises nothing about the bytes.
const (
	// Binary is any bytes.
	Binary ValueKind = iota
	// CheckedJSON is exactly one JSON value, in UTF-8, with no whitespace between its tokens. Answers
	// hold it as it is stored, so other bytes could forge records or break every read of their topic.
	// Give a record this kind only where its value has just been parsed, or written, as such JSON.
	CheckedJSON
	// Tombstone has no value, and deletes its key from a compacted topic.
	Tombstone
)

// NoTimestamp in an Input asks for the server's clock.
const NoTimestamp int64 = math.MinInt64

// AnyPartition in an Input leaves the choice to the key.
const AnyPartition = -1

// Header is one of a record's ordered name and value pairs.
type Header struct{ Name, Value []byte }

// Record is one event. A nil Key is no key; an empty one is a key.
type Record struct {
	Offset      Offset
	TimestampMs int64
	Key         []byte
	Value       []byte
	Headers     []Header
	Kind        ValueKind
	// KeyBinary says that the key came as key_base64. Otherwise it is UTF-8.
	KeyBinary bool
}

// Size is the bytes of key, value and headers: the unit of every size limit.
func (r *Record) Size() int {
	n := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		n += len(h.Name) + len(h.Value)
	}
	return n
}

// Input is a record on its way in. Its Offset is ignored.
type Input struct {
	Record
	// Partition is an explicit partition, or AnyPartition.
	Partition int
}
