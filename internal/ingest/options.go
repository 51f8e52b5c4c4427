package ingest

import (
	"cmp"
	"mime"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/brocklog/brock/internal/problem"
)

// Format names a kind of input.
type Format string

// The formats. TSV is CSV that expects tabs.
const (
	JSON   Format = "json"
	NDJSON Format = "ndjson"
	CSV    Format = "csv"
	TSV    Format = "tsv"
	Lines  Format = "lines"
	Raw    Format = "raw"
)

func (f Format) isTable() bool { return f == CSV || f == TSV }

var formatByMediaType = map[string]Format{
	"application/json":          JSON,
	"text/json":                 JSON,
	"application/x-ndjson":      NDJSON,
	"application/ndjson":        NDJSON,
	"application/jsonl":         NDJSON,
	"application/x-jsonlines":   NDJSON,
	"text/csv":                  CSV,
	"application/csv":           CSV,
	"application/vnd.ms-excel":  CSV, // what browsers on Windows call a .csv file
	"text/tab-separated-values": TSV,
	"text/plain":                Lines,
	"application/octet-stream":  Raw,
}

// FormatOfMediaType returns the format and charset that a Content-Type names.
// The format is empty if it names none.
func FormatOfMediaType(contentType string) (format Format, charset string) {
	mediaType, params, _ := mime.ParseMediaType(contentType)
	if strings.HasSuffix(mediaType, "+json") {
		return JSON, params["charset"]
	}
	return formatByMediaType[mediaType], params["charset"]
}

var formatByExtension = map[string]Format{
	".json": JSON, ".geojson": JSON, ".ndjson": NDJSON, ".jsonl": NDJSON,
	".csv": CSV, ".tsv": TSV, ".tab": TSV, ".log": Lines, ".bin": Raw,
}

// FormatOfFileName returns the format that a file's extension names, or "".
// Spreadsheets save tables as .txt, so that extension names none.
func FormatOfFileName(name string) Format {
	return formatByExtension[strings.ToLower(filepath.Ext(name))]
}

// Options say how to read the input. They hold the user's text as typed;
// NewReader checks it.
type Options struct {
	// Format is guessed from the start of the input when empty.
	Format Format
	// KeepArray stores a top-level JSON array as one record.
	KeepArray bool

	// Key is the key of every record.
	Key *string
	// KeyField lists columns, members or JSON Pointers, separated by commas.
	KeyField string

	TimestampField string
	// TimestampUnit is s, ms, us or ns, for timestamps that are numbers.
	TimestampUnit string
	// Timezone is an IANA name or an offset, for times that carry none.
	Timezone string
	// DateOrder is dmy or mdy, for dates such as 03/04/2026.
	DateOrder string

	Charset   string
	Delimiter string
	// SkipRows drops that many lines. A table's header is then the next row, with no guessing.
	SkipRows *int
	// Columns names the columns of a table that has no header, separated by commas.
	Columns string

	// AsFlags makes messages spell options as command-line flags, not query parameters.
	AsFlags bool
}

// name spells an option for a message.
func (o *Options) name(option string) string {
	if o.AsFlags {
		return "--" + strings.ReplaceAll(option, "_", "-")
	}
	return option
}

// set spells an option with its value for a message.
func (o *Options) set(option, value string) string {
	return o.name(option) + "=" + value
}

// Check refuses options that are wrong whatever the input holds. NewReader does so too, but only once it has input.
func (o Options) Check() error {
	if o.Format == "" {
		o.Format = CSV // It takes every option.
	}
	_, delimiterErr := o.delimiter()
	_, charsetErr := canonicalCharset(&o)
	_, fieldErr := newFieldPicker(&o, nil)
	return cmp.Or(o.check(), delimiterErr, charsetErr, fieldErr)
}

// check refuses options that contradict each other or that the format would ignore.
func (o *Options) check() error {
	switch o.Format {
	case JSON, NDJSON, CSV, TSV, Lines, Raw:
	default:
		return problem.Invalid("%s is %.40q; use json, ndjson, csv, tsv, lines or raw", o.name("format"), o.Format)
	}
	switch {
	case o.Key != nil && o.KeyField != "":
		return problem.Invalid("give either %s or %s, not both", o.name("key"), o.name("key_field"))
	case o.Key != nil && !utf8.ValidString(*o.Key):
		return problem.Invalid("%s is not valid UTF-8", o.name("key"))
	case !utf8.ValidString(o.Columns):
		return problem.Invalid("%s is not valid UTF-8", o.name("columns"))
	case o.SkipRows != nil && *o.SkipRows < 0:
		return problem.Invalid("%s is %d; it counts lines, so it cannot be negative", o.name("skip_rows"), *o.SkipRows)
	}

	hasFields, isText, timed := o.Format != Lines && o.Format != Raw, o.Format != Raw, o.TimestampField != ""
	needsFields := "format " + string(o.Format) + " has no fields; pass " + o.set("format", "csv") + " or " + o.set("format", "json")
	needsTable := "it is for tables, and the format is " + string(o.Format) + "; pass " + o.set("format", "csv")
	needsText := "format raw stores the bytes as they are"
	needsTime := "it needs " + o.name("timestamp_field")
	for _, rule := range []struct {
		option         string
		given, applies bool
		why            string
	}{
		{"key_field", o.KeyField != "", hasFields, needsFields},
		{"timestamp_field", timed, hasFields, needsFields},
		{"timestamp_unit", o.TimestampUnit != "", timed, needsTime},
		{"timezone", o.Timezone != "", timed, needsTime},
		{"date_order", o.DateOrder != "", timed, needsTime},
		{"delimiter", o.Delimiter != "", o.Format.isTable(), needsTable},
		{"columns", o.Columns != "", o.Format.isTable(), needsTable},
		{"charset", o.Charset != "", isText, needsText},
		{"skip_rows", o.SkipRows != nil, isText, needsText},
	} {
		if rule.given && !rule.applies {
			return problem.Invalid("%s would have no effect: %s", o.name(rule.option), rule.why)
		}
	}
	return nil
}

// delimiterNames lets a URL or a shell name a separator without escaping it.
var delimiterNames = map[string]byte{
	"comma": ',', "semicolon": ';', "tab": '\t', `\t`: '\t', "pipe": '|', "space": ' ',
}

// delimiter returns the separator that the user chose, or 0.
func (o *Options) delimiter() (byte, error) {
	if o.Delimiter == "" {
		return 0, nil
	}
	if d, ok := delimiterNames[strings.ToLower(o.Delimiter)]; ok {
		return d, nil
	}
	if len(o.Delimiter) == 1 && canDelimit(o.Delimiter[0]) {
		return o.Delimiter[0], nil
	}
	return 0, problem.Invalid("%s is %.40q; use comma, semicolon, tab, pipe, space or one ASCII character other than a quote",
		o.name("delimiter"), o.Delimiter)
}

func canDelimit(c byte) bool {
	return c != 0 && c < utf8.RuneSelf && c != '"' && c != '\r' && c != '\n'
}

// splitList splits a comma-separated option and trims its parts.
func splitList(list string) []string {
	if list == "" {
		return nil
	}
	parts := strings.Split(list, ",")
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	return parts
}
