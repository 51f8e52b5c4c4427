package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonValue holds the current value of a JSON source, valid and compact, and finds its fields.
type jsonValue struct {
	opts  *Options
	value []byte
	text  []byte // the last field, unquoted
}

func (v *jsonValue) field(f *field) ([]byte, error) {
	value := v.value
	for _, step := range f.path {
		var err error
		value, err = child(value, step)
		if err != nil {
			if len(f.path) == 1 && strings.Contains(step, ".") {
				err = fmt.Errorf("%w. For a nested member write a JSON Pointer: /%s", err, strings.ReplaceAll(step, ".", "/"))
			}
			return nil, fmt.Errorf("%s: %w", f.label, err)
		}
		if value[0] == 'n' {
			return nil, nil
		}
	}
	switch value[0] {
	case '{', '[':
		return nil, fmt.Errorf("%s is an object or an array; name a string or a number inside it with a JSON Pointer, such as /customer/id", f.label)
	case '"':
		var err error
		v.text, err = jsontext.AppendUnquote(v.text[:0], value)
		if err != nil {
			return nil, fmt.Errorf("%s holds half of a surrogate pair, which is not text", f.label)
		}
		return v.text, nil
	}
	return value, nil
}

// child returns an array's element or an object's member. A member in another
// letter case will do if there is no exact match and only one such member.
func child(parent []byte, step string) ([]byte, error) {
	if parent[0] == '[' {
		if index, err := strconv.Atoi(step); err == nil {
			for _, element := range children(parent) {
				if index == 0 {
					return element, nil
				}
				index--
			}
		}
		return nil, missingField{fmt.Errorf("the array has no element %.60q", step)}
	}
	if parent[0] != '{' {
		return nil, missingField{errors.New("the value is not an object, so it has no members")}
	}
	var exact, folded []byte
	var exactCount, foldedCount int
	for name, member := range children(parent) {
		if string(name) == step {
			exact, exactCount = member, exactCount+1
		} else if bytes.EqualFold(bytes.TrimSpace(name), []byte(step)) {
			folded, foldedCount = member, foldedCount+1
		}
	}
	switch {
	case exactCount == 1:
		return exact, nil
	case exactCount == 0 && foldedCount == 1:
		return folded, nil
	case exactCount+foldedCount > 0:
		return nil, fmt.Errorf("more than one member is named %.60q; keep one", step)
	}
	var names []string
	for name := range children(parent) {
		names = append(names, string(name))
	}
	return nil, missingField{fmt.Errorf("there is no such member; the object has %s", listNames(names))}
}

// children yields the members of a compact object, or the elements of a compact array with nil names.
func children(parent []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for rest := parent[1 : len(parent)-1]; len(rest) > 0; {
			var name, value []byte
			if parent[0] == '{' {
				quoted, after := cutValue(rest)
				name, rest = quoted[1:len(quoted)-1], after
				if bytes.IndexByte(name, '\\') >= 0 {
					name, _ = jsontext.AppendUnquote(nil, quoted) // a name that is not text matches nothing
				}
			}
			value, rest = cutValue(rest)
			if !yield(name, value) {
				return
			}
		}
	}
}

// cutValue splits compact JSON after its first value, and drops the colon or comma there.
func cutValue(text []byte) (value, rest []byte) {
	var e extent
	e.scan(text)
	return text[:e.size], text[min(e.size+1, len(text)):]
}
