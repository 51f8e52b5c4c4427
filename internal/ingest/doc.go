// Package ingest turns plain data (JSON, NDJSON, CSV, lines of text, raw bytes)
// into records. The server's ingest route and `brock produce` share it, so a
// file gives the same records by either way.
//
// A Reader streams: its memory depends on the largest record, not on the input.
// It accepts what editors and spreadsheets write, never changes a cell's text,
// and where the input could mean two things it stops with a *problem.Error
// that names the line and the option that settles it. It knows nothing of
// topics, HTTP or files.
package ingest
