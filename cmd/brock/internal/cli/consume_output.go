package cli

import (
	"encoding/base64"
	"io"
	"os"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	brock "github.com/brocklog/brock/clients/go"
)

type outputOptions struct {
	format, columns string
	values, bom     bool
}

func (o *outputOptions) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&o.values, "values", false, "write the values alone; as CSV, each member is a column")
	flags.StringVar(&o.format, "format", "ndjson", "the output's `format`: ndjson, csv, lines (values, strings without quotes) or raw (values' bytes, nothing between)")
	flags.StringVar(&o.columns, "columns", "", "the `members` to write as CSV (default: those of the first records)")
	flags.BoolVar(&o.bom, "bom", false, "start CSV with the byte-order mark by which Excel knows UTF-8")
	completeFlag(cmd, "format", choices("ndjson", "csv", "lines", "raw"))
}

// output writes pages of records. Nothing stays buffered between them.
type output struct {
	to       io.Writer
	status   *status
	terminal bool
	// file is set if the output is a regular file, and unsynced if it has been written since sync.
	file     *os.File
	unsynced bool

	// begin, if set, sees each page before its records are encoded.
	begin func(dst []byte, page []brock.Record) []byte
	// encode appends a record, with its line end.
	encode        func(dst []byte, r *brock.Record) ([]byte, error)
	valuesOnly    bool
	toldTombstone bool
	buf, scratch  []byte
}

func (o *outputOptions) open(r *run) (*output, error) {
	out := &output{to: r.out, status: r.status, terminal: isTerminal(r.out), valuesOnly: o.values || o.columns != ""}
	if file, ok := r.out.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			out.file = file
		}
	}
	switch o.format {
	case "ndjson":
		out.encode = out.recordLine
		if o.values {
			out.encode = out.valueLine
		}
	case "lines":
		out.encode, out.valuesOnly = out.textLine, true
	case "raw":
		out.encode, out.valuesOnly = out.rawValue, true
	case "csv":
		table := &csvTable{terminal: out.terminal, values: out.valuesOnly, bom: o.bom}
		if o.columns != "" {
			table.columns, table.chosen = each(strings.Split(o.columns, ","), strings.TrimSpace), true
		}
		out.begin, out.encode = table.begin, table.row
	default:
		return nil, usageError("--format is %q; use ndjson, csv, lines or raw", o.format)
	}
	if o.format != "csv" && (o.columns != "" || o.bom) {
		return nil, usageError("--columns and --bom are for --format csv")
	}
	if o.format != "ndjson" && r.json {
		return nil, usageError("give either --json or --format %s, not both", o.format)
	}
	return out, nil
}

// write writes a page. If a record cannot be encoded, those before it are still written.
func (o *output) write(page []brock.Record) error {
	o.buf = o.buf[:0]
	if o.begin != nil {
		o.buf = o.begin(o.buf, page)
	}
	var encodeErr error
	for i := 0; i < len(page) && encodeErr == nil; i++ {
		if r := &page[i]; !r.Tombstone || !o.valuesOnly {
			o.buf, encodeErr = o.encode(o.buf, r)
		} else if !o.toldTombstone {
			o.toldTombstone = true
			o.status.say("warning: tombstones have no value, so they are left out; whole records show them")
		}
	}
	if len(o.buf) > 0 {
		o.unsynced = true
		if err := writeOutput(o.to, o.buf); err != nil {
			return err
		}
	}
	return encodeErr
}

// sync makes a file's records as durable as the commit that is to follow.
func (o *output) sync() error {
	if o.file == nil || !o.unsynced {
		return nil
	}
	o.unsynced = false
	return o.file.Sync()
}

func (o *output) line(dst, text []byte) ([]byte, error) {
	if o.terminal {
		return append(appendPrintable(dst, text), '\n'), nil
	}
	return append(append(dst, text...), '\n'), nil
}

func (o *output) recordLine(dst []byte, r *brock.Record) ([]byte, error) {
	o.scratch = r.AppendJSON(o.scratch[:0])
	return o.line(dst, o.scratch)
}

// valueLine writes bytes as a base64 string, so that every line is JSON.
func (o *output) valueLine(dst []byte, r *brock.Record) ([]byte, error) {
	if r.Value == nil {
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), r.Bytes), "\"\n"...), nil
	}
	return o.line(dst, r.Value)
}

func (o *output) textLine(dst []byte, r *brock.Record) ([]byte, error) {
	if r.Value == nil {
		return o.line(dst, r.Bytes)
	}
	return o.line(dst, plainText(r.Value))
}

func (o *output) rawValue(dst []byte, r *brock.Record) ([]byte, error) {
	value := []byte(r.Value)
	if value == nil {
		value = r.Bytes
	}
	if o.terminal {
		return o.line(dst, value)
	}
	return append(dst, value...), nil
}

// plainText returns a JSON string's text, and any other JSON as it is.
func plainText(value []byte) []byte {
	if len(value) == 0 || value[0] != '"' {
		return value
	}
	text, _ := jsontext.AppendUnquote(nil, value) // Half of a surrogate pair becomes U+FFFD.
	return text
}
