package recordjson

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// show writes records as a fetch would, without the fields that every one has.
func show(records []record.Input) string {
	var lines []string
	var e Encoder
	e.From("t", 0)
	for _, in := range records {
		line := strings.TrimPrefix(string(e.Append(nil, &in.Record)), `{"topic":"t","partition":0,"offset":0,`)
		line = strings.TrimPrefix(line, `"timestamp":"0000-01-01T00:00:00.000Z",`)
		if line = strings.TrimSuffix(line, "}"); in.Partition != record.AnyPartition {
			line += fmt.Sprintf(" @%d", in.Partition)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, " | ")
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func headers(n int) string {
	var members []string
	for i := range n {
		members = append(members, fmt.Sprintf(`"h%d":""`, i))
	}
	return `"headers":{` + strings.Join(members, ",") + "}"
}

var goodDocuments = map[string]string{
	`{"value":{"z":9007199254740993,"a":19.90,"z":-0E+0}}`:                    `"value":{"z":9007199254740993,"a":19.90,"z":-0E+0}`,
	"\ufeff { \"value\" : { \"a b\" : [ 1 ,\r\n\t\"\\\" \\u00e9\\/\" ] } }\n": `"value":{"a b":[1,"\" \u00e9\/"]}`,
	`{"value":"<&> 日本 \ud800"}`:                                               `"value":"<&> 日本 \ud800"`,
	`{"key":"","value":false}`:                                                `"key":"","value":false`,
	`{"key":null,"value":0,"headers":{},"tombstone":false,"partition":null}`:  `"value":0`,
	`{"key":-1.50,"value":""}`:                                                `"key":"-1.50","value":""`,
	`{"k\u0065y":"\u00e9\ud83d\ude00\n\u0001\/","value":1}`:                   `"key":"é😀\n\u0001/","value":1`,
	`{"key_base64":"","value_base64":""}`:                                     `"key_base64":"","value_base64":""`,
	`{"key_base64":"\/w","value_base64":"AAEC\nAw=="}`:                        `"key_base64":"/w==","value_base64":"AAECAw=="`,
	`{"key":"k","tombstone":true,"value":null}`:                               `"key":"k","tombstone":true`,
	`{"value":1,"headers":{"b":"1","B":"2","gone":null,"":""}}`:               `"value":1,"headers":{"b":"1","B":"2","":""}`,
	`{"value":1,"timestamp":1772618400123}`:                                   `"timestamp":"2026-03-04T10:00:00.123Z","value":1`,
	`{"value":1,"timestamp":"1970-01-01"}`:                                    `"timestamp":"1970-01-01T00:00:00.000Z","value":1`,
	`{"topic":"other","partition":9,"offset":3,"value":1}`:                    `"value":1`,
	`{"records":[{"value":1,"partition":2},{"value":2}]}`:                     `"value":1 @2 | "value":2`,
	`{"value":` + nested(MaxDepth) + `}`:                                      `"value":` + nested(MaxDepth),
	`{"value":1,` + headers(record.MaxHeaders) + `}`:                          `"value":1,` + headers(record.MaxHeaders),
}

func TestRecordsKeepTheirForm(t *testing.T) {
	var p Parser
	for body, want := range goodDocuments {
		records, err := p.Document([]byte(body))
		if got := show(records); err != nil || got != want {
			t.Errorf("%s\n got %s, %v\nwant %s", body, got, err, want)
		}
		p.Reset()
	}
}

var badDocuments = map[string]string{
	``:                                      "no records",
	`{"records":[]}`:                        "no records",
	`{"records":null}`:                      "no records",
	`{}`:                                    `value (any JSON but null), value_base64 and "tombstone":true`,
	`{"key":"k","value":null}`:              "needs one of value",
	`{"total":19.90}`:                       "(hint ingest)",
	`[{"value":1}]`:                         "(hint ingest)",
	`"text"`:                                "(hint ingest)",
	`{"records":[1]}`:                       "records[0] must be a record",
	`{"records":{}}`:                        "records must be an array",
	`{"records":[{"value":1},{"vlaue":1}]}`: "records[1].vlaue is an unknown field",
	`{"records":[{"value":1}],"key":"k"}`:   "key is an unknown field",
	`{"records":[],"records":[]}`:           "records is repeated",
	`{"value":null,"value":1}`:              "value is repeated",
	`{"value":1,"value_base64":""}`:         "only one of value",
	`{"value":1,"tombstone":true}`:          "only one of value",
	`{"tombstone":1}`:                       "tombstone must be true or false",
	`{"value":1,"key":"","key_base64":""}`:  "only one of key",
	`{"value":1,"key":{}}`:                  "key must be a string",
	`{"value":1,"key":"\ud800"}`:            "key has half of a surrogate pair",
	`{"value_base64":"a$=="}`:               "value_base64 is not standard base64",
	`{"value":1,"headers":{"a":1}}`:         "headers.a must be a string",
	`{"value":1,"headers":{"a":"","a":""}}`: "headers.a is repeated",
	`{"value":1,"timestamp":1772618400}`:    "looks like seconds",
	`{"value":1,"timestamp":1772618400.5}`:  "not seconds",
	`{"value":1,"timestamp":"yesterday"}`:   "timestamp: \"yesterday\" is not an RFC 3339 time",
	`{"value":1,"partition":-1}`:            "partition must be an integer from 0",
	`{"value":1,"partition":"1"}`:           "partition must be an integer",
	`{"value":1,"topic":"t"}`:               "topic is taken only beside offset",
	`{"records":[{"value":{"a":`:            "records[0] is cut short",
	`{"records":[{"value":1},]}`:            "found ']' at byte 25",
	`{"value":1,}`:                          "expected a name in double quotes",
	`{"value":01}`:                          "expected a comma or }",
	`{"value":NaN}`:                         "found 'N' at byte 10",
	"{\"value\":\"a\nb\"}":                  `write a line end as \n`,
	`{"value":1}{"value":2}`:                "(hint record_lines)",
	"{\"value\":\"caf\xe9\"}":               "invalid UTF-8 at byte 14",
	"{\"key\":\"\xff\",\"value\":1}":        "invalid UTF-8 at byte 9",
	"{\"\x1b\":1}":                          "not valid JSON",
	`{"\u001b[2J":1}`:                       `"\x1b[2J" is an unknown field`,
	"\xff\xfe{\x00":                         "UTF-16",

	`{"value":1,"timestamp":1772618400000000}`:         "microseconds",
	`{"value":` + nested(MaxDepth+1) + `}`:             "limit of 512",
	`{"value":1,` + headers(record.MaxHeaders+1) + `}`: "limit of 128 headers",
}

func TestErrorsNameThePlace(t *testing.T) {
	for body, want := range badDocuments {
		_, err := new(Parser).Document([]byte(body))
		if !problem.Is(err, problem.InvalidRequest) || !strings.Contains(fmt.Sprintf("%v (hint %s)", err, problem.From(err).Hint), want) {
			t.Errorf("%.100q\n got %v\nwant %s", body, err, want)
		}
	}
}

func TestLines(t *testing.T) {
	var p Parser
	records, err := p.Lines([]byte("\ufeff{\"value\":1}\r\n\r\n  \n{\"value\": 2}"))
	if got := show(records); err != nil || got != `"value":1 | "value":2` || p.Name(1) != "line 4" {
		t.Errorf("got %s, %v", got, err)
	}
	for body, want := range map[string]string{
		"\n\n":                           "no records",
		"{\"value\":1}\n\n{\"vlaue\":1}": "line 3: vlaue is an unknown field",
		"{\"value\":\n1}":                "line 1 ends in the middle",
		`{"value":1}{"value":2}`:         "--data-binary",
	} {
		if _, err := new(Parser).Lines([]byte(body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", body, err, want)
		}
	}
}

func TestTransaction(t *testing.T) {
	many := strings.Repeat(`{"value":2,"headers":{"a":"b"}},`, 40)
	got, err := new(Parser).Transaction([]byte(`{"commit":{"group": "g"},"produce":[
		{"records":[{"value":1}],"topic":"a"},{"topic":"b","records":[]},{"topic":"c","records":[` + many + `{"value":3}]}]}`))
	if err != nil || string(got.Commit) != `{"group":"g"}` || len(got.Produce) != 3 {
		t.Fatalf("got %+v, %v", got, err)
	}
	for i, want := range []string{`a: "value":1`, "b: ", "c: " + strings.Repeat(`"value":2,"headers":{"a":"b"} | `, 40) + `"value":3`} {
		if shown := got.Produce[i].Topic + ": " + show(got.Produce[i].Records); shown != want {
			t.Errorf("output %d is %s, want %s", i, shown, want)
		}
	}
	for body, want := range map[string]string{
		`{"produce":[{"topic":"a","records":[]},{"topic":"b","records":[{"vlaue":1}]}]}`: "produce[1].records[0].vlaue is an unknown field",
		`{"produce":[{"records":[],"topik":"a"}]}`:                                       "produce[0].topik is an unknown field",

		`{"produce":[{"topic":"a"}]}`:                "produce[0].records is required",
		`{"produce":[{"topic":"a","records":null}]}`: "produce[0].records is required",
		`{"produce":[{}]}`:                           "produce[0].topic is required",
		`{"produce":[],"comit":{}}`:                  "comit is an unknown field",
		`{"commit":null,"commit":null}`:              "commit is repeated",
		`[]`:                                         "the body must be an object",
	} {
		if _, err := new(Parser).Transaction([]byte(body)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", body, err, want)
		}
	}
}

func TestManyRecordsAreCountedAndBounded(t *testing.T) {
	body := func(n int) []byte { return []byte(strings.Repeat("{\"value\":0}\n", n)) }
	var reserved int64
	p := Parser{Reserve: func(bytes int64) error { reserved += bytes; return nil }}
	if _, err := p.Lines(body(record.MaxRequestRecords + 1)); !problem.Is(err, problem.TooLarge) || reserved < 50*record.MaxRequestRecords {
		t.Errorf("got %v after reserving %d bytes", err, reserved)
	}
	full := errors.New("no memory")
	p = Parser{Reserve: func(int64) error { return full }}
	if _, err := p.Lines(body(2 * keptElements)); !errors.Is(err, full) {
		t.Errorf("got %v, want the refusal", err)
	}
}

func batchOf100() []byte {
	one := `{"key":"user-7","value":{"id":123456,"total":19.90,"paid":true,"note":"` + strings.Repeat("lorem ipsum ", 12) + `"}}`
	return []byte(`{"records":[` + strings.Repeat(one+",", 99) + one + `]}`)
}

func TestParsingABatchAllocatesNothing(t *testing.T) {
	var p Parser
	body := batchOf100()
	if allocations := testing.AllocsPerRun(10, func() {
		if records, err := p.Document(body); err != nil || len(records) != 100 {
			t.Fatal(len(records), err)
		}
		p.Reset()
	}); allocations > 0 {
		t.Errorf("%v allocations a batch", allocations)
	}
}

func BenchmarkDocument(b *testing.B) {
	var p Parser
	body := batchOf100()
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		if _, err := p.Document(body); err != nil {
			b.Fatal(err)
		}
		p.Reset()
	}
}
