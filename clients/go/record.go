package brock

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"strconv"
	"time"
	"unicode/utf8"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/brocklog/brock/clients/go/internal/api"
	"github.com/brocklog/brock/internal/recordjson"
)

// Header is one of a record's headers. They keep their order.
type Header struct{ Name, Value string }

// RecordInput is a record to store. It needs exactly one of Value, Bytes and Tombstone.
type RecordInput struct {
	// Key is nil for no key. An empty key is a key.
	Key []byte
	// BinaryKey sends the key as key_base64 even if it is valid UTF-8. It goes to the same partition.
	BinaryKey bool
	// Value is any JSON but null, such as [json.Marshal] makes. Its digits, member order and escapes are kept.
	Value json.RawMessage
	// Bytes, if not nil, is a value of any bytes.
	Bytes []byte
	// Tombstone deletes the key from a compacted topic.
	Tombstone bool
	Headers   []Header
	// HeaderList, if it has any, is stored in place of Headers.
	HeaderList []ListedHeader
	// Timestamp defaults to the server's clock, and is kept to the millisecond.
	Timestamp time.Time
	// Partition, if set, wins over the key.
	Partition *int
}

// Record is a stored record. Its other fields are as in [RecordInput], and its JSON form is the API's.
type Record struct {
	Topic     string
	Partition int
	Offset    int64
	Timestamp time.Time
	Key       []byte
	BinaryKey bool
	Value     json.RawMessage
	Bytes     []byte
	Tombstone bool
	Headers   []Header
	// HeaderList is set only if Headers, which has the last text value of each name, cannot hold them all.
	HeaderList []ListedHeader
}

// Input returns what to produce to store r again, in any topic.
func (r Record) Input() RecordInput {
	if r.Timestamp.IsZero() && r.Topic != "" {
		// The record was stored with the year 1, which would mean "now". The nanosecond is not sent.
		r.Timestamp = r.Timestamp.Add(time.Nanosecond)
	}
	return RecordInput{
		Key: r.Key, BinaryKey: r.BinaryKey, Value: r.Value, Bytes: r.Bytes,
		Tombstone: r.Tombstone, Headers: r.Headers, HeaderList: r.HeaderList, Timestamp: r.Timestamp,
	}
}

// sizeBytes is what counts against a topic's max_record_bytes, if the Value has no whitespace between its tokens.
func (r *RecordInput) sizeBytes() int64 {
	size := len(r.Key) + len(r.Value) + len(r.Bytes)
	for _, h := range r.HeaderList {
		size += len(h.Name) + len(h.Value)
	}
	if len(r.HeaderList) == 0 {
		for _, h := range r.Headers {
			size += len(h.Name) + len(h.Value)
		}
	}
	return int64(size)
}

// check finds what would make r unfit to be placed in a JSON body. Limits are the server's to check.
func (r *RecordInput) check() error {
	values := 0
	for _, set := range [...]bool{r.Value != nil, r.Bytes != nil, r.Tombstone} {
		if set {
			values++
		}
	}
	if values != 1 {
		return errors.New("set exactly one of Value, Bytes and Tombstone")
	}
	if v := jsontext.Value(r.Value); v != nil {
		if !recordjson.Valid(v) {
			return errors.New("the Value is not valid JSON, or is nested more than 512 deep; put other data in Bytes")
		}
		if v.Kind() == 'n' {
			return errors.New("the Value is null; set Tombstone to delete a key")
		}
	}
	for _, h := range r.Headers {
		if !utf8.ValidString(h.Name) || !utf8.ValidString(h.Value) {
			return errors.New("a header is not valid UTF-8; use HeaderList for other bytes")
		}
	}
	return nil
}

// appendMembers appends the members of r's JSON object and its closing brace.
// It is written by hand because encoding/json would rewrite the value's escapes.
func (r *RecordInput) appendMembers(b []byte) []byte {
	if r.Partition != nil {
		b = append(strconv.AppendInt(append(b, `"partition":`...), int64(*r.Partition), 10), ',')
	}
	if !r.Timestamp.IsZero() {
		b = append(r.Timestamp.UTC().AppendFormat(append(b, `"timestamp":"`...), "2006-01-02T15:04:05.000Z"), `",`...)
	}
	switch {
	case r.Key == nil:
	case r.BinaryKey || !utf8.Valid(r.Key):
		b = append(base64.StdEncoding.AppendEncode(append(b, `"key_base64":"`...), r.Key), `",`...)
	default:
		b = append(appendString(append(b, `"key":`...), r.Key), ',')
	}
	switch {
	case r.Value != nil:
		b = append(append(b, `"value":`...), r.Value...)
	case r.Tombstone:
		b = append(b, `"tombstone":true`...)
	default:
		b = append(base64.StdEncoding.AppendEncode(append(b, `"value_base64":"`...), r.Bytes), '"')
	}
	if len(r.Headers) > 0 {
		b = append(b, `,"headers":{`...)
		for _, h := range r.Headers {
			b = append(appendString(append(appendString(b, h.Name), ':'), h.Value), ',')
		}
		b[len(b)-1] = '}'
	}
	b = appendHeaderList(b, r.HeaderList)
	return append(b, '}')
}

func appendString[S string | []byte](b []byte, s S) []byte {
	b, _ = jsontext.AppendQuote(b, s) // The only error is invalid UTF-8, which callers rule out.
	return b
}

// appendRecords appends a JSON array, or names the first record that is unfit.
func appendRecords(b []byte, records []RecordInput) ([]byte, error) {
	b = append(b, '[')
	for i := range records {
		if err := records[i].check(); err != nil {
			return nil, clientError(ErrInvalidRequest, nil, "records[%d]: %v", i, err)
		}
		if i > 0 {
			b = append(b, ',')
		}
		b = records[i].appendMembers(append(b, '{'))
	}
	return append(b, ']'), nil
}

// AppendJSON appends r as the API shows it, on one line, with the value's text unchanged.
func (r Record) AppendJSON(b []byte) []byte {
	b = appendString(append(b, `{"topic":`...), r.Topic)
	b = strconv.AppendInt(append(b, `,"partition":`...), int64(r.Partition), 10)
	b = strconv.AppendInt(append(b, `,"offset":`...), r.Offset, 10)
	in := r.Input()
	return in.appendMembers(append(b, ','))
}

// MarshalJSON implements [json.Marshaler].
func (r Record) MarshalJSON() ([]byte, error) { return r.AppendJSON(nil), nil }

// UnmarshalJSON implements [json.Unmarshaler].
func (r *Record) UnmarshalJSON(data []byte) error { return jsonv2.Unmarshal(data, r, answerOptions) }

// answerOptions decodes records straight from the stream, where UnmarshalJSON would scan each twice.
var answerOptions = jsonv2.JoinOptions(lenient, jsonv2.WithUnmarshalers(jsonv2.UnmarshalFromFunc(decodeRecord)))

func decodeRecord(d *jsontext.Decoder, r *Record) error {
	var w struct {
		Topic       string             `json:"topic"`
		Partition   int                `json:"partition"`
		Offset      int64              `json:"offset"`
		Timestamp   time.Time          `json:"timestamp"`
		Key         *string            `json:"key"`
		KeyBase64   []byte             `json:"key_base64"`
		Value       jsontext.Value     `json:"value"`
		ValueBase64 []byte             `json:"value_base64"`
		Tombstone   bool               `json:"tombstone"`
		Headers     orderedHeaders     `json:"headers"`
		HeaderList  []api.ListedHeader `json:"header_list"`
	}
	if err := jsonv2.UnmarshalDecode(d, &w); err != nil {
		return err
	}
	*r = Record{
		Topic: w.Topic, Partition: w.Partition, Offset: w.Offset, Timestamp: w.Timestamp,
		Key: w.KeyBase64, BinaryKey: w.KeyBase64 != nil,
		Value: json.RawMessage(w.Value), Bytes: w.ValueBase64, Tombstone: w.Tombstone, Headers: w.Headers,
		HeaderList: headerListOf(w.HeaderList),
	}
	if w.Key != nil {
		r.Key = []byte(*w.Key)
	}
	return nil
}

type orderedHeaders []Header

func (h *orderedHeaders) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if d.PeekKind() != '{' {
		return d.SkipValue()
	}
	if _, err := d.ReadToken(); err != nil {
		return err
	}
	for {
		token, err := d.ReadToken()
		if err != nil || token.Kind() == '}' {
			return err
		}
		header := Header{Name: token.String()}
		if err := jsonv2.UnmarshalDecode(d, &header.Value); err != nil {
			return err
		}
		*h = append(*h, header)
	}
}
