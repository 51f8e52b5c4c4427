package server

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/recordjson"
)

// decodedFactor is about the most that a body grows by when it is decoded into Go values.
const decodedFactor = 6

// mediaType returns the request's Content-Type in lower case, without parameters.
func (rq *request) mediaType() string {
	mediaType, _, _ := strings.Cut(rq.header("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

// isJSON reports whether a body of this type is read as JSON. The form type is what curl sends unasked.
func isJSON(mediaType string) bool {
	return mediaType == "application/json" || mediaType == "" ||
		mediaType == "application/x-www-form-urlencoded" || strings.HasSuffix(mediaType, "+json")
}

// jsonBody is body for a route that takes only JSON.
func (rq *request) jsonBody() ([]byte, error) {
	if mediaType := rq.mediaType(); !isJSON(mediaType) && rq.Request().ContentLength != 0 {
		return nil, problem.New(problem.UnsupportedMediaType, "Content-Type %.100q is not supported here; send application/json", mediaType)
	}
	return rq.body()
}

// decode reads the JSON body into a struct, as decodeJSON does, and releases the body.
func (rq *request) decode(into any) error {
	defer rq.releaseBody()
	body, err := rq.jsonBody()
	if err != nil {
		return err
	}
	if body, err = recordjson.TrimBOM(body); err != nil {
		return err
	}
	if err := rq.reserve(decodedFactor * int64(len(body))); err != nil {
		return err
	}
	return decodeJSON(body, "", into)
}

// decodeJSON reads data into a struct of package api, strictly: an unknown or
// repeated field is refused, and so is a missing one whose tag lacks omitempty.
// null means absent, and no data equals {}. Errors name fields under path.
func decodeJSON(data []byte, path string, into any) error {
	if len(bytes.TrimLeft(data, " \t\r\n")) == 0 {
		data = []byte("{}")
	}
	in := jsontext.NewDecoder(bytes.NewBuffer(data))
	err := decodeValue(in, path, reflect.ValueOf(into).Elem())
	if _, told := errors.AsType[*problem.Error](err); told {
		return err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return problem.Invalid("the body is cut short: the JSON ends after %d bytes, before it is complete", len(data))
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return problem.Invalid("the field %.100q is repeated; give each field once", syntax.JSONPointer.LastToken())
		}
		return problem.Invalid("the body is not valid JSON: %v, at byte %d", syntax.Err, syntax.ByteOffset+1)
	}
	if err == nil && len(bytes.TrimLeft(data[in.InputOffset():], " \t\r\n")) > 0 {
		return problem.Invalid("the body goes on after its JSON has ended, at byte %d; send one JSON object", in.InputOffset())
	}
	return err
}

// durationFields hold a Duration. A number in one is read as text, so that 0
// works and any other gets the error that asks for a unit.
var durationFields = []string{"retention_time", "tombstone_retention", "dedupe_window", "wait", "session_timeout", "processing_timeout"}

func decodeValue(in *jsontext.Decoder, path string, v reflect.Value) error {
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	token, err := in.ReadToken()
	if err != nil {
		return err
	}
	var want string
	switch kind := token.Kind(); v.Kind() {
	case reflect.Struct:
		if want = "a JSON object"; kind == '{' {
			return decodeObject(in, path, v)
		}
	case reflect.Slice:
		if want = "an array"; kind == '[' {
			return decodeArray(in, path, v)
		}
	case reflect.String:
		if want = "a string"; kind == '"' || kind == '0' && slices.Contains(durationFields, path) {
			v.SetString(token.String())
			return nil
		}
	case reflect.Bool:
		if want = "true or false"; kind == 't' || kind == 'f' {
			v.SetBool(token.Bool())
			return nil
		}
	case reflect.Int, reflect.Int64:
		want = "an integer"
		if n, err := strconv.ParseInt(token.String(), 10, v.Type().Bits()); kind == '0' && err == nil {
			v.SetInt(n)
			return nil
		}
	default:
		return problem.New(problem.Internal, "%s has the type %v, which cannot be decoded", path, v.Type())
	}
	if path == "" {
		path = "the body"
	}
	return problem.Invalid("%s must be %s", path, want)
}

func decodeArray(in *jsontext.Decoder, path string, v reflect.Value) error {
	v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	for i := 0; in.PeekKind() != ']'; i++ {
		v.Grow(1)
		v.SetLen(i + 1)
		if err := decodeValue(in, path+"["+strconv.Itoa(i)+"]", v.Index(i)); err != nil {
			return err
		}
	}
	_, err := in.ReadToken()
	return err
}

func decodeObject(in *jsontext.Decoder, path string, v reflect.Value) error {
	if path != "" {
		path += "."
	}
	shape := shapeOf(v.Type())
	missing := slices.Clone(shape.required)
	for {
		token, err := in.ReadToken()
		if err != nil {
			return err
		}
		if token.Kind() == '}' {
			break
		}
		name := token.String()
		i := slices.Index(shape.names, name)
		if i < 0 {
			return problem.Invalid("%.100q is an unknown field; the fields are %s", path+name, strings.Join(shape.names, ", "))
		}
		if in.PeekKind() == 'n' {
			err = in.SkipValue()
		} else {
			missing[i] = false
			err = decodeValue(in, path+name, v.Field(i))
		}
		if err != nil {
			return err
		}
	}
	if i := slices.Index(missing, true); i >= 0 {
		return problem.Invalid("%s%s is required", path, shape.names[i])
	}
	return nil
}

// shape is a struct's fields as JSON has them, by index.
type shape struct {
	names    []string
	required []bool
}

var shapes sync.Map // of reflect.Type to *shape

func shapeOf(t reflect.Type) *shape {
	if known, ok := shapes.Load(t); ok {
		return known.(*shape)
	}
	s := new(shape)
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		s.names, s.required = append(s.names, name), append(s.required, options == "")
	}
	shapes.Store(t, s)
	return s
}
