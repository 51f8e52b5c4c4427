package store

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
	pageBytes = int64(os.Getpagesize())
	zeros     [256 << 10]byte
)

// openLog is the value log or the write-ahead log that Badger is appending to. The store's writer owns it.
type openLog struct {
	name string
	// file is nil if it could not be opened.
	file *os.File
	size int64
	// written is where Badger will write next.
	written int64
	// There is no hole below filled.
	filled int64
}

// moveToNewest turns to the newest file with the extension. If that is a new one, Badger has already put writtenBytes in it.
func (f *openLog) moveToNewest(w *dirWatch, extension string, writtenBytes int64) {
	newest := f.name
	for _, name := range w.names {
		if strings.HasSuffix(name, extension) {
			newest = max(newest, name)
		}
	}
	if newest == f.name {
		return
	}
	f.close()
	*f = openLog{name: newest, written: logHeaderBytes + writtenBytes}
	file, err := os.OpenFile(filepath.Join(w.dir, newest), os.O_WRONLY, 0)
	if err != nil {
		return
	}
	f.file = file
	f.size, _ = file.Seek(0, io.SeekEnd)
}

func (f *openLog) close() {
	if f.file != nil {
		_ = f.file.Close() // Badger syncs the same pages through its mapping
		f.file = nil
	}
}

// prefill readies the file for Badger's next write, of that many bytes.
func (f *openLog) prefill(bytes int64) {
	firstUnwrittenPage := roundDownToPage(f.written + pageBytes - 1)
	earliest := max(f.filled, firstUnwrittenPage)
	f.written += bytes
	if f.file == nil || f.written <= earliest {
		return
	}
	end, step := f.written+aheadBytes, pageBytes
	if bytes >= bulkBytes {
		// Large writes make large folios, and a sync writes a dirty folio whole.
		// So these stop short of the page that the next write will share.
		end, step = f.written, int64(len(zeros))
	}
	// Zeros go only where both our own count and the file system say that nothing has been written.
	from, holeEnd := nextHole(f.file, earliest)
	end = roundDownToPage(min(end, holeEnd, f.size))
	for from < end {
		n, err := f.file.WriteAt(zeros[:min(step, end-from)], from)
		from += int64(n)
		f.filled = from
		if err != nil {
			return
		}
	}
}

func roundDownToPage(offset int64) int64 { return offset / pageBytes * pageBytes }

// logBytes returns what Badger will append to its value log and its write-ahead log for the transaction.
func (t *Txn) logBytes(seq uint64) (valueBytes, writeAheadBytes int64) {
	const (
		pointerBytes = 12
		// Badger ends each transaction with this key, whose value is the version in decimal.
		endKey = "!badger!txn"
	)
	for _, p := range t.pairs {
		size := p.end - p.start
		if size < inlineBytes {
			writeAheadBytes += logEntryBytes(len(p.key), size)
		} else {
			valueBytes += logEntryBytes(len(p.key), size)
			writeAheadBytes += logEntryBytes(len(p.key), pointerBytes)
		}
	}
	writeAheadBytes += logEntryBytes(len(endKey), len(strconv.FormatUint(seq, 10)))
	return valueBytes, writeAheadBytes
}

// logEntryBytes counts two flag bytes, two lengths, an expiry, the key with its version, the value and a checksum.
func logEntryBytes(key, value int) int64 {
	varint := func(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }
	return int64(2 + varint(key+8) + varint(value) + 1 + key + 8 + value + 4)
}
