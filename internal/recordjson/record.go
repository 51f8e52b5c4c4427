package recordjson

import (
	"errors"
	"math"
	"math/bits"
	"unsafe"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/timeparse"
)

// fields is a set of a record's fields.
type fields uint16

const (
	fieldValue fields = 1 << iota
	fieldValueBase64
	fieldTombstone
	fieldKey
	fieldKeyBase64
	fieldHeaders
	fieldHeaderList
	fieldTimestamp
	fieldPartition
	fieldOffset
	fieldTopic
)

// notARecord adds to a refusal the hint that plain JSON has a way in of its own.
func notARecord(refusal *problem.Error) error { return refusal.WithHint(problem.HintIngest, "") }

func fieldNamed(name []byte) fields {
	switch string(name) {
	case "value":
		return fieldValue
	case "key":
		return fieldKey
	case "value_base64":
		return fieldValueBase64
	case "tombstone":
		return fieldTombstone
	case "key_base64":
		return fieldKeyBase64
	case "headers":
		return fieldHeaders
	case "header_list":
		return fieldHeaderList
	case "timestamp":
		return fieldTimestamp
	case "partition":
		return fieldPartition
	case "offset":
		return fieldOffset
	case "topic":
		return fieldTopic
	}
	return 0
}

// record reads the next value as a record.
func (p *Parser) record() error {
	if !p.take('{') {
		return p.wantRecord(`a record such as {"value":…}`)
	}
	name, err := p.member(true)
	if err != nil {
		return err
	}
	return p.recordFrom(name)
}

// recordFrom reads the rest of a record, whose first member is called name.
func (p *Parser) recordFrom(name []byte) (err error) {
	if len(p.records) == record.MaxRequestRecords {
		return problem.New(problem.TooLarge, "the request has more than the limit of %d records; send them in several requests", record.MaxRequestRecords)
	}
	p.records, err = withRoom(p, p.records)
	if err != nil {
		return err
	}
	p.records = append(p.records, record.Input{Record: record.Record{TimestampMs: record.NoTimestamp}, Partition: record.AnyPartition})
	in := &p.records[len(p.records)-1]

	var seen, given fields
	var listed []record.Header
	for name != nil {
		field := fieldNamed(name)
		switch {
		case field == 0:
			return notARecord(p.unknown(name, "a record has value, value_base64 or tombstone, and may have key, key_base64, headers, timestamp and partition"))
		case seen&field != 0:
			return p.repeated(name)
		}
		seen |= field
		if !p.takeNull() {
			present, err := p.field(in, field)
			if err != nil {
				return err
			}
			if present {
				given |= field
			}
			if field == fieldHeaderList {
				listed = in.Headers
			}
		}
		name, err = p.member(false)
		if err != nil {
			return err
		}
	}
	// header_list wins over headers, whichever came first.
	if given&fieldHeaderList != 0 {
		in.Headers = listed
	}
	return p.finish(in, given)
}

// field reads one field's value. It reports false for one that equals an absent field.
func (p *Parser) field(in *record.Input, field fields) (present bool, err error) {
	switch field {
	case fieldValue:
		in.Kind = record.CheckedJSON
		in.Value, err = p.raw()
	case fieldValueBase64:
		in.Kind = record.Binary
		in.Value, err = p.base64("value_base64")
	case fieldTombstone:
		return p.tombstone(in)
	case fieldKey:
		if c := p.peek(); c == '-' || isDigit(c) {
			in.Key, err = p.raw()
		} else {
			in.Key, err = p.string("key")
		}
	case fieldKeyBase64:
		in.KeyBinary = true
		in.Key, err = p.base64("key_base64")
	case fieldHeaders:
		in.Headers, err = p.headerObject()
	case fieldHeaderList:
		in.Headers, err = p.headerList()
	case fieldTimestamp:
		in.TimestampMs, err = p.timestamp()
	case fieldPartition:
		var n int64
		n, err = p.integer("partition", math.MaxInt32)
		in.Partition = int(n)
	case fieldOffset:
		_, err = p.integer("offset", math.MaxInt64)
	case fieldTopic:
		_, err = p.string("topic")
	}
	return true, err
}

// tombstone reports false for "tombstone":false, which equals an absent field.
func (p *Parser) tombstone(in *record.Input) (present bool, err error) {
	present = p.peek() == 't'
	if !present && p.peek() != 'f' {
		return false, p.wrongType("tombstone", "true or false")
	}
	if present {
		in.Kind = record.Tombstone
	}
	_, err = p.raw()
	return present, err
}

// finish applies the rules that span fields.
func (p *Parser) finish(in *record.Input, given fields) error {
	switch values := bits.OnesCount16(uint16(given & (fieldValue | fieldValueBase64 | fieldTombstone))); {
	case values == 0:
		return notARecord(p.invalid("", `needs one of value (any JSON but null), value_base64 and "tombstone":true`))
	case values > 1:
		return p.invalid("", `must have only one of value, value_base64 and "tombstone":true`)
	case given&fieldKey != 0 && given&fieldKeyBase64 != 0:
		return p.invalid("", "must have only one of key and key_base64")
	case given&fieldOffset != 0:
		// A fetched record: where it came from says nothing of where it goes.
		in.Partition = record.AnyPartition
	case given&fieldTopic != 0:
		return p.invalid("topic", "is taken only beside offset, in a record that was fetched; the request names the topic")
	}
	return nil
}

func (p *Parser) timestamp() (int64, error) {
	var ms int64
	var refusal error
	switch c := p.peek(); {
	case c == '"':
		text, err := p.string("timestamp")
		if err != nil {
			return 0, err
		}
		ms, refusal = timeparse.Time(string(text))
	case isDigit(c):
		number, err := p.integer("timestamp (milliseconds, not seconds)", math.MaxInt64)
		if err != nil {
			return 0, err
		}
		ms, refusal = number, timeparse.CheckMs(number)
	case c == '-':
		refusal = errors.New("a time before 1974 must be written in RFC 3339, and a later one may be milliseconds (not seconds)")
	default:
		return 0, p.wrongType("timestamp", "an RFC 3339 time, or an integer of milliseconds")
	}
	if refusal != nil {
		return 0, problem.Invalid("%s: %v", p.where("timestamp"), refusal)
	}
	return ms, nil
}

// withRoom makes space in s for one more element. The smallest record is a tenth of
// the size of its parsed form, so large lists ask p.Reserve first.
func withRoom[T any](p *Parser, s []T) ([]T, error) {
	if len(s) < cap(s) {
		return s, nil
	}
	size := max(16, 2*cap(s))
	if size > keptElements && p.Reserve != nil {
		var element T
		if err := p.Reserve(int64(size-cap(s)) * int64(unsafe.Sizeof(element))); err != nil {
			return s, err
		}
	}
	return append(make([]T, 0, size), s...), nil
}
