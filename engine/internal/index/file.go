package index

import (
	"bufio"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/brocklog/brock/engine/internal/checksum"
	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/fault"
)

// FileName is the index's name in its segment's directory.
const FileName = "index"

// Tables are a segment's tables.
type Tables struct {
	Keys     Keys
	Receipts Receipts
	Postings Postings
}

// NewTables returns empty tables, to be written.
func NewTables() *Tables {
	return &Tables{Keys: Keys{newTable(keyRowBytes)}, Receipts: Receipts{newTable(ReceiptRowBytes)}}
}

// Len counts the rows of keys and receipts. Postings are far cheaper, and have a limit of their own.
func (t *Tables) Len() int { return t.Keys.Len() + t.Receipts.Len() }

// Body is the part of the file that is mapped.
type Body struct {
	// Rows has each log's rows in turn, in the order of the summaries.
	Rows Rows
	Tables
}

// File is a sealed segment's index. Write or ReadSummaries comes first, and must not overlap any other call.
//
//  1. The body is checked whole before any of it is used.
//  2. Once it is known to be damaged, or the file is closed, Load fails for good.
type File struct {
	path string
	layout

	// mu is held to map or unmap the body. Readers of a mapped one take no lock.
	mu      sync.Mutex
	mapping []byte
	failure error
	body    atomic.Pointer[Body]
}

// NewFile touches nothing on disk.
func NewFile(path string) *File { return &File{path: path} }

// HasKeys reports whether the table of keys has any row.
func (f *File) HasKeys() bool { return f.sectionBytes[sectionKeys] > 0 }

// Postings counts the rows of that table.
func (f *File) Postings() int { return f.sectionBytes[sectionPostings] / postingRowBytes }

// Write durably stores an index. rows has each summary's rows in turn.
func (f *File) Write(summaries []Summary, rows Rows, tables *Tables) error {
	keys := tables.Keys.sealed()
	receipts := tables.Receipts.sealed()
	postings := tables.Postings.sealed()
	sections := [sectionCount][]byte{
		sectionRows:          rows,
		sectionKeyFilter:     keys.filter,
		sectionKeys:          keys.rows,
		sectionReceiptFilter: receipts.filter,
		sectionReceipts:      receipts.rows,
		sectionPostingFilter: postings.filter,
		sectionPostings:      postings.rows,
	}
	for i, section := range sections {
		f.sectionBytes[i] = len(section)
	}
	f.bodyChecksum = checksum.Of(sections[:]...)
	header := encodeHeader(&f.layout, summaries)
	f.bodyAt = int64(len(header))
	return disk.Replace(f.path, append([][]byte{header}, sections[:]...)...)
}

// ReadSummaries reads the header, and leaves the body for Load.
func (f *File) ReadSummaries() ([]Summary, error) {
	file, err := os.Open(f.path)
	if err != nil {
		return nil, fault.Classify(err)
	}
	defer file.Close()
	header, err := readHeader(bufio.NewReader(file))
	if err != nil {
		return nil, err
	}
	var summaries []Summary
	f.layout, summaries, err = parseHeader(header)
	return summaries, err
}

// Load returns the body. The first call checks and maps it.
func (f *File) Load() (*Body, error) {
	if body := f.body.Load(); body != nil {
		return body, nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure != nil {
		return nil, f.failure
	}
	if body := f.body.Load(); body != nil {
		return body, nil
	}
	mapping, err := f.checkAndMap()
	if fault.Damage(err) {
		f.failure = err
	}
	if err != nil {
		return nil, err
	}
	body := f.split(mapping[f.bodyAt:])
	f.mapping = mapping
	f.body.Store(body)
	return body, nil
}

func (f *File) checkAndMap() ([]byte, error) {
	file, err := os.Open(f.path)
	if err != nil {
		return nil, fault.Classify(err)
	}
	defer file.Close()
	// It is checked by reading, since a fault in a mapping would end the process.
	size := f.bodyBytes()
	sum := checksum.New()
	if _, err := io.CopyN(sum, io.NewSectionReader(file, f.bodyAt, size), size); err != nil {
		return nil, fault.Classify(err)
	}
	if sum.Sum32() != f.bodyChecksum {
		return nil, fault.Corrupt("wrong checksum")
	}
	mapping, err := unix.Mmap(int(file.Fd()), 0, int(f.bodyAt+size), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, fault.Unavailable(err)
	}
	return mapping, nil
}

func (f *File) split(body []byte) *Body {
	var sections [sectionCount][]byte
	for i, n := range f.sectionBytes {
		sections[i] = body[:n:n]
		body = body[n:]
	}
	keys := table{rowBytes: keyRowBytes, filter: sections[sectionKeyFilter], rows: sections[sectionKeys]}
	receipts := table{rowBytes: ReceiptRowBytes, filter: sections[sectionReceiptFilter], rows: sections[sectionReceipts]}
	postings := Postings{filter: sections[sectionPostingFilter], rows: sections[sectionPostings]}
	return &Body{Rows: sections[sectionRows], Tables: Tables{Keys: Keys{keys}, Receipts: Receipts{receipts}, Postings: postings}}
}

// SetDamaged keeps later readers from a body that was sound when it was mapped. Earlier ones may still hold it, so it stays mapped.
func (f *File) SetDamaged(damage error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failure = damage
	f.body.Store(nil)
}

// Close unmaps the body. Nobody may still hold any part of it.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failure = fault.ErrDropped
	f.body.Store(nil)
	mapping := f.mapping
	f.mapping = nil
	if mapping == nil {
		return nil
	}
	return unix.Munmap(mapping)
}
