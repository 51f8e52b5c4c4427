// Package index is a segment's index: for each log a summary and a row for each entry, and for
// the whole segment tables of record keys, receipts and postings. It is laid out alike in memory,
// while the segment is written, and in the file that sealing leaves. docs/storage-format.md has the layout.
//
// Only File is safe for concurrent use. What is read from a File is valid until it is closed.
package index
