// Package ingest turns plain data (JSON, NDJSON, CSV, lines of text, forms, raw bytes)
// into records. The server's ingest route and `brock produce` share it, so a
// file gives the same records by either way.
//
// A Reader streams: its memory depends on the largest record, not on the input.
// It accepts what editors and spreadsheets write, never changes a cell's text,
// and where the input could mean two things it stops with a *problem.Error
// that names the line and the option that settles it. It knows nothing of
// topics, HTTP or files.
//
// A table is found in four steps:
//  1. A sample of the first lines is divided into blocks, each of rows of one shape (block_split.go).
//  2. The table is the block beside which every other is clearly preamble or footer (block_rank.go).
//     If there is none, the input is refused (layout_refusal.go).
//  3. The sample is read on trial, so that nothing is stored on a guess that it disproves (table_open.go).
//  4. The rows are given out, up to any footer (table.go, footer.go).
package ingest
