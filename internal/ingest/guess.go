package ingest

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// guessFormat tells JSON, a table and plain lines apart by how the input starts.
func guessFormat(in *text, o *Options, w *warnings) Format {
	if o.Delimiter != "" || o.Columns != "" {
		return CSV
	}
	if startsAsJSON(in) {
		return JSON
	}
	if _, declared := peekSepLine(in); declared || o.KeyField != "" || o.TimestampField != "" || o.IdempotencyField != "" {
		return CSV
	}
	in.skipRows()
	// A log's first line is not held back for long, unless it may be a header.
	s := takeSample(in, func(s *sample) bool { return len(s.lines) > 1 || (len(s.lines) == 1 && !s.startsWithNames()) })
	isTable, isSure := s.holdsTable()
	if isSure {
		return CSV
	}
	if isTable {
		warnOfFormat(w, s, "a table", CSV)
	}
	return Lines
}

// warnIfNotLines points out JSON or a table that came labelled as plain text.
func warnIfNotLines(in *text, w *warnings) {
	in.skipRows()
	s := takeSample(in, func(s *sample) bool { return len(s.lines) > 0 })
	if s.isJSON() {
		warnOfFormat(w, s, "JSON", JSON)
	} else if _, isSure := s.holdsTable(); isSure {
		warnOfFormat(w, s, "a table", CSV)
	}
}

func warnOfFormat(w *warnings, s *sample, looksLike string, format Format) {
	w.add(s.lineNumber(0), "read as lines of text, though it looks like "+looksLike+"; pass "+
		s.opts.set("format", string(format))+" or "+s.opts.set("format", "lines"))
}

func (s *sample) startsWithNames() bool {
	return slices.ContainsFunc(usualDelimiters, func(delimiter byte) bool {
		header := s.row(0, delimiter)
		return header.isNames() && !header.prose
	})
}

// holdsTable looks for a table, which may stand under a preamble. A log can have a few lines of one shape by chance.
func (s *sample) holdsTable() (isTable, isSure bool) {
	blocks := s.blocks(s.present(usualDelimiters))
	for _, b := range blocks {
		if b.index == 0 && b.adjacent > 0 && b.header.isNames() && !b.header.prose {
			return true, true
		}
		linesBelow := len(s.lines) - b.index - 1
		isMostOfTheRest := len(b.rows) >= 2 && len(b.rows) >= linesBelow-1
		isWideExport := b.width() > 2 && !b.header.prose && b.isUnbroken() && linesBelow-len(b.rows) <= maxFooterRows
		hasNamesOverValues := b.isNamed() && b.isTyped && b.header.isNames()
		if (isMostOfTheRest && hasNamesOverValues) || (isWideExport && b.isConvincing()) {
			return true, true
		}
		isTable = isTable || isMostOfTheRest || (isWideExport && b.adjacent >= 2)
	}
	return isTable, false
}

// isNames reports whether a row could name several columns.
func (r *sampleRow) isNames() bool {
	return r.filled > 1 && !slices.ContainsFunc(r.cells[:r.filled], func(cell string) bool {
		first, _ := utf8.DecodeRuneInString(cell)
		return !unicode.IsLetter(first) && first != '_'
	})
}

func (r *sampleRow) text() string { return strings.Join(r.cells, string(r.delimiter)) }

// isJSON reports whether the sample is JSON objects or arrays, as far as it goes.
func (s *sample) isJSON() bool {
	data := bytes.TrimSpace(s.data[s.start.pos:])
	if len(data) == 0 || (data[0] != '{' && data[0] != '[') {
		return false
	}
	decoder := jsontext.NewDecoder(bytes.NewReader(data), asWritten...)
	for {
		if err := decoder.SkipValue(); err != nil {
			return errors.Is(err, io.EOF) || (errors.Is(err, io.ErrUnexpectedEOF) && errors.Is(s.end, errSampleEnds))
		}
	}
}

// startsAsJSON looks for an object or an array. "[INFO] ..." and "[2026-03-04 ..." are neither.
func startsAsJSON(in *text) bool {
	const maxLookAhead = 64 << 10
	in.pin()
	defer in.unpin()
	in.skipRows()
	first := 0
	for c, ok := in.peek(0); ok && isJSONSpace(c) && first < maxLookAhead; c, ok = in.peek(first) {
		first++
	}
	if c, _ := in.peek(first); c != '[' {
		return c == '{'
	}
	end := first
	for c, ok := in.peek(end); ok && c != '\r' && c != '\n'; c, ok = in.peek(end) {
		end++
		if end > maxLookAhead {
			return true
		}
	}
	line := bytes.TrimSpace(in.buf[in.pos+first : in.pos+end])
	inside := bytes.TrimSpace(line[1:])
	return len(inside) == 0 || inside[0] == '{' || inside[0] == '"' || inside[0] == '[' ||
		bytes.HasSuffix(line, []byte(",")) || jsontext.Value(line).IsValid()
}
