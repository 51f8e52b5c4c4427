package ingest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
	"unicode/utf16"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/timeparse"
)

// result is what an input gave. Each record reads "[key] @time value".
type result struct {
	records  []string
	lines    []int
	warnings string
	format   Format
	err      error
}

func (r result) String() string { return fmt.Sprint(r.records, r.lines, r.warnings, r.format, r.err) }

func readFrom(src io.Reader, o Options) (got result) {
	r, err := NewReader(src, o)
	for err == nil {
		var in record.Input
		if in, err = r.Next(); err == nil {
			text := string(in.Value)
			if in.TimestampMs != record.NoTimestamp {
				text = "@" + timeparse.FormatTime(in.TimestampMs) + " " + text
			}
			if in.Key != nil {
				text = "[" + string(in.Key) + "] " + text
			}
			got.records, got.lines = append(got.records, text), append(got.lines, r.Line())
		}
		got.warnings, got.format = strings.Join(r.Warnings(), "\n"), r.Format()
	}
	if !errors.Is(err, io.EOF) {
		got.err = err
	}
	return got
}

// read also checks that the result does not depend on how the input is cut into reads.
func read(t *testing.T, input string, o Options) result {
	t.Helper()
	whole := readFrom(strings.NewReader(input), o)
	if trickled := readFrom(iotest.OneByteReader(strings.NewReader(input)), o); whole.String() != trickled.String() {
		t.Fatalf("read at once: %v\nread bytewise: %v", whole, trickled)
	}
	return whole
}

type goodCase struct {
	name, input string
	opts        Options
	want        []string
	warning     string
}

func checkGood(t *testing.T, cases []goodCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			got := read(t, c.input, c.opts)
			if got.err != nil || !slices.Equal(got.records, c.want) {
				t.Errorf("got  %s, error %v\nwant %s", got.records, got.err, c.want)
			}
			if !strings.Contains(got.warnings, c.warning) || c.warning == "" && got.warnings != "" {
				t.Errorf("warnings %q, want %q", got.warnings, c.warning)
			}
		})
	}
}

type badCase struct {
	name, input string
	opts        Options
	want        []string // parts of the message
}

func checkBad(t *testing.T, cases []badCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			got := read(t, c.input, c.opts)
			if !problem.Is(got.err, problem.InvalidRequest) {
				t.Fatalf("got %s, error %v; want invalid_request", got.records, got.err)
			}
			for _, part := range c.want {
				if !strings.Contains(got.err.Error(), part) {
					t.Errorf("%q lacks %q", got.err, part)
				}
			}
		})
	}
}

func list(items ...string) []string { return items }

func utf16Of(text string, order binary.AppendByteOrder) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

func TestLinesAndRaw(t *testing.T) {
	lines := Options{Format: Lines}
	checkGood(t, []goodCase{
		{"line ends", "a\r\nb\rc\n\n  \nd", lines, list(`"a"`, `"b"`, `"c"`, `"d"`), ""},
		{"as typed", "  \"x\"\t\x1b \n", lines, list(`"  \"x\"\t\u001b "`), ""},
		{"joined files", "\ufeffa\n\ufeffb\n\x1a", lines, list(`"a"`, `"b"`), ""},
		{"one key", "a\n", Options{Format: Lines, Key: new("")}, list(`[] "a"`), ""},
		{"skip", "\xff\nb\n", Options{Format: Lines, SkipRows: new(1)}, list(`"b"`), ""},
		{"utf-16", utf16Of("\ufeff😀\ufffd\n", binary.BigEndian), lines, list("\"😀\ufffd\""), ""},
		{"shift_jis", "\x93\xfa\x96\x7b\n", Options{Format: Lines, Charset: "Shift_JIS"}, list(`"日本"`), ""},
		{"the mark wins", "\ufeffé\n", Options{Format: Lines, Charset: "latin1"}, list(`"é"`), ""},
		{"raw", "\xef\xbb\xbf\xff\r\n", Options{Format: Raw}, list("\xef\xbb\xbf\xff\r\n"), ""},
		{"empty raw", "", Options{Format: Raw}, nil, ""},
	})
	checkBad(t, []badCase{
		{"latin-1", "a\ncaf\xe9\n", lines, list("line 2", "UTF-8", "charset=windows-1252")},
		{"broken surrogate", "\xff\xfea\x00\n\x00\x00\xd8b\x00", lines, list("line 2", "utf-16le")},
		{"odd utf-16", "\xff\xfea\x00b", lines, list("line 1", "utf-16le")},
		{"not shift_jis", "a\n\x93\n", Options{Format: Lines, Charset: "shift_jis"}, list("line 2", "shift_jis")},
		{"workbook", "PK\x03\x04....", Options{Format: CSV}, list("Excel", "CSV")},
		{"gzip", "\x1f\x8b\x08", lines, list("gzip")},
		{"pdf", "%PDF-1.7\n", lines, list("PDF")},
	})
}

func TestOptionsThatWouldBeIgnored(t *testing.T) {
	checkBad(t, []badCase{
		{"format", "", Options{Format: "xml"}, list(`"xml"`, "ndjson")},
		{"two keys", "", Options{Format: CSV, Key: new("k"), KeyField: "id"}, list("not both")},
		{"field of a line", "", Options{Format: Lines, KeyField: "id", AsFlags: true}, list("--key-field", "--format=csv")},
		{"delimiter of JSON", "", Options{Format: JSON, Delimiter: ";"}, list("delimiter", "no effect")},
		{"unit alone", "", Options{Format: JSON, TimestampUnit: "s"}, list("timestamp_field")},
		{"delimiter", "", Options{Format: CSV, Delimiter: "::"}, list("semicolon")},
		{"charset", "", Options{Format: CSV, Charset: "klingon"}, list("klingon")},
		{"timezone", "", Options{Format: CSV, TimestampField: "t", Timezone: "Mars"}, list("Mars")},
		{"negative skip", "", Options{Format: CSV, SkipRows: new(-1)}, list("skip_rows")},
		{"empty key part", "", Options{Format: CSV, KeyField: "a,"}, list("key_field")},
	})
}

func TestGuessFormat(t *testing.T) {
	for input, want := range map[string]Format{
		`{"a":1}`: JSON, "\n [\n 1\n]": JSON, "[1, 2]\n": JSON, `[{"a":1},` + "\n{}]": JSON,
		"id,name\n1,x\n": CSV, "id\tname\n1\tx": CSV, "sep=;\na;b": CSV, "id,name,\n1,x,\n": CSV,
		"[INFO] up\n": Lines, "[2026-03-04] up\n": Lines, "hello, world\nbye, world\n": Lines,
		"alice,10\nbob,20\n": Lines, "one\ntwo\n": Lines, "42\n": Lines, "": Lines,
	} {
		if got := read(t, input, Options{}); got.format != want || got.err != nil {
			t.Errorf("%q: read as %s, error %v; want %s", input, got.format, got.err, want)
		}
	}
	if got := read(t, "id\n1\n", Options{KeyField: "id"}); got.format != CSV {
		t.Errorf("with a key field: read as %s, error %v", got.format, got.err)
	}
}

func TestGuessLooksPastTheFirstLine(t *testing.T) {
	for _, c := range []struct{ input, first, warning string }{
		{"Orders\n\nid,name\n1,x\n2,y\n", `{"id":"1","name":"x"}`, "skipped as a title"},
		{"id, name\n1, x\n2, y\n", `{"id":"1","name":"x"}`, ""},
		{"1,x\n2,y\n3,z\n", `"1,x"`, "format=csv or format=lines"},
		{"hello, world\nbye, world\nhi, you\n", `"hello, world"`, "looks like a table"},
		{"up\nslow, retrying\ndown\nup\n", `"up"`, ""},
	} {
		got := readFrom(strings.NewReader(c.input), Options{})
		if got.err != nil || got.records[0] != c.first || !strings.Contains(got.warnings, c.warning) || c.warning == "" && got.warnings != "" {
			t.Errorf("%q: got %v, want %s first and the warning %q", c.input, got, c.first, c.warning)
		}
	}
}

// A failed read must not pass for the end of the input, nor its last bytes for a whole record.
func TestFailedRead(t *testing.T) {
	broken := errors.New("the disk is gone")
	for format, input := range map[Format]string{Lines: "a\nb", CSV: "n,m\n1,2\n3,4", NDJSON: "1\n2", JSON: "1 2"} {
		got := readFrom(io.MultiReader(strings.NewReader(input), iotest.ErrReader(broken)), Options{Format: format})
		if len(got.records) != 1 || !errors.Is(got.err, broken) {
			t.Errorf("%s: got %s, error %v", format, got.records, got.err)
		}
	}
}

func TestKeepsUpWithAnOpenPipe(t *testing.T) {
	for input, count := range map[string]int{
		"a\n": 1, "a\r": 1, "{}\n{}": 2, "a,b\n1,2\n3,4\n5,6\n7,8\n": 4, "who,did\r\na,b\r\nc,d\r\ne,f\r\ng,h\r\n": 4,
	} {
		synctest.Test(t, func(t *testing.T) {
			pipe, writer := io.Pipe()
			defer writer.Close()
			r, err := NewReader(io.MultiReader(strings.NewReader(input), pipe), Options{Live: true})
			for i := 0; i < count && err == nil; i++ {
				_, err = r.Next()
			}
			if err != nil {
				t.Errorf("%q: %v", input, err)
			}
		})
	}
}

func TestAPauseInAPreambleMisleadsNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pipe, writer := io.Pipe()
		go func() {
			defer writer.Close()
			for _, line := range list("Export;Made: 1 May", "", "Holder;Kim", "Branch;North", "Kind;Savings", "Year;This", "Day;What;Sum", "2.5.2026;Tea;3,10") {
				fmt.Fprintln(writer, line)
				time.Sleep(time.Minute)
			}
		}()
		got := readFrom(pipe, Options{Format: CSV, Live: true})
		if !slices.Equal(got.records, list(`{"Day":"2.5.2026","What":"Tea","Sum":"3,10"}`)) {
			t.Errorf("got %v", got)
		}
	})
}

// endless repeats its text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (n int, _ error) {
	for n < len(p) {
		copied := copy(p[n:], e.text[e.at:])
		n, e.at = n+copied, (e.at+copied)%len(e.text)
	}
	return n, nil
}

func TestAnEndlessRecordIsRefused(t *testing.T) {
	for _, c := range []struct {
		format              Format
		start, filler, want string
	}{
		{Lines, "", "xxxxxxxx", "16 MiB"},
		{Raw, "", "xxxxxxxx", "16 MiB"},
		{JSON, `["`, "xxxxxxxx", "16 MiB"},
		{CSV, "a,b\n1,\"", strings.Repeat("x", 200) + "\n", "line 2: the quote"},
		{CSV, "a,b\n" + strings.Repeat(",", maxColumns), "\n", "cells"},
	} {
		got := readFrom(io.MultiReader(strings.NewReader(c.start), &endless{text: c.filler}), Options{Format: c.format, Delimiter: map[Format]string{CSV: ","}[c.format]})
		if got.err == nil || !strings.Contains(got.err.Error(), c.want) {
			t.Errorf("%s: error %v, want %q", c.format, got.err, c.want)
		}
	}
}

const orderRow = "1042,customer-77,2026-03-04T10:00:00Z,\"Berlin, Mitte\",19.90,EUR,shipped,left with the neighbour\n"

func sampleReader(tb testing.TB, o Options) *Reader {
	header := strings.NewReader("id,customer,at,city,total,currency,status,note\n")
	r, err := NewReader(io.MultiReader(header, &endless{text: orderRow}), o)
	if err != nil {
		tb.Fatal(err)
	}
	return r
}

func TestMemoryIsConstant(t *testing.T) {
	r := sampleReader(t, Options{Format: CSV, KeyField: "customer"})
	allocations := testing.AllocsPerRun(1, func() {
		for range 20_000 {
			if in, err := r.Next(); err != nil || !bytes.Equal(in.Key, []byte("customer-77")) {
				t.Fatalf("key %q, error %v", in.Key, err)
			}
		}
	})
	if allocations > 10 {
		t.Errorf("%v allocations for 20,000 rows", allocations)
	}
}

func BenchmarkCSV(b *testing.B) {
	r := sampleReader(b, Options{Format: CSV, KeyField: "customer", TimestampField: "at"})
	b.SetBytes(int64(len(orderRow)))
	for b.Loop() {
		if _, err := r.Next(); err != nil {
			b.Fatal(err)
		}
	}
}
