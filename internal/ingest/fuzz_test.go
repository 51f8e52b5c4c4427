package ingest

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/brocklog/brock/internal/problem"
)

// Any input gives valid, compact JSON or an error for the user, however it is cut into reads.
func FuzzAnyInput(f *testing.F) {
	for _, seed := range list("a,b\r\n1,\"x\"\"\n\"\n", "T\n\nsep=;\na;b\n1;2", "T;;\nId:;7\n\nDay;Who;Sum\n1.2.2026;x;3,10\n\nTotal;3\n---\n", "\xff\xfea\x00,\x00", `[{"a":{"b":"\ud800"}},1]`, "{\"a\":1}\n{\"A\":\"4 Mar 2026\"}") {
		for choice := range uint8(15) {
			f.Add(seed, choice)
		}
	}
	f.Fuzz(func(t *testing.T, input string, choice uint8) {
		o := Options{Format: []Format{"", JSON, NDJSON, CSV, TSV}[choice%5]}
		switch choice / 5 % 3 {
		case 1:
			o.KeyField = "a,/a/b"
		case 2:
			o.TimestampField = "a"
		}
		if o.Format == "" {
			// A guess uses what has arrived, so it alone may depend on the reads.
			o.Format = readFrom(strings.NewReader(input), o).format
		}
		got := read(t, input, o)
		if got.err != nil && !problem.Is(got.err, problem.InvalidRequest) {
			t.Fatalf("error %#v", got.err)
		}
		for _, text := range got.records {
			var compact bytes.Buffer
			if !utf8.ValidString(text) || choice/5%3 == 0 && (json.Compact(&compact, []byte(text)) != nil || compact.String() != text) {
				t.Fatalf("record %q", text)
			}
		}
	})
}

// What encoding/csv writes reads back cell for cell.
func FuzzTableRoundTrip(f *testing.F) {
	f.Add("007", "a \"b\",\n;c", uint8(0))
	f.Add("\t\"x", "19,90", uint8(2))
	f.Fuzz(func(t *testing.T, a, b string, choice uint8) {
		if !utf8.ValidString(a+" "+b) || strings.Contains(a+b, "\r") || a != strings.TrimSpace(a) || b != strings.TrimSpace(b) {
			t.Skip()
		}
		var file strings.Builder
		w := csv.NewWriter(&file)
		w.Comma = rune(usualDelimiters[choice%4])
		if err := w.WriteAll([][]string{{"n", "a", "b"}, {"1", a, b}}); err != nil {
			t.Fatal(err)
		}
		got := read(t, file.String(), Options{Format: CSV, Delimiter: string(w.Comma)})
		var row struct{ A, B string }
		if got.err != nil || len(got.records) != 1 || json.Unmarshal([]byte(got.records[0]), &row) != nil || row.A != a || row.B != b {
			t.Fatalf("%q gave %v", file.String(), got)
		}
	})
}

// An array splits as encoding/json splits it, and is refused where that refuses it.
func FuzzJSONArray(f *testing.F) {
	f.Add(` 1, {"a": [true, "]\\"]}, -0.5e3 `)
	f.Add(`1,`)
	f.Fuzz(func(t *testing.T, inside string) {
		input := "[" + inside + "]"
		if !utf8.ValidString(input) || len(input) > 500 || strings.Contains(input, "\ufeff") || strings.HasPrefix(inside, "\x00") {
			t.Skip()
		}
		var elements []json.RawMessage
		valid := json.Unmarshal([]byte(input), &elements) == nil
		var want []string
		for _, element := range elements {
			var compact bytes.Buffer
			_ = json.Compact(&compact, element)
			want = append(want, compact.String())
		}
		valid = valid && !slices.Contains(want, "null")
		if got := read(t, input, Options{Format: JSON}); valid != (got.err == nil) || valid && !slices.Equal(got.records, want) {
			t.Fatalf("got %v, want %q (valid: %v)", got, want, valid)
		}
	})
}

func FuzzTime(f *testing.F) {
	for _, seed := range list("Wed, 04 Mar 2026 2:05:00.5 PM GMT+1", "1.7e9", "4.3.2026 24:00 CET") {
		f.Add(seed)
	}
	p, err := newTimeParser(&Options{TimestampUnit: "s", Timezone: "Europe/Berlin"})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if at, _, err := p.parse(text); err == nil && (at.Year() < -1 || at.Year() > 10000) {
			t.Fatalf("%q gave %v", text, at)
		}
	})
}
