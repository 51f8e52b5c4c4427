package ingest

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/brocklog/brock/internal/problem"
)

// Options say how to read the input. They hold the user's text as typed;
// NewReader checks it.
type Options struct {
	// Format is guessed from the start of the input when empty.
	Format Format
	// FormatImplied says that Format comes from a media type or a file's name, which are often wrong.
	FormatImplied bool
	// KeepArray stores a top-level JSON array as one record.
	KeepArray bool

	// Key is the key of every record.
	Key *string
	// KeyField lists columns, members or JSON Pointers, separated by commas.
	KeyField string
	// KeyFallback lists the fields to use where KeyField's are missing or empty. It holds
	// one or more alternatives, each of as many fields as KeyField has.
	KeyFallback string
	// KeyOptional makes a record that lacks its key's fields keyless, not an error.
	KeyOptional bool
	// IdempotencyField names the field that [Reader.DeliveryID] returns.
	IdempotencyField string

	TimestampField string
	// TimestampUnit is s, ms, us or ns, for timestamps that are numbers.
	TimestampUnit string
	// Timezone is an IANA name or an offset, for times that carry none.
	Timezone string
	// DateOrder is dmy, mdy or ymd, for dates such as 03/04/2026.
	DateOrder string

	Charset string
	// InvalidText is refuse (the default) or replace, for bytes that are not text in the charset.
	InvalidText string
	Delimiter   string
	// SkipRows drops that many lines. A table's header is then the next row, with no guessing.
	SkipRows *int
	// Columns names the columns of a table that has no header, separated by commas.
	Columns string

	// Live says that the input is a pipe, which may stay open with nothing more to give.
	// The Reader then waits only briefly for the lines from which it learns the layout.
	Live bool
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

// setBoth spells two options for a message, as they can be pasted.
func (o *Options) setBoth(first, second string) string {
	if o.AsFlags {
		return first + " " + second
	}
	return first + "&" + second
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

// check refuses options that are malformed or contradict each other.
func (o *Options) check() error {
	switch o.Format {
	case JSON, NDJSON, CSV, TSV, Lines, Form, Raw:
	default:
		return problem.Invalid("%s is %.40q; use json, ndjson, csv, tsv, lines, form or raw", o.name("format"), o.Format)
	}
	switch {
	case o.Key != nil && o.KeyField != "":
		return problem.Invalid("give either %s or %s, not both", o.name("key"), o.name("key_field"))
	case o.Key != nil && !utf8.ValidString(*o.Key):
		return problem.Invalid("%s is not valid UTF-8", o.name("key"))
	case !utf8.ValidString(o.Columns):
		return problem.Invalid("%s is not valid UTF-8", o.name("columns"))
	case o.InvalidText != "" && o.InvalidText != "refuse" && o.InvalidText != "replace":
		return problem.Invalid("%s is %.40q; use refuse or replace", o.name("invalid_text"), o.InvalidText)
	case o.SkipRows != nil && *o.SkipRows < 0:
		return problem.Invalid("%s is %d; it counts lines, so it cannot be negative", o.name("skip_rows"), *o.SkipRows)
	}
	return o.checkEffects()
}

// checkEffects refuses an option that would be ignored.
func (o *Options) checkEffects() error {
	hasFields := o.Format != Lines
	isText := o.Format != Raw
	keyed := o.KeyField != ""
	timed := o.TimestampField != ""
	needsKey := "it needs " + o.name("key_field")
	needsFields := "format " + string(o.Format) + " has no fields; pass " + o.set("format", "csv") + " or " + o.set("format", "json")
	needsTable := "it is for tables, and the format is " + string(o.Format) + "; pass " + o.set("format", "csv")
	needsText := "format raw stores the bytes as they are"
	needsTime := "it needs " + o.name("timestamp_field")
	for _, rule := range []struct {
		option         string
		given, applies bool
		why            string
	}{
		{"key_field", keyed, hasFields, needsFields},
		{"key_fallback", o.KeyFallback != "", keyed, needsKey},
		{"key_optional", o.KeyOptional, keyed, needsKey},
		{"idempotency_field", o.IdempotencyField != "", hasFields, needsFields},
		{"timestamp_field", timed, hasFields, needsFields},
		{"timestamp_unit", o.TimestampUnit != "", timed, needsTime},
		{"timezone", o.Timezone != "", timed, needsTime},
		{"date_order", o.DateOrder != "", timed, needsTime},
		{"delimiter", o.Delimiter != "", o.Format.isTable(), needsTable},
		{"columns", o.Columns != "", o.Format.isTable(), needsTable},
		{"charset", o.Charset != "", isText, needsText},
		{"invalid_text", o.InvalidText == "replace", isText, needsText},
		{"skip_rows", o.SkipRows != nil, isText, needsText},
		{"skip_rows", o.SkipRows != nil, o.Format != Form, "a form is one line"},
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
