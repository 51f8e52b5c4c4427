package pgvalue

import (
	"encoding/base64"
	"encoding/hex"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Text returns the text to give PostgreSQL for a JSON value, or nil for NULL. PostgreSQL judges whether it suits the type.
func (t Type) Text(value jsontext.Value) ([]byte, error) {
	switch kind := value.Kind(); {
	case kind == 'n':
		return nil, nil
	case t.kind == kindJSON:
		return value, nil
	case t.kind == kindArray && kind == '[':
		return t.appendArrayText(nil, value)
	case t.kind == kindBytes && kind != '"':
		return nil, errNotBase64
	case kind != '"':
		return value, nil
	}

	text, err := jsontext.AppendUnquote([]byte{}, value)
	if err != nil {
		return nil, errors.New("the string is not valid Unicode")
	}
	if t.kind != kindBytes {
		return text, nil
	}
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return nil, errNotBase64
	}
	return hex.AppendEncode([]byte(`\x`), raw), nil
}

var errNotBase64 = errors.New("a bytea column takes a string of base64")

func (t Type) appendArrayText(dst []byte, array jsontext.Value) ([]byte, error) {
	var elements []jsontext.Value
	err := json.Unmarshal(array, &elements, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	dst = append(dst, '{')
	for i, element := range elements {
		if i > 0 {
			dst = append(dst, t.delimiter)
		}
		if element.Kind() == '[' && !t.element.nests() {
			dst, err = t.appendArrayText(dst, element)
		} else {
			dst, err = t.appendElementText(dst, element)
		}
		if err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}

func (t Type) appendElementText(dst []byte, element jsontext.Value) ([]byte, error) {
	text, err := t.element.Text(element)
	if err != nil {
		return nil, err
	}
	if text == nil {
		return append(dst, "NULL"...), nil
	}
	dst = append(dst, '"')
	for _, c := range text {
		if c == '"' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return append(dst, '"'), nil
}
