package pgvalue

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"

	"github.com/go-json-experiment/json/jsontext"
)

// AppendJSON appends the JSON form of a value that is not NULL. What that form cannot hold exactly, such as NaN
// or a time before the year 1, becomes a string of its text.
func (t Type) AppendJSON(dst, text []byte) []byte {
	switch t.kind {
	case kindNumber:
		// NaN and the infinities end in a letter.
		if last := text[len(text)-1]; '0' <= last && last <= '9' {
			return append(dst, text...)
		}
	case kindBool:
		if text[0] == 't' {
			return append(dst, "true"...)
		}
		return append(dst, "false"...)
	case kindJSON:
		return append(dst, text...)
	case kindBytes:
		if raw, err := hex.AppendDecode(nil, bytes.TrimPrefix(text, []byte(`\x`))); err == nil {
			dst = append(dst, '"')
			dst = base64.StdEncoding.AppendEncode(dst, raw)
			return append(dst, '"')
		}
	case kindTimestamp:
		if out, ok := appendTimestamp(dst, text); ok {
			return out
		}
	case kindArray:
		if out, ok := t.appendArray(dst, text); ok {
			return out
		}
	}
	return AppendString(dst, text)
}

// AppendString appends a JSON string.
func AppendString[S string | []byte](dst []byte, text S) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // Its only error is invalid UTF-8, which PostgreSQL does not send.
	return dst
}

// appendTimestamp turns 2026-03-04 10:00:00.12+00 into "2026-03-04T10:00:00.120000Z". A time with no zone counts as UTC.
func appendTimestamp(dst, text []byte) (out []byte, ok bool) {
	const dateLength, secondsEnd = len("2026-03-04"), len("2026-03-04 10:00:00")
	text = bytes.TrimSuffix(text, []byte("+00"))
	if len(text) < secondsEnd || text[dateLength] != ' ' || bytes.HasSuffix(text, []byte("BC")) {
		return nil, false
	}
	const noFraction = ".000000"
	fraction := text[secondsEnd:]
	if len(fraction) > len(noFraction) {
		return nil, false
	}
	dst = append(dst, '"')
	dst = append(dst, text[:dateLength]...)
	dst = append(dst, 'T')
	dst = append(dst, text[dateLength+1:]...)
	dst = append(dst, noFraction[len(fraction):]...)
	return append(dst, `Z"`...), true
}

// appendArray converts text such as {{1,NULL},{2,3}}. It gives up on what would read back as another array: bounds that
// do not start at 1, and in an array of JSON values, a second dimension or a JSON null.
func (t Type) appendArray(dst, text []byte) (out []byte, ok bool) {
	if text[0] != '{' || (t.element.nests() && bytes.HasPrefix(text, []byte("{{"))) {
		return nil, false
	}
	for len(text) > 0 {
		switch text[0] {
		case '{':
			dst, text = append(dst, '['), text[1:]
		case '}':
			dst, text = append(dst, ']'), text[1:]
		case t.delimiter:
			dst, text = append(dst, ','), text[1:]
		default:
			var element []byte
			element, text = t.cutElement(text)
			switch {
			case element == nil:
				dst = append(dst, "null"...)
			case t.element.IsJSON() && IsJSONNull(element):
				return nil, false
			default:
				dst = t.element.AppendJSON(dst, element)
			}
		}
	}
	return dst, true
}

// cutElement splits an array's text after the element that it starts with. The element is nil for NULL.
func (t Type) cutElement(text []byte) (element, rest []byte) {
	if text[0] != '"' {
		end := 0
		for text[end] != t.delimiter && text[end] != '}' {
			end++
		}
		if string(text[:end]) == "NULL" {
			return nil, text[end:]
		}
		return text[:end], text[end:]
	}
	element = []byte{}
	i := 1
	for ; text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
		element = append(element, text[i])
	}
	return element, text[i+1:]
}

// IsJSONNull reports whether the text of a json or jsonb value is JSON's null.
func IsJSONNull(text []byte) bool { return string(bytes.TrimSpace(text)) == "null" }

// Depth returns how deeply valid JSON is nested.
func Depth(value []byte) int {
	depth, deepest := 0, 0
	inString := false
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			depth++
			deepest = max(deepest, depth)
		case c == ']' || c == '}':
			depth--
		}
	}
	return deepest
}
