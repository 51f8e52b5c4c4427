package recordjson

import (
	"bytes"
	"encoding/base64"
	"strconv"
	"unicode/utf8"

	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/timeparse"
)

// Overhead is about how many bytes a record's JSON adds to its size.
const Overhead = 128

// Encoder writes stored records as JSON, each on one line. Call From before Append.
type Encoder struct {
	// Base64 writes every key and value as key_base64 and value_base64.
	Base64 bool

	// head is the last record's text up to the end of its timestamp. Its neighbour's
	// mostly differs only in the offset's last digit, which is just before offsetEnd.
	head                 []byte
	prefixEnd, offsetEnd int
	offset               record.Offset
	stampMs              int64
}

// From names the partition of the records that follow.
func (e *Encoder) From(topic string, partition int) {
	e.head = append(e.head[:0], `{"topic":`...)
	e.head = AppendString(e.head, []byte(topic))
	e.head = append(e.head, `,"partition":`...)
	e.head = strconv.AppendInt(e.head, int64(partition), 10)
	e.head = append(e.head, `,"offset":`...)
	e.prefixEnd = len(e.head)
	e.offsetEnd = 0
}

// moveTo makes head that of r.
func (e *Encoder) moveTo(r *record.Record) {
	follows := e.offsetEnd != 0 && r.TimestampMs == e.stampMs && r.Offset == e.offset+1
	e.offset = r.Offset
	e.stampMs = r.TimestampMs
	if follows {
		fits := increment(e.head[e.prefixEnd:e.offsetEnd])
		if fits {
			return
		}
	}
	e.head = strconv.AppendInt(e.head[:e.prefixEnd], int64(r.Offset), 10)
	e.offsetEnd = len(e.head)
	e.head = append(e.head, `,"timestamp":"`...)
	e.head = timeparse.AppendTime(e.head, r.TimestampMs)
	e.head = append(e.head, '"')
}

// increment adds one to decimal digits, and reports whether the sum fits.
func increment(digits []byte) bool {
	for i := len(digits) - 1; i >= 0; i-- {
		if digits[i] < '9' {
			digits[i]++
			return true
		}
		digits[i] = '0'
	}
	return false
}

// Append appends r's JSON to dst.
func (e *Encoder) Append(dst []byte, r *record.Record) []byte {
	e.moveTo(r)
	dst = append(dst, e.head...)
	switch {
	case r.Key == nil:
	case e.Base64 || r.KeyBinary:
		dst = append(dst, `,"key_base64":`...)
		dst = appendBase64(dst, r.Key)
	default:
		dst = append(dst, `,"key":`...)
		dst = AppendString(dst, r.Key)
	}
	switch {
	case r.Kind == record.CheckedJSON && !e.Base64:
		// Only here, and in the next case, do stored bytes enter an answer unescaped.
		dst = append(dst, `,"value":`...)
		dst = append(dst, r.Value...)
	case !e.Base64 && IsJSON(r):
		dst = append(dst, `,"value":`...)
		start := len(dst)
		dst = append(dst, r.Value...)
		dst = dst[:start+len(compact(dst[start:]))]
	case r.Kind == record.Tombstone:
		dst = append(dst, `,"tombstone":true`...)
	default:
		dst = append(dst, `,"value_base64":`...)
		dst = appendBase64(dst, r.Value)
	}
	if len(r.Headers) > 0 {
		dst = appendHeaders(dst, r.Headers)
	}
	return append(dst, '}')
}

// IsJSON reports whether readers are given the record's value as JSON. Unless its kind is CheckedJSON, it may hold whitespace.
func IsJSON(r *record.Record) bool {
	if r.Kind != record.Unchecked {
		return r.Kind == record.CheckedJSON
	}
	// A value of null would read as no value.
	return Valid(r.Value) && string(bytes.TrimSpace(r.Value)) != "null"
}

func appendBase64(dst, b []byte) []byte {
	dst = append(dst, '"')
	dst = base64.StdEncoding.AppendEncode(dst, b)
	return append(dst, '"')
}

// AppendString appends text as a JSON string, escaping only what JSON requires.
// Stored text is always UTF-8; any that is not has its bad bytes replaced, so
// that one record cannot make a whole answer unreadable.
func AppendString(dst, text []byte) []byte {
	const hex = "0123456789abcdef"
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	}
	dst = append(dst, '"')
	for {
		n := plainEnd(text, 0)
		dst = append(dst, text[:n]...)
		if n == len(text) {
			return append(dst, '"')
		}
		switch c := text[n]; c {
		case '"', '\\':
			dst = append(dst, '\\', c)
		case '\n':
			dst = append(dst, '\\', 'n')
		case '\r':
			dst = append(dst, '\\', 'r')
		case '\t':
			dst = append(dst, '\\', 't')
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
		text = text[n+1:]
	}
}
