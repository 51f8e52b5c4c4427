package ingest

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/recordjson"
)

// ErrNotJSON is in the chain of an error about input that should be JSON and is not.
var ErrNotJSON = errors.New("not JSON")

// notJSON is a problem that also matches ErrNotJSON.
type notJSON struct{ error }

func (e notJSON) Unwrap() []error { return []error{e.error, ErrNotJSON} }

// asWritten keeps a value's escapes and repeated names. Its UTF-8 is checked
// beforehand; allowing invalid UTF-8 here admits only escaped lone surrogates.
var asWritten = []jsontext.Options{
	jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true),
}

func isJSONSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

// extent finds where a JSON value ends without checking it, a piece at a time.
type extent struct {
	size, depth       int
	inString, escaped bool
	tooDeep           bool
}

// scan goes on through text, which starts at the value's first byte, and reports whether the value has ended.
func (e *extent) scan(text []byte) bool {
	for i := e.size; i < len(text); i++ {
		c := text[i]
		switch {
		case e.escaped:
			e.escaped = false
			continue
		case e.inString && c != '"' && c != '\n':
			e.escaped = c == '\\'
			continue
		case e.inString && c == '\n':
			e.depth = 0 // broken; ending here keeps the error near its cause
		case e.inString:
			e.inString = false
		case e.depth == 0 && i > 0 && (isJSONSpace(c) || c == ',' || c == ']' || c == '[' || c == '{' || c == '"'):
			e.size = i
			return true
		case c == '"':
			e.inString = true
			continue
		case c == '{' || c == '[':
			e.depth++
			e.tooDeep = e.tooDeep || e.depth > recordjson.MaxDepth
			continue
		case c == '}' || c == ']':
			e.depth--
		default:
			continue
		}
		if e.depth <= 0 {
			e.size = i + 1
			return true
		}
	}
	e.size = len(text)
	return false
}

// set checks and compacts a value that starts on the line. lineAt places an
// error within the value, and advise says what to do about a syntax error.
func (v *jsonValue) set(raw []byte, e *extent, line int, lineAt func(offset int) int, advise func(raw []byte) string) error {
	if e.tooDeep {
		return problem.Invalid("line %d: the JSON is nested over %d deep", line, recordjson.MaxDepth)
	}
	var err error
	v.value, err = jsontext.AppendFormat(v.value[:0], raw, asWritten...)
	if err != nil {
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			line, err = lineAt(min(int(syntax.ByteOffset), len(raw))), syntax.Err
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the value is cut short")
		}
		return notJSON{problem.Invalid("line %d is not valid JSON: %v; %s", line, err, advise(raw))}
	}
	if string(v.value) == "null" {
		return problem.Invalid("line %d: null cannot be a record's value; remove it", line)
	}
	return nil
}

// ndjsonSource gives the JSON value on each line.
type ndjsonSource struct {
	jsonValue
	in *text
}

func (s *ndjsonSource) next() ([]byte, int, error) {
	raw, err := s.in.filledLine()
	if err != nil {
		return nil, 0, err
	}
	var e extent
	if len(raw) > 2*recordjson.MaxDepth {
		for isJSONSpace(raw[0]) {
			raw = raw[1:]
		}
		e.scan(raw)
	}
	line := s.in.line
	err = s.set(raw, &e, line, func(int) int { return line }, s.advise)
	return s.value, line, err
}

// advise offers format=json only for a line that could be part of a longer value, or that holds several.
func (s *ndjsonSource) advise(line []byte) string {
	decoder := jsontext.NewDecoder(bytes.NewReader(line), asWritten...)
	for {
		if err := decoder.SkipValue(); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return "each line must hold one whole value, so complete it, or for indented JSON pass " + s.opts.set("format", "json")
		} else if err != nil {
			return "correct it, or remove the line"
		}
	}
}

// jsonSource gives the elements of a top-level array, or else each document.
type jsonSource struct {
	jsonValue
	in    *text
	state jsonState
}

type jsonState uint8

const (
	atStart jsonState = iota
	betweenDocuments
	afterElement
	afterArray
)

func (s *jsonSource) next() ([]byte, int, error) {
	if err := s.findValue(); err != nil {
		return nil, 0, err
	}
	in := s.in
	line := in.line + 1
	var e extent
	for !e.scan(in.buf[in.pos:]) {
		if e.size > maxItemBytes {
			return nil, 0, tooLong(line, "the JSON value")
		}
		if !in.fill() {
			if !errors.Is(in.err, io.EOF) {
				return nil, 0, in.err
			}
			break
		}
	}
	raw := in.buf[in.pos : in.pos+e.size]
	lineAt := func(offset int) int { return line + in.lineEnds(raw[:offset]) }
	checked := raw
	if !isASCII(raw) {
		var err error
		checked, err = in.checkText(raw, lineAt)
		if err != nil && !jsontext.Value(raw).IsValid(asWritten...) {
			return nil, 0, notJSON{err}
		} else if err != nil {
			return nil, 0, err
		}
	}
	lineInChecked := func(offset int) int { return line + in.lineEnds(checked[:offset]) }
	if err := s.set(checked, &e, line, lineInChecked, s.advise); err != nil {
		return nil, 0, err
	}
	in.advance(e.size)
	return s.value, line, nil
}

// findValue moves to the first byte of the next record, or returns io.EOF.
func (s *jsonSource) findValue() error {
	c, err := s.skipSpace()
	if s.state == atStart {
		s.state = betweenDocuments
		if c == '[' && !s.opts.KeepArray {
			s.state = afterElement
			s.in.advance(1)
			c, err = s.skipSpace()
			if c != ']' {
				return s.insideArray(err)
			}
		}
	}
	if s.state == afterElement {
		switch {
		case err != nil:
			return s.insideArray(err)
		case c == ',':
			s.in.advance(1)
			c, err = s.skipSpace()
			if c == ']' {
				return s.syntaxError("a comma follows the array's last element")
			}
			return s.insideArray(err)
		case c != ']':
			return s.syntaxError("an element of the array has no comma before it")
		}
		s.state = afterArray
		s.in.advance(1)
		c, err = s.skipSpace()
	}
	switch {
	case s.state != afterArray || err != nil:
		return err
	case c == '[' || c == '{':
		return problem.Invalid("line %d: more JSON follows the top-level array; to store each document whole, pass %s",
			s.in.line+1, s.opts.set("split", "false"))
	}
	return s.syntaxError("text follows the top-level array")
}

func (s *jsonSource) insideArray(err error) error {
	if errors.Is(err, io.EOF) {
		return s.syntaxError("the array is cut short")
	}
	return err
}

func (s *jsonSource) syntaxError(cause string) error {
	return notJSON{problem.Invalid("line %d is not valid JSON: %s; %s", s.in.line+1, cause, s.advise(nil))}
}

func (s *jsonSource) advise(raw []byte) string {
	if bytes.HasPrefix(raw, []byte("```")) {
		return "remove the lines of backticks around the data"
	}
	return "correct it, or pass " + s.opts.name("format") + " if the data is not JSON"
}

// skipSpace returns the next byte that matters, without consuming it.
func (s *jsonSource) skipSpace() (byte, error) {
	for {
		c, ok := s.in.peek(0)
		switch {
		case !ok:
			return 0, s.in.err
		case isJSONSpace(c):
			s.in.advance(1)
		case c == utf8BOM[0] && s.in.startsWith(string(utf8BOM)):
			s.in.advance(len(utf8BOM))
		default:
			return c, nil
		}
	}
}
