package ingest

import (
	"bytes"
	"fmt"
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
	field(f *field) ([]byte, error)
}

// Reader reads records from plain data.
type Reader struct {
	opts     Options
	source   source
	fields   *fieldPicker // nil if neither key nor timestamp comes from the data
	key      []byte
	line     int
	warnings warnings
}

// NewReader checks the options and reads as much of src as it needs to learn
// its layout: a few rows of a table, the first bytes of anything else.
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
	if o.Format == Raw {
		r.source = &rawSource{src: src}
		return r, nil
	}

	in, err := openText(src, o)
	if err != nil {
		return nil, err
	}
	if o.Format == "" {
		o.Format = guessFormat(in, o, &r.warnings)
		if err := o.check(); err != nil {
			return nil, err
		}
	}
	if r.fields, err = newFieldPicker(o, &r.warnings); err != nil {
		return nil, err
	}
	if o.Format.isTable() {
		r.source, err = openTable(in, o, r.fields, &r.warnings)
		return r, err
	}
	in.skipRows()
	switch o.Format {
	case JSON:
		r.source = &jsonSource{jsonValue: jsonValue{opts: o}, in: in}
	case NDJSON:
		r.source = &ndjsonSource{jsonValue: jsonValue{opts: o}, in: in}
	default:
		r.source = &lineSource{in: in}
	}
	return r, nil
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
	in.Key, in.Value, in.TimestampMs = r.key, value, record.NoTimestamp
	if r.opts.Format == Raw {
		in.Kind = record.Binary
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

// Format is the format being read, which matters when it was guessed.
func (r *Reader) Format() Format { return r.opts.Format }

// Warnings describes what was skipped or assumed so far, one sentence for each kind.
func (r *Reader) Warnings() []string { return r.warnings.sentences() }

// warnings counts each kind of warning and keeps its first case, so that it
// stays small whatever the input.
type warnings []warning

type warning struct {
	text      string
	firstLine int
	count     int
}

// add notes a warning. text must come from a bounded set.
func (w *warnings) add(line int, text string) {
	for i := range *w {
		if (*w)[i].text == text {
			(*w)[i].count++
			return
		}
	}
	*w = append(*w, warning{text, line, 1})
}

func (w warnings) sentences() []string {
	all := make([]string, len(w))
	for i, one := range w {
		if one.count == 1 {
			all[i] = fmt.Sprintf("line %d: %s", one.firstLine, one.text)
		} else {
			all[i] = fmt.Sprintf("line %d and %d more: %s", one.firstLine, one.count-1, one.text)
		}
	}
	return all
}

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

// rawSource gives the whole input as one value, unless it is empty.
type rawSource struct {
	src  io.Reader
	done bool
}

func (s *rawSource) next() ([]byte, int, error) {
	if s.done {
		return nil, 0, io.EOF
	}
	s.done = true
	var value bytes.Buffer
	n, err := value.ReadFrom(io.LimitReader(s.src, maxItemBytes+1))
	switch {
	case err != nil:
		return nil, 0, err
	case n == 0:
		return nil, 0, io.EOF
	case n > maxItemBytes:
		return nil, 0, problem.New(problem.TooLarge,
			"format raw makes one record, and the input is over %d MiB; split it", maxItemBytes>>20)
	}
	return value.Bytes(), 1, nil
}
