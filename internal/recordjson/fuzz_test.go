package recordjson

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// FuzzValue holds the scanner to encoding/json: the same texts are JSON, and compact alike.
func FuzzValue(f *testing.F) {
	for _, seed := range []string{`{"a": [1, -2.5e3, true, null], "b": "x\"\u00e9 y"}`, `"0123456789 é\\"`, `1e`, `-`, `1.e1`, `[1,]`, `1 2`, ` 1 `, ``, "\"\xff\"", "\"12345678\t\""} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var p Parser
		p.start(bytes.Clone(text))
		got, err := p.raw()
		if err == nil {
			if !p.atEnd() {
				err = p.goesOn("")
			}
		}
		if Valid(text) != (err == nil) {
			t.Fatalf("%q: Valid is %v, but the parser says %v", text, Valid(text), err)
		}
		if p.wanted == tooDeep {
			return
		}
		var want bytes.Buffer
		valid := json.Compact(&want, text) == nil && utf8.Valid(text)
		if valid != (err == nil) || valid && !bytes.Equal(got, want.Bytes()) {
			t.Fatalf("%q: got %q, %v; encoding/json has %q, valid %v", text, got, err, want.Bytes(), valid)
		}
	})
}

// FuzzDocument checks that what is accepted means the same to encoding/json, and
// that a record which is fetched and produced again does not change.
func FuzzDocument(f *testing.F) {
	for _, seeds := range []map[string]string{goodDocuments, badDocuments} {
		for seed := range seeds {
			f.Add([]byte(seed))
		}
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		_, linesErr := new(Parser).Lines(bytes.Clone(body))
		_, transactionErr := new(Parser).Transaction(bytes.Clone(body))
		records, err := new(Parser).Document(bytes.Clone(body))
		for _, err := range []error{linesErr, transactionErr, err} {
			if err != nil && (!problem.Is(err, problem.InvalidRequest) || !utf8.ValidString(err.Error())) {
				t.Fatalf("%q: %q is not a proper problem", body, err)
			}
		}
		if err != nil {
			return
		}
		var want struct {
			reference
			Records []reference
		}
		if err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), &want); err != nil || !utf8.Valid(body) {
			t.Fatalf("%q was accepted, but encoding/json says %v", body, err)
		}
		if want.Records == nil {
			want.Records = []reference{want.reference}
		}
		if len(records) != len(want.Records) {
			t.Fatalf("%q: got %d records, want %d", body, len(records), len(want.Records))
		}
		for i := range records {
			if !want.Records[i].equals(&records[i].Record) {
				t.Fatalf("%q: record %d is %+v, want %+v", body, i, records[i], want.Records[i])
			}
			checkRoundTrip(t, records[i])
		}
	})
}

type reference struct {
	Key         json.RawMessage
	KeyBase64   *string `json:"key_base64"`
	Value       json.RawMessage
	ValueBase64 *string `json:"value_base64"`
	Tombstone   bool
	Headers     map[string]*string
}

func (want reference) equals(got *record.Record) bool {
	unbase64 := func(text string) []byte {
		b, _ := base64.RawStdEncoding.DecodeString(strings.ReplaceAll(text, "=", ""))
		return b
	}
	var key []byte
	var text *string
	switch {
	case want.KeyBase64 != nil:
		key = unbase64(*want.KeyBase64)
	case json.Unmarshal(want.Key, &text) != nil:
		key = want.Key // a number, or absent
	case text != nil:
		key = []byte(*text)
	}
	var value bytes.Buffer
	if want.ValueBase64 != nil {
		value.Write(unbase64(*want.ValueBase64))
	} else if !want.Tombstone {
		_ = json.Compact(&value, want.Value)
	}
	headers := 0
	for _, h := range want.Headers {
		if h != nil {
			headers++
		}
	}
	for _, h := range got.Headers {
		if v := want.Headers[string(h.Name)]; v == nil || *v != string(h.Value) {
			return false
		}
	}
	return bytes.Equal(got.Key, key) && (got.Key == nil) == (key == nil) && bytes.Equal(got.Value, value.Bytes()) &&
		len(got.Headers) == headers && (got.Kind == record.Tombstone) == want.Tombstone
}

func checkRoundTrip(t *testing.T, in record.Input) {
	var e Encoder
	e.From("t", 0)
	fetched := e.Append(nil, &in.Record)
	again, err := new(Parser).Lines(bytes.Clone(fetched))
	if err != nil || !json.Valid(fetched) || len(again) != 1 || !bytes.Equal(e.Append(nil, &again[0].Record), fetched) {
		t.Fatalf("%s does not come back the same: %+v, %v", fetched, again, err)
	}
}
