package ingest

import (
	"mime"
	"path/filepath"
	"strings"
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
	Form   Format = "form"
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

// MediaType is what a Content-Type says of a body.
type MediaType struct {
	// Format is empty if the type names none.
	Format  Format
	Charset string
	// NoHeader is RFC 4180's header=absent.
	NoHeader bool
}

// ParseMediaType reads a Content-Type.
func ParseMediaType(contentType string) MediaType {
	name, params, _ := mime.ParseMediaType(contentType)
	m := MediaType{
		Format:   formatByMediaType[name],
		Charset:  params["charset"],
		NoHeader: strings.EqualFold(params["header"], "absent"),
	}
	if strings.HasSuffix(name, "+json") {
		m.Format = JSON
	}
	return m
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
