package server

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// firstMissing passes over the next value, and returns the place of a required field
// that is absent or null in it, or "". The value has been decoded into a t, so no read fails.
func firstMissing(in *jsontext.Decoder, t reflect.Type) jsontext.Pointer {
	t = pointee(t)
	switch {
	case t.Kind() == reflect.Struct && in.PeekKind() == '{':
		return firstMissingField(in, shapeOf(t))
	case t.Kind() == reflect.Struct:
		// A null in a list has none of the fields.
		_ = in.SkipValue()
		s := shapeOf(t)
		return s.placeOfFirst(in, s.required)
	case t.Kind() == reflect.Slice && in.PeekKind() == '[':
		_, _ = in.ReadToken()
		for in.PeekKind() != ']' {
			if missing := firstMissing(in, t.Elem()); missing != "" {
				return missing
			}
		}
		_, _ = in.ReadToken()
	default:
		_ = in.SkipValue()
	}
	return ""
}

func firstMissingField(in *jsontext.Decoder, s *shape) jsontext.Pointer {
	missing := slices.Clone(s.required)
	_, _ = in.ReadToken()
	for in.PeekKind() == '"' {
		name, _ := in.ReadToken()
		field := slices.Index(s.names, name.String())
		if field < 0 || in.PeekKind() == 'n' {
			_ = in.SkipValue()
			continue
		}
		missing[field] = false
		if inside := firstMissing(in, s.types[field]); inside != "" {
			return inside
		}
	}
	_, _ = in.ReadToken()
	return s.placeOfFirst(in, missing)
}

// shape is a struct's fields as JSON has them, by index.
type shape struct {
	names    []string
	types    []reflect.Type
	required []bool
}

// placeOfFirst points at the first of the marked fields in the value that was just read, or is "" if none is marked.
func (s *shape) placeOfFirst(in *jsontext.Decoder, marked []bool) jsontext.Pointer {
	field := slices.Index(marked, true)
	if field < 0 {
		return ""
	}
	return in.StackPointer().AppendToken(s.names[field])
}

var shapes sync.Map // of reflect.Type to *shape

func shapeOf(t reflect.Type) *shape {
	if known, ok := shapes.Load(t); ok {
		return known.(*shape)
	}
	s := new(shape)
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		s.names = append(s.names, name)
		s.types = append(s.types, field.Type)
		s.required = append(s.required, options == "")
	}
	shapes.Store(t, s)
	return s
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
