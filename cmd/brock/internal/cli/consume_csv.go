package cli

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/internal/recordjson"
	"github.com/brocklog/brock/internal/timeparse"
)

var recordColumns = []string{"partition", "offset", "timestamp", "key", "value", "headers", "key_base64", "value_base64", "tombstone"}

// maxCSVColumns is as many as a spreadsheet takes.
const maxCSVColumns = 16384

// csvTable writes whole records, or the members of their values, as rows.
type csvTable struct {
	terminal, values, bom bool
	columns               []string
	// chosen says that the user named the columns, and so wants other members left out.
	chosen bool
	// index is set once the header is written.
	index map[string]int
	cells [][]byte
}

// begin writes the header, as soon as the columns are known.
func (t *csvTable) begin(dst []byte, page []brock.Record) []byte {
	if t.index != nil {
		return dst
	}
	if !t.values {
		t.columns = recordColumns
	} else if !t.chosen {
		t.columns = membersIn(page)
	}
	if len(t.columns) == 0 {
		return dst
	}
	t.index = map[string]int{}
	for i, name := range t.columns {
		t.index[name] = i
	}
	if t.bom {
		dst = append(dst, byteOrderMark...)
	}
	t.cells = each(t.columns, func(name string) []byte { return []byte(name) })
	return t.appendCells(dst)
}

func membersIn(page []brock.Record) (names []string) {
	seen := map[string]bool{}
	for i := range page {
		for name := range members(&page[i]) {
			if !seen[name] && len(names) < maxCSVColumns {
				seen[name], names = true, append(names, name)
			}
		}
	}
	return names
}

// members yields the cells of a value by name. One that is not an object has the one member "value" or "value_base64".
func members(r *brock.Record) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		switch {
		case r.Tombstone:
			return
		case r.Value == nil:
			yield("value_base64", base64.StdEncoding.AppendEncode(nil, r.Bytes))
			return
		case r.Value[0] != '{':
			yield("value", plainText(r.Value))
			return
		}
		// The SDK has checked the JSON, so the only error is the object's end.
		d := jsontext.NewDecoder(bytes.NewBuffer(r.Value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		for _, err := d.ReadToken(); err == nil && d.PeekKind() == '"'; {
			token, _ := d.ReadToken()
			name := token.String()
			var value jsontext.Value
			value, err = d.ReadValue()
			if value.Kind() == 'n' {
				value = nil
			}
			if !yield(name, plainText(value)) {
				return
			}
		}
	}
}

func (t *csvTable) row(dst []byte, r *brock.Record) ([]byte, error) {
	if !t.values {
		t.cells = recordCells(r)
		return t.appendCells(dst), nil
	}
	clear(t.cells)
	for name, cell := range members(r) {
		if i, ok := t.index[name]; ok {
			t.cells[i] = cell
		} else if !t.chosen {
			return dst, withStatus(exitBadData, fmt.Errorf(
				"offset %d of partition %d has the member %.60q, which the first records lack, so the CSV has no column for it; name all the columns with --columns",
				r.Offset, r.Partition, name))
		}
	}
	if t.index == nil {
		return dst, nil // Every value so far is {}.
	}
	return t.appendCells(dst), nil
}

func recordCells(r *brock.Record) [][]byte {
	var key, keyBase64, headers, tombstone []byte
	key = r.Key
	if r.BinaryKey {
		key, keyBase64 = nil, base64.StdEncoding.AppendEncode(nil, r.Key)
	}
	if len(r.Headers) > 0 {
		headers = []byte{'{'}
		for _, h := range r.Headers {
			headers = append(recordjson.AppendString(headers, []byte(h.Name)), ':')
			headers = append(recordjson.AppendString(headers, []byte(h.Value)), ',')
		}
		headers[len(headers)-1] = '}'
	}
	if r.Tombstone {
		tombstone = []byte("true")
	}
	return [][]byte{
		strconv.AppendInt(nil, int64(r.Partition), 10), strconv.AppendInt(nil, r.Offset, 10), timeparse.AppendTime(nil, r.Timestamp.UnixMilli()),
		key, plainText(r.Value), headers, keyBase64, base64.StdEncoding.AppendEncode(nil, r.Bytes), tombstone,
	}
}

// appendCells is used in place of encoding/csv, which does not quote semicolons or an empty row.
func (t *csvTable) appendCells(dst []byte) []byte {
	for i, cell := range t.cells {
		if i > 0 {
			dst = append(dst, ',')
		}
		cell = defused(cell)
		if t.terminal {
			cell = appendPrintable(nil, cell)
		}
		isBlankLine := len(cell) == 0 && len(t.cells) == 1
		if bytes.ContainsAny(cell, ",\""+otherSeparators) || len(bytes.TrimSpace(cell)) != len(cell) || isBlankLine {
			dst = append(append(append(dst, '"'), bytes.ReplaceAll(cell, []byte(`"`), []byte(`""`))...), '"')
		} else {
			dst = append(dst, cell...)
		}
	}
	return append(dst, '\n')
}

const (
	formulaStarts = "=+-@＝＋－＠"
	// otherSeparators start a new cell, quotes or not, in a spreadsheet that is not set to commas.
	otherSeparators = ";\t\r\n"
)

var (
	signedNumber = regexp.MustCompile(`^[-+]\d[\d.,]*([eE][-+]?\d+)?$`)
	// innerFormula leaves alone a list's "- item", which can call nothing.
	innerFormula = regexp.MustCompile(`([` + otherSeparators + `])([ "]*(?:[=＝]|[-+@＋－＠][^` + otherSeparators + `]*[(|!]))`)
)

// defused puts an apostrophe before anything that a spreadsheet would run as a formula.
func defused(cell []byte) []byte {
	if bytes.ContainsAny(cell, otherSeparators) {
		cell = innerFormula.ReplaceAll(cell, []byte("$1'$2"))
	}
	first, _ := utf8.DecodeRune(bytes.TrimLeftFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) }))
	if strings.ContainsRune(formulaStarts, first) && !signedNumber.Match(cell) {
		return slices.Concat([]byte("'"), cell)
	}
	return cell
}
