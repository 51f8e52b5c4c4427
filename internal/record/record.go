// Package record defines a record, its stored encoding and the partitioners.
// It does no I/O.
package record

import (
	"bytes"
	"math"
	"unicode/utf8"
)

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
	// Unchecked is any bytes, from a protocol that does not say what they are. A reader may find them to be JSON.
	Unchecked
)

// Codec is how a batch of records was compressed on its way in. The numbers are Kafka's, and are stored.
type Codec uint8

// The codecs.
const (
	Uncompressed Codec = iota
	Gzip
	Snappy
	LZ4
	Zstd
)

// TimeSource says where a record's timestamp came from. The numbers are stored.
type TimeSource uint8

// The sources.
const (
	// Created is the producer's time, or the server's if the producer left it to the server.
	Created TimeSource = iota
	// Absent is the server's time, for a record that said that it has none.
	Absent
	// Appended is the server's time, which replaced the producer's.
	Appended
)

// Origin is what it takes to give a record back to Kafka's clients as it came from one. It is zero for any other.
type Origin struct {
	Codec Codec
	// BeginsBatch is set on the first record of a compressed batch.
	BeginsBatch bool
	Time        TimeSource
}

// NoTimestamp in an Input asks for the server's clock.
const NoTimestamp int64 = math.MinInt64

// AnyPartition in an Input leaves the choice to the key.
const AnyPartition = -1

// Header is one of a record's ordered name and value pairs.
type Header struct {
	Name, Value []byte
	// Null says that it has no value, not even an empty one.
	Null bool
}

// IsText reports whether the header has a value, and both that and its name are UTF-8.
func (h *Header) IsText() bool { return !h.Null && utf8.Valid(h.Name) && utf8.Valid(h.Value) }

// FitObject reports whether a JSON object of strings can hold the headers: all are text, and no name repeats.
func FitObject(headers []Header) bool {
	for i := range headers {
		if !headers[i].IsText() {
			return false
		}
		for _, earlier := range headers[:i] {
			if bytes.Equal(earlier.Name, headers[i].Name) {
				return false
			}
		}
	}
	return true
}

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
	Origin    Origin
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
