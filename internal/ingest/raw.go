package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brocklog/brock/internal/problem"
)

// readWhole returns an input that makes one record, or io.EOF if it is empty.
func readWhole(src io.Reader, format Format) ([]byte, error) {
	whole, err := io.ReadAll(io.LimitReader(src, maxItemBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(whole) == 0:
		return nil, io.EOF
	case len(whole) > maxItemBytes:
		return nil, problem.New(problem.TooLarge,
			"format %s makes one record, and the input is over %d MiB; split it", format, maxItemBytes>>20)
	}
	return whole, nil
}

// rawSource gives the whole input as one value, unless it is empty. It has fields if it is JSON or a form.
type rawSource struct {
	src   io.Reader
	opts  *Options
	value []byte // nil until it is read
	// parsed is the value as JSON, once a field has been asked for.
	parsed *jsonValue
}

func (s *rawSource) next() (value []byte, line int, err error) {
	if s.value != nil {
		return nil, 0, io.EOF
	}
	s.value, err = readWhole(s.src, Raw)
	return s.value, 1, err
}

func (s *rawSource) field(f *field) ([]byte, error) {
	if s.parsed == nil {
		value, err := s.asJSON()
		if err != nil {
			return nil, missingField{fmt.Errorf("%s: with format raw the data must be JSON or a form, and %w", f.label, err)}
		}
		s.parsed = &jsonValue{opts: s.opts, value: value}
	}
	return s.parsed.field(f)
}

func (s *rawSource) asJSON() ([]byte, error) {
	data := bytes.TrimSpace(bytes.TrimPrefix(s.value, utf8BOM))
	if bytes.HasPrefix(data, []byte("{")) || bytes.HasPrefix(data, []byte("[")) {
		value, err := jsontext.AppendFormat(nil, data, asWritten...)
		if err != nil {
			return nil, errors.New("it is not one valid JSON value")
		}
		return value, nil
	}
	// Only the bytes are stored, so the form's own warnings do not apply, and its other fields need not be text.
	value, err := parseForm(data, &Options{InvalidText: "replace"}, new(warnings))
	if err != nil || bytes.HasPrefix(data, []byte("<")) {
		return nil, errors.New("it is neither")
	}
	return value, nil
}
