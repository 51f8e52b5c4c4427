package ingest

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestJSON(t *testing.T) {
	json, ndjson := Options{Format: JSON}, Options{Format: NDJSON}
	keyed := func(field string) Options { return Options{Format: JSON, KeyField: field} }
	deepest := strings.Repeat("[", 512) + strings.Repeat("]", 512)
	checkGood(t, []goodCase{
		{"as written", `{ "b": 19.90, "a": "\u00e9\/ ", "a": 12345678901234567890 }`, json, list(`{"b":19.90,"a":"\u00e9\/ ","a":12345678901234567890}`), ""},
		{"array", "\ufeff[ 1,\"],\\\"\" ,\r\n{\"a\":[]},[2],true]\n", json, list(`1`, `"],\""`, `{"a":[]}`, `[2]`, `true`), ""},
		{"empty array", "[ ]", json, nil, ""},
		{"whole arrays", "[1, 2][3]", Options{Format: JSON, KeepArray: true}, list(`[1,2]`, `[3]`), ""},
		{"documents", "{}{\n}\n1 \"x\"[2]", json, list(`{}`, `{}`, `1`, `"x"`, `[2]`), ""},
		{"ndjson", "{\"a\": 1}\r\n\n[1, 2]\r\"x\"", ndjson, list(`{"a":1}`, `[1,2]`, `"x"`), ""},
		{"deepest", deepest, ndjson, list(deepest), ""},
		{"keys", `[{"id":"\u00e9"},{"x":{"id":1},"id":1.50},{"ID":true},{"i\u0064":"z"}]`, keyed("id"),
			list(`[é] {"id":"\u00e9"}`, `[1.50] {"x":{"id":1},"id":1.50}`, `[true] {"ID":true}`, `[z] {"i\u0064":"z"}`), ""},
		{"pointers", `{"a/b":[0,{"c":"x:"}],"d":7}`, keyed("/a~1b/1/c, d"), list(`[x\::7] {"a/b":[0,{"c":"x:"}],"d":7}`), ""},
		{"no key", `{"a":{"b":null}} {"a":{"b":""}} {"a":null}`, keyed("/a/b"), list(`{"a":{"b":null}}`, `{"a":{"b":""}}`, `{"a":null}`), "line 1 and 2 more"},
		{"no time", `{"t":null}`, Options{Format: JSON, TimestampField: "t"}, list(`{"t":null}`), "the server's time"},
	})
	checkBad(t, []badCase{
		{"inside a value", "[\r\n{\"a\":1},\r\n{\"a\":\r\n x}]", json, list("line 4", "not valid JSON")},
		{"cut short", `[{"a":1},`, json, list("cut short")},
		{"cut short in a value", `{"a":[1`, json, list("cut short")},
		{"last comma", "[1,\n]", json, list("line 2", "comma")},
		{"no comma", "[1\n2]", json, list("line 2", "comma")},
		{"leading zero", "007", json, list("line 1")},
		{"second array", "[1]\n[2]", json, list("line 2", "split=false")},
		{"null", "[1,\nnull]", json, list("line 2", "null")},
		{"not UTF-8", "{\n\"a\":\"\xe9\"}", json, list("line 2", "charset")},
		{"indented NDJSON", "{\n}", ndjson, list("line 1", "format=json")},
		{"two on a line", "1\n{} {}", ndjson, list("line 2")},
		{"too deep", " [" + deepest + "]", ndjson, list("512")},
		{"no member", "{\"id\":1}\n{\"name\":2}", keyed("id"), list("line 2", `key_field "id"`, `"name"`)},
		{"missing beside empty", `{"a":""}`, keyed("a,b"), list(`key_field "b"`)},
		{"dotted path", `{"a":{"b":1}}`, keyed("a.b"), list("/a/b")},
		{"object key", `{"id":{}}`, keyed("id"), list("JSON Pointer")},
		{"repeated key", `{"id":1,"id":2}`, keyed("id"), list("more than one")},
		{"scalar", `5`, keyed("id"), list("not an object")},
	})
}

func TestJSONLines(t *testing.T) {
	got := read(t, "[\r\n  {\r\n  },\r\n  1,\r2,\n\n3]", Options{Format: JSON})
	if want := []int{2, 4, 5, 7}; !slices.Equal(got.lines, want) {
		t.Errorf("lines %v, want %v", got.lines, want)
	}
}

func TestErrNotJSON(t *testing.T) {
	for input, want := range map[string]bool{"a=1&b=2": true, "[INFO] up": true, "[1] up": true, "null": false} {
		if err := read(t, input, Options{Format: JSON}).err; err == nil || errors.Is(err, ErrNotJSON) != want {
			t.Errorf("%q: error %v", input, err)
		}
	}
}

func TestAnotherFormatIsAdvisedOnlyIfItMayHelp(t *testing.T) {
	for input, want := range map[string]bool{"{\n}": true, "{} {}": true, `{"a":NaN}`: false, "// note": false} {
		if err := read(t, input, Options{Format: NDJSON}).err; err == nil || strings.Contains(err.Error(), "format=json") != want {
			t.Errorf("%q: error %v", input, err)
		}
	}
}
