package engine

import (
	"io"
	"math/bits"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Badger writes its logs through mappings of sparse files. Filling a hole that way
// costs a fault and an allocation for each page, and a write of the inode at each
// sync. Writing zeros into the hole first nearly halves the time of a commit. A hole
// reads as zeros, so that changes nothing but speed, whether or not it succeeds.

const (
	// A write of bulkBytes or more has just its own pages made, which Badger fills before they are synced.
	bulkBytes = 16 << 10
	// Smaller ones have aheadBytes made for them at a time, so that their syncs allocate nothing.
	aheadBytes = 128 << 10
)

var (
	pageSize = int64(os.Getpagesize())
	zeros    [256 << 10]byte
)

// openLog is the value log or the write-ahead log that Badger is appending to.
type openLog struct {
	name string
	file *os.File
	// written is where Badger will write next. There is no hole below filled.
	written, filled, size int64
}

// follow moves to the newest of names that has the extension, in which Badger has already put that many bytes.
func (f *openLog) follow(dir string, names []string, extension string, bytes int64) {
	newest := f.name
	for _, name := range names {
		if strings.HasSuffix(name, extension) {
			newest = max(newest, name)
		}
	}
	if newest == f.name {
		return
	}
	f.close()
	*f = openLog{name: newest, written: logHeaderBytes + bytes}
	if file, err := os.OpenFile(filepath.Join(dir, newest), os.O_WRONLY, 0); err == nil {
		f.file = file
		f.size, _ = file.Seek(0, io.SeekEnd)
	}
}

func (f *openLog) close() {
	if f.file != nil {
		_ = f.file.Close() // Badger syncs the same pages through its mapping
		f.file = nil
	}
}

// prefill readies the file for Badger's next write. It touches only what both
// our own count and the file system say has not been written.
func (f *openLog) prefill(bytes int64) {
	unwritten := (f.written + pageSize - 1) / pageSize * pageSize
	if f.written += bytes; f.file == nil || f.written <= max(f.filled, unwritten) {
		return
	}
	end, step := f.written+aheadBytes, pageSize
	if bytes >= bulkBytes {
		// Large writes make large folios, and a sync writes a dirty folio whole.
		// So these stop short of the page that the next write will share.
		end, step = f.written, int64(len(zeros))
	}
	from, to := nextHole(f.file, max(f.filled, unwritten))
	for end = min(end, to, f.size) / pageSize * pageSize; from < end; from = f.filled {
		n, err := f.file.WriteAt(zeros[:min(step, end-from)], from)
		if f.filled = from + int64(n); err != nil {
			return
		}
	}
}

// logBytes returns what Badger will append to its value log and its write-ahead log for the txn.
func (t *txn) logBytes(seq uint64) (values, ahead int64) {
	const pointerBytes, endKey = 12, "!badger!txn"
	for _, p := range t.pairs {
		size := p.end - p.start
		if size >= inlineBytes {
			values, size = values+logEntryBytes(len(p.key), size), pointerBytes
		}
		ahead += logEntryBytes(len(p.key), size)
	}
	return values, ahead + logEntryBytes(len(endKey), len(strconv.FormatUint(seq, 10)))
}

// logEntryBytes counts two flag bytes, two lengths, an expiry, the key with its version, the value and a checksum.
func logEntryBytes(key, value int) int64 {
	varint := func(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }
	return int64(2 + varint(key+8) + varint(value) + 1 + key + 8 + value + 4)
}
