package ingest

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// guessFormat tells JSON, a table and plain lines apart by how the input starts.
func guessFormat(in *text, o *Options, w *warnings) Format {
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
	in.rewind()
	switch isTable, isSure := holdsTable(in.buf[in.pos:], errors.Is(in.err, io.EOF), o); {
	case isSure:
		return CSV
	case isTable:
		w.add(1, "read as lines of text, though it looks like a table; pass "+o.set("format", "csv")+" or "+o.set("format", "lines"))
	}
	return Lines
}

// warnIfNotLines points out JSON or a table that came labelled as plain text.
func warnIfNotLines(in *text, o *Options, w *warnings) {
	in.pin()
	defer in.unpin()
	in.skipRows()
	if startsAsJSON(in) {
		w.add(in.line+1, "read as lines of text, though it looks like JSON; pass "+o.set("format", "json")+" or "+o.set("format", "lines"))
	}
}

// holdsTable looks for a table that could pass for text at its first line, such as one under a
// title. It sees only head, the bytes that have arrived: waiting for more would hold back a live log.
func holdsTable(head []byte, isWhole bool, o *Options) (isTable, isSure bool) {
	const leastRows = 3
	if !isWhole {
		head = head[:bytes.LastIndexAny(head, "\r\n")+1]
	}
	in := &text{opts: o, buf: head, err: io.EOF}
	in.skipRows()
	in.pin()
	search := layoutSearch{in: in, opts: o, delimiters: usualDelimiters}
	found := search.layouts(fullSampleRows)
	if len(found) == 0 {
		return false, false
	}
	sample, _ := search.sample(found[0].delimiter, fullSampleRows)
	rows := sample[found[0].titles:]
	if found[0].fitting < leastRows || found[0].fitting < len(rows)-1 {
		return false, false
	}
	_, hasData := rows[1].firstDatum()
	return true, rows[0].isNames() && hasData
}

// isNames reports whether a row could name several columns.
func (r sampleRow) isNames() bool {
	return r.filled > 1 && !slices.ContainsFunc(r.cells[:r.filled], func(cell string) bool {
		first, _ := utf8.DecodeRuneInString(cell)
		return !unicode.IsLetter(first) && first != '_'
	})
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
		if !header.prose && header.isNames() && rows.read() == nil && rows.snapshot().fits(header.filled) {
			return true
		}
	}
	return false
}
