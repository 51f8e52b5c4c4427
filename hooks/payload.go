package hooks

import (
	"bytes"
	"errors"
	"io"

	"github.com/brocklog/brock/internal/ingest"
	"github.com/brocklog/brock/internal/record"
)

// payload is a body as it is stored: JSON if it can be read as that, and otherwise its bytes.
type payload struct {
	value   []byte
	kind    record.ValueKind
	wasForm bool
}

// readPayload goes by the body alone, since no sender signs its Content-Type.
func readPayload(body []byte, mayBeForm bool) payload {
	if in, ok := readOne(body, ingest.Options{Format: ingest.JSON}); ok {
		return payload{value: in.Value, kind: in.Kind}
	}
	asBytes := payload{value: body, kind: record.Binary}
	if !mayBeForm {
		return asBytes
	}
	in, ok := readOne(body, ingest.Options{Format: ingest.Form})
	if !ok {
		return asBytes
	}
	form := payload{value: in.Value, kind: in.Kind, wasForm: true}
	// GitHub and Slack put an event's JSON into the one field of a form.
	if inner, ok := readOne(form.field("/payload"), ingest.Options{Format: ingest.JSON}); ok {
		form.value = inner.Value
	}
	return form
}

// field returns the text of what a key_field names, or nil if that is missing, empty or no string or number.
func (p payload) field(keyField string) []byte {
	if keyField == "" || p.kind != record.CheckedJSON {
		return nil
	}
	in, _ := readOne(p.value, ingest.Options{Format: ingest.JSON, KeyField: keyField})
	return in.Key
}

func (p payload) text(pointer string) string { return string(p.field(pointer)) }

// readOne reports false unless the data is exactly one record.
func readOne(data []byte, options ingest.Options) (record.Input, bool) {
	options.KeepArray = true
	reader, err := ingest.NewReader(bytes.NewReader(data), options)
	if err != nil {
		return record.Input{}, false
	}
	in, err := reader.Next()
	if err != nil {
		return record.Input{}, false
	}
	in.Key = bytes.Clone(in.Key)
	in.Value = bytes.Clone(in.Value)
	if _, err := reader.Next(); !errors.Is(err, io.EOF) {
		return record.Input{}, false
	}
	return in, true
}
