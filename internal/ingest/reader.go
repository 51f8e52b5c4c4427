package ingest

import (
	"io"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/recordjson"
)

// maxItemBytes bounds the text of one record. It is twice the largest record
// that a topic can take, which leaves room for indentation.
const maxItemBytes = 16 << 20

// A source yields the values of one format.
type source interface {
	// next returns a value and the line on which it starts, or io.EOF.
	// The value is valid until the next call.
	next() (value []byte, line int, err error)
}

// A fieldSource has values with named parts.
type fieldSource interface {
	source
	// field returns the text of a part of the current value. It is empty for null.
	// The error is a missingField if the value has no such part.
	field(f *field) ([]byte, error)
}

// Reader reads records from plain data.
type Reader struct {
	opts     Options
	source   source
	fields   *fieldPicker // nil if the options name no field
	key      []byte
	line     int
	warnings warnings
}

// NewReader checks the options and reads as much of src as it needs to learn
// its layout: the first screenfuls of a table, the first bytes of anything else.
func NewReader(src io.Reader, opts Options) (*Reader, error) {
	r := &Reader{opts: opts}
	o := &r.opts
	if o.Format != "" {
		if err := o.check(); err != nil {
			return nil, err
		}
	}
	if o.Key != nil {
		r.key = append([]byte{}, *o.Key...)
	}
	var err error
	r.fields, err = newFieldPicker(o, &r.warnings)
	if err != nil {
		return nil, err
	}
	r.source, err = r.openSource(src)
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Reader) openSource(src io.Reader) (source, error) {
	o := &r.opts
	switch o.Format {
	case Raw:
		return &rawSource{src: src, opts: o}, nil
	case Form:
		return &formSource{jsonValue: jsonValue{opts: o}, src: src, warnings: &r.warnings}, nil
	}
	in, err := openText(src, o, &r.warnings)
	if err != nil {
		return nil, err
	}
	switch {
	case o.Format == "":
		o.Format = guessFormat(in, o, &r.warnings)
		if err := o.check(); err != nil {
			return nil, err
		}
	case o.Format == Lines && o.FormatImplied:
		warnIfNotLines(in, &r.warnings)
	}
	if o.Format.isTable() {
		return openTable(in, o, r.fields, &r.warnings)
	}
	in.skipRows()
	switch o.Format {
	case JSON:
		return &jsonSource{jsonValue: jsonValue{opts: o}, in: in}, nil
	case NDJSON:
		return &ndjsonSource{jsonValue: jsonValue{opts: o}, in: in}, nil
	}
	return &lineSource{in: in}, nil
}

// Next returns the next record, or io.EOF. The record's bytes are valid until
// the next call. After an error the Reader must not be used for more records.
func (r *Reader) Next() (record.Input, error) {
	value, line, err := r.source.next()
	if err != nil {
		return record.Input{}, err
	}
	r.line = line
	in := record.Input{Partition: record.AnyPartition}
	in.Key = r.key
	in.Value = value
	in.TimestampMs = record.NoTimestamp
	if r.opts.Format != Raw {
		// Every other source has either validated and compacted its JSON, or written it.
		in.Kind = record.CheckedJSON
	}
	if r.fields != nil {
		if err := r.fields.fill(&in.Record, r.source.(fieldSource), line); err != nil {
			return record.Input{}, problem.Invalid("line %d: %v", line, err)
		}
	}
	return in, nil
}

// Line is the line, counted from 1, on which the last record began.
func (r *Reader) Line() int { return r.line }

// DeliveryID is the last record's IdempotencyField, which is never empty. Call it only if that option is set.
func (r *Reader) DeliveryID() string { return r.fields.deliveryID }

// Format is the format being read, which matters when it was guessed.
func (r *Reader) Format() Format { return r.opts.Format }

// Warnings describes what was skipped or assumed so far, one sentence for each kind.
func (r *Reader) Warnings() []string { return r.warnings.sentences() }

// lineSource gives each line that is not blank as a JSON string.
type lineSource struct {
	in    *text
	value []byte
}

func (s *lineSource) next() ([]byte, int, error) {
	line, err := s.in.filledLine()
	if err != nil {
		return nil, 0, err
	}
	s.value = recordjson.AppendString(s.value[:0], line)
	return s.value, s.in.line, nil
}
