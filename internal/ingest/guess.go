package ingest

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// guessFormat tells JSON, a table and plain lines apart by how the input starts.
func guessFormat(in *text, o *Options) Format {
	in.pin()
	defer in.unpin()
	in.skipRows()
	switch {
	case o.Delimiter != "" || o.Columns != "":
		return CSV
	case startsAsJSON(in):
		return JSON
	case o.KeyField != "" || o.TimestampField != "" || startsAsTable(in):
		return CSV
	}
	return Lines
}

// startsAsJSON looks for an object or an array. "[INFO] ..." and "[2026-03-04 ..." are neither.
func startsAsJSON(in *text) bool {
	const maxLookAhead = 64 << 10
	first := 0
	for c, ok := in.peek(0); ok && isJSONSpace(c) && first < maxLookAhead; c, ok = in.peek(first) {
		first++
	}
	if c, _ := in.peek(first); c != '[' {
		return c == '{'
	}
	end := first
	for c, ok := in.peek(end); ok && c != '\r' && c != '\n'; c, ok = in.peek(end) {
		if end++; end > maxLookAhead {
			return true
		}
	}
	line := bytes.TrimSpace(in.buf[in.pos+first : in.pos+end])
	inside := bytes.TrimSpace(line[1:])
	return len(inside) == 0 || inside[0] == '{' || inside[0] == '"' || inside[0] == '[' ||
		bytes.HasSuffix(line, []byte(",")) || jsontext.Value(line).IsValid()
}

// startsAsTable looks for a row of names, with a row of as many cells below it.
func startsAsTable(in *text) bool {
	for _, delimiter := range usualDelimiters {
		in.rewind()
		in.skipRows()
		rows := rowReader{in: in, delimiter: delimiter}
		if rows.read() != nil {
			continue
		}
		if _, ok := sepLine(rows.firstLine); ok {
			return true
		}
		header := rows.snapshot()
		isNames := !header.prose && len(header.cells) > 1 && !slices.ContainsFunc(header.cells, func(cell string) bool {
			r, _ := utf8.DecodeRuneInString(cell)
			return !unicode.IsLetter(r) && r != '_'
		})
		if isNames && rows.read() == nil && rows.snapshot().fits(len(header.cells)) {
			return true
		}
	}
	return false
}
