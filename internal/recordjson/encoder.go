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
	b := AppendString(append(e.head[:0], `{"topic":`...), []byte(topic))
	b = strconv.AppendInt(append(b, `,"partition":`...), int64(partition), 10)
	e.head = append(b, `,"offset":`...)
	e.prefixEnd, e.offsetEnd = len(e.head), 0
}

func (e *Encoder) moveTo(r *record.Record) {
	if e.offsetEnd == 0 || r.TimestampMs != e.stampMs || r.Offset != e.offset+1 || !increment(e.head[e.prefixEnd:e.offsetEnd]) {
		e.head = strconv.AppendInt(e.head[:e.prefixEnd], int64(r.Offset), 10)
		e.offsetEnd = len(e.head)
		e.head = append(timeparse.AppendTime(append(e.head, `,"timestamp":"`...), r.TimestampMs), '"')
	}
	e.offset, e.stampMs = r.Offset, r.TimestampMs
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
		dst = appendBase64(append(dst, `,"key_base64":`...), r.Key)
	default:
		dst = AppendString(append(dst, `,"key":`...), r.Key)
	}
	switch {
	case r.Kind == record.Tombstone:
		dst = append(dst, `,"tombstone":true`...)
	case e.Base64 || r.Kind == record.Binary:
		dst = appendBase64(append(dst, `,"value_base64":`...), r.Value)
	default:
		dst = append(append(dst, `,"value":`...), r.Value...)
	}
	if len(r.Headers) > 0 {
		dst = append(dst, `,"headers":{`...)
		for _, h := range r.Headers {
			dst = append(AppendString(append(AppendString(dst, h.Name), ':'), h.Value), ',')
		}
		dst[len(dst)-1] = '}'
	}
	return append(dst, '}')
}

func appendBase64(dst, b []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), b), '"')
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
		if dst = append(dst, text[:n]...); n == len(text) {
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
