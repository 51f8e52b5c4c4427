package ingest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"strings"
	"testing"
)

func TestFallbackAndOptionalKeys(t *testing.T) {
	keyed := func(format Format, field, fallback string) Options {
		return Options{Format: format, KeyField: field, KeyFallback: fallback}
	}
	optional := func(format Format) Options { return Options{Format: format, KeyField: "id", KeyOptional: true} }
	checkGood(t, []goodCase{
		{"null or missing", `{"a":{"n":1},"b":2} {"a":null,"b":3} {"b":4}`, keyed(JSON, "/a/n", "b"),
			list(`[1] {"a":{"n":1},"b":2}`, `[3] {"a":null,"b":3}`, `[4] {"b":4}`), ""},
		{"in turn", `{"c":1} {"b":2,"c":3}`, keyed(JSON, "a", "b,c"), list(`[1] {"c":1}`, `[2] {"b":2,"c":3}`), ""},
		{"composite", `{"a":1,"c":2,"d":3}`, keyed(JSON, "a,b", "c,d"), list(`[2:3] {"a":1,"c":2,"d":3}`), ""},
		{"an empty cell", "a,b\n,2\n", keyed(CSV, "a", "b"), list(`[2] {"a":"","b":"2"}`), ""},
		{"none filled", `{"a":null}`, keyed(JSON, "a", "b"), list(`{"a":null}`), "no key"},
		{"no fallback", `{"a":null}`, keyed(JSON, "a", ""), list(`{"a":null}`), "pass key_fallback"},
		{"optional", `{"id":1} {} 5`, optional(JSON), list(`[1] {"id":1}`, `{}`, `5`), `line 1 and 1 more: key_field "id" is missing`},
		{"an optional column", "a\nx\n", optional(CSV), list(`{"a":"x"}`), "missing"},
		{"raw JSON", `{ "id": 7 }`, keyed(Raw, "id", ""), list(`[7] { "id": 7 }`), ""},
		{"a raw form", "x=%FF&id=a+b", keyed(Raw, "id", ""), list(`[a b] x=%FF&id=a+b`), ""},
		{"raw and optional", "<a/>", optional(Raw), list("<a/>"), "missing"},
	})
	checkBad(t, []badCase{
		{"none there", `{}`, keyed(JSON, "a", "b"), list(`key_field "a"`, "key_optional=true")},
		{"unequal parts", `{}`, keyed(JSON, "a,b", "c"), list("2 parts")},
		{"fallback alone", `{}`, keyed(JSON, "", "c"), list("needs key_field")},
		{"optional, but an object", `{"id":{}}`, optional(JSON), list("JSON Pointer")},
		{"raw XML", `<a id="1"/>`, keyed(Raw, "id", ""), list("JSON or a form")},
	})
}

func TestForms(t *testing.T) {
	form := Options{Format: Form}
	checkGood(t, []goodCase{
		{"in order", "z=a+b%26;&&a=%22%C3%A9%0A&flag\r\n", form, list(`{"z":"a b&;","a":"\"é\n","flag":""}`), ""},
		{"repeated", "a=1&a_2=2&a=3&a=4", form, list(`{"a":"1","a_2":"2","a_3":"3","a_4":"4"}`), "repeats a name"},
		{"charset", "a=%80", Options{Format: Form, Charset: "windows-1252"}, list(`{"a":"€"}`), ""},
		{"blank", "\n", form, nil, ""},
	})
	checkBad(t, []badCase{
		{"escape", "a=100%", form, list("%25")},
		{"JSON", `{"a":"b=c"}`, form, list("format=json")},
		{"two lines", "a=1\na=2", form, list("one line")},
		{"not text", "a=%FF", form, list("charset")},
		{"too many", strings.Repeat("a=&", maxColumns), form, list("fields")},
	})
}

func TestInvalidText(t *testing.T) {
	replacing := func(format Format, charset string) Options {
		return Options{Format: format, Charset: charset, InvalidText: "replace"}
	}
	checkGood(t, []goodCase{
		{"lines", "né\nRen\xe9\n", replacing(Lines, ""), list(`"né"`, "\"Ren\ufffd\""), "line 2: 1 byte"},
		{"a table counts once", "a,b\n1,\xff\xfe\n2,\xff\n", replacing(CSV, ""), list("{\"a\":\"1\",\"b\":\"\ufffd\ufffd\"}", "{\"a\":\"2\",\"b\":\"\ufffd\"}"), "from line 2 on: 3 bytes"},
		{"JSON", "[1,\n\"\xe9\", 2]", replacing(JSON, ""), list("1", "\"\ufffd\"", "2"), "line 2: 1 byte"},
		{"in a charset", "a\x93\n", replacing(Lines, "shift_jis"), list("\"a\ufffd\""), "1 byte"},
		{"a needless charset", "né\n", Options{Format: Lines, Charset: "latin1"}, list(`"nÃ©"`), "leave out charset"},
	})
	err := read(t, "né\nRen\xe9\n", Options{Format: Lines}).err
	if err == nil || !strings.Contains(err.Error(), "invalid_text=replace") || strings.Contains(err.Error(), "charset") {
		t.Errorf("after UTF-8, the error is %v", err)
	}
}

func TestArchivesAreNamed(t *testing.T) {
	var archive, packed bytes.Buffer
	files := tar.NewWriter(&archive)
	if err := files.WriteHeader(&tar.Header{Name: "a.csv"}); err != nil {
		t.Fatal(err)
	}
	files.Close()
	packer := gzip.NewWriter(&packed)
	if _, err := packer.Write(archive.Bytes()); err != nil {
		t.Fatal(err)
	}
	packer.Close()
	checkBad(t, []badCase{
		{"tar", archive.String(), Options{}, list("tar archive")},
		{"tar as a table", archive.String(), Options{Format: CSV, InvalidText: "replace"}, list("tar archive")},
		{"tar in gzip", packed.String(), Options{Format: CSV}, list("gzip", "tar archive")},
	})
}
