package server

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/recordjson"
)

// decodedFactor is about the most that a body grows by when it is decoded into Go values.
const decodedFactor = 6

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
	body, err = recordjson.TrimBOM(body)
	if err != nil {
		return err
	}
	if err := rq.reserve(decodedFactor * int64(len(body))); err != nil {
		return err
	}
	return decodeJSON(body, "", into)
}

// decodeJSON reads data into a struct of package api, strictly: an unknown or
// repeated field is refused, and so is a missing one whose tag lacks omitempty.
// null means absent, and no data equals {}. Errors name fields under root.
func decodeJSON(data []byte, root string, into any) error {
	if len(bytes.TrimLeft(data, " \t\r\n")) == 0 {
		data = []byte("{}")
	}
	if err := json.Unmarshal(data, into, decodeOptions); err != nil {
		return explainDecoding(err, root, data)
	}
	// The library takes null for any value and has no notion of a required field, so those need a second pass.
	in := jsontext.NewDecoder(bytes.NewBuffer(data))
	if in.PeekKind() == 'n' {
		return problem.Invalid("%s must be a JSON object", cmp.Or(root, "the body"))
	}
	missing := firstMissing(in, reflect.TypeOf(into))
	if missing != "" {
		return problem.Invalid("%s is required", fieldPath(root, missing))
	}
	return nil
}

var decodeOptions = json.JoinOptions(json.RejectUnknownMembers(true), json.WithUnmarshalers(json.UnmarshalFromFunc(numberAsDuration)))

// durationFields hold a Duration.
var durationFields = []string{"retention_time", "tombstone_retention", "dedupe_window", "wait", "session_timeout", "processing_timeout", "timeout"}

// numberAsDuration reads a number in a Duration as text, so that 0 works and any other gets the error that asks for a unit.
func numberAsDuration(in *jsontext.Decoder, into *string) error {
	if in.PeekKind() != '0' || !slices.Contains(durationFields, in.StackPointer().LastToken()) {
		return errors.ErrUnsupported // The library goes on as usual.
	}
	number, err := in.ReadValue()
	*into = string(number)
	return err
}

// explainDecoding words an error of the library for the author of a request.
func explainDecoding(err error, root string, data []byte) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return explainSyntax(syntax, data)
	}
	meaning, ok := errors.AsType[*json.SemanticError](err)
	if !ok || meaning.GoType == nil {
		return err
	}
	at := meaning.JSONPointer
	if errors.Is(err, json.ErrUnknownName) {
		name := joinPath(fieldPath(root, at.Parent()), at.LastToken())
		return problem.Invalid("%.100q is an unknown field; the fields are %s", name, strings.Join(shapeOf(meaning.GoType).names, ", "))
	}
	return problem.Invalid("%.300s must be %s", cmp.Or(fieldPath(root, at), "the body"), describeType(meaning.GoType))
}

func explainSyntax(syntax *jsontext.SyntacticError, data []byte) error {
	in := jsontext.NewDecoder(bytes.NewBuffer(data))
	errInFirstValue := in.SkipValue()
	switch {
	case errInFirstValue == nil:
		return problem.Invalid("the body goes on after its JSON has ended, at byte %d; send one JSON object", in.InputOffset())
	case errors.Is(syntax, io.ErrUnexpectedEOF):
		return problem.Invalid("the body is cut short: the JSON ends after %d bytes, before it is complete", len(data))
	case errors.Is(syntax, jsontext.ErrDuplicateName):
		return problem.Invalid("the field %.100q is repeated; give each field once", syntax.JSONPointer.LastToken())
	}
	return problem.Invalid("the body is not valid JSON: %v, at byte %d", syntax.Err, syntax.ByteOffset+1)
}

// fieldPath writes a JSON pointer as people do: offsets[2].topic.
func fieldPath(root string, pointer jsontext.Pointer) string {
	path := root
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			path += "[" + token + "]"
		} else {
			path = joinPath(path, token)
		}
	}
	return path
}

func joinPath(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

func describeType(t reflect.Type) string {
	switch pointee(t).Kind() {
	case reflect.Struct, reflect.Map:
		return "a JSON object"
	case reflect.Slice:
		return "an array"
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Float32, reflect.Float64:
		return "a number"
	}
	return "an integer"
}
