package engine

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

const (
	indexName       = "index"
	maxSummaryBytes = 64 << 20
)

// indexFile is a sealed segment's index: a summary, read at start-up, and a
// body of five sections, mapped and checked when it is first needed.
type indexFile struct {
	bodyAt   int64
	sections [5]int
	checksum uint32

	mu      sync.Mutex
	mapping []byte
	damage  error
	body    atomic.Pointer[indexBody]
}

type indexBody struct {
	rows rows
	tables
}

func (s *segment) sortedExtents() []*extent {
	return slices.SortedFunc(maps.Values(s.extents), func(a, b *extent) int { return cmp.Compare(a.log, b.log) })
}

func (s *segment) writeIndex() error {
	extents := s.sortedExtents()
	all := make([]byte, 0, s.entries*rowBytes)
	for _, x := range extents {
		all = append(all, x.rows...)
	}
	keys, receipts := s.tables.keys.sealed(), s.tables.receipts.sealed()
	body := [][]byte{all, keys.filter, keys.rows, receipts.filter, receipts.rows}

	f := &s.index
	w := wire.Writer{B: make([]byte, 8)}
	f.checksum = 0
	for i, section := range body {
		f.sections[i], f.checksum = len(section), crc32.Update(f.checksum, castagnoli, section)
		w.Len(len(section))
	}
	w.Uint(uint64(f.checksum))
	w.Len(len(extents))
	for _, x := range extents {
		for _, v := range [...]int64{int64(x.log), int64(x.entries), int64(x.firstIndex), int64(x.lastIndex), int64(x.lastTerm),
			int64(x.base), int64(x.end), x.sizeBytes, x.storedBytes, x.maxTimestampMs, x.lastAppendedAtMs,
			x.oldestTombstoneMs, int64(x.holes), int64(x.keys), int64(x.receipts), x.receiptsExpireMs,
			int64(x.firstOrphan), x.orphanBytes} {
			w.Int(v)
		}
	}
	binary.LittleEndian.PutUint32(w.B, crc32.Checksum(w.B[8:], castagnoli))
	binary.LittleEndian.PutUint32(w.B[4:], uint32(len(w.B)-8))
	f.bodyAt = int64(len(w.B))
	return replaceFile(filepath.Join(s.dir, indexName), append([][]byte{w.B}, body...)...)
}

func (s *segment) readSummary() error {
	file, err := os.Open(filepath.Join(s.dir, indexName))
	if err != nil {
		return classify(err)
	}
	defer file.Close()
	in := bufio.NewReader(file)
	var head [8]byte
	if _, err := io.ReadFull(in, head[:]); err != nil {
		return classify(err)
	}
	summary, err := io.ReadAll(io.LimitReader(in, min(int64(binary.LittleEndian.Uint32(head[4:])), maxSummaryBytes)))
	if err != nil {
		return classify(err)
	}
	if len(summary) == 0 || crc32.Checksum(summary, castagnoli) != binary.LittleEndian.Uint32(head[:]) {
		return corrupt("wrong checksum in its index")
	}
	s.index.bodyAt = int64(len(head) + len(summary))
	if !s.parseSummary(summary) {
		s.extents, s.entries = map[LogID]*extent{}, 0
		return corrupt("impossible sizes in its index")
	}
	return nil
}

// parseSummary reports whether the extents and the sections fit each other.
func (s *segment) parseSummary(summary []byte) bool {
	f, r := &s.index, wire.Reader{B: summary}
	for i, width := range [...]int{rowBytes, filterBlockBytes, keyRowBytes, filterBlockBytes, receiptRowBytes} {
		if f.sections[i] = int(min(r.Uint(), math.MaxInt32)); f.sections[i]%width != 0 {
			return false
		}
	}
	f.checksum = uint32(r.Uint())
	for range r.Len() {
		x := s.extentOf(LogID(r.Int()))
		x.entries, x.firstIndex, x.lastIndex, x.lastTerm = int(r.Int()), Index(r.Int()), Index(r.Int()), uint64(r.Int())
		x.base, x.end, x.sizeBytes, x.storedBytes = record.Offset(r.Int()), record.Offset(r.Int()), r.Int(), r.Int()
		x.maxTimestampMs, x.lastAppendedAtMs, x.oldestTombstoneMs = r.Int(), r.Int(), r.Int()
		x.holes, x.keys, x.receipts, x.receiptsExpireMs = int(r.Int()), int(r.Int()), int(r.Int()), r.Int()
		x.firstOrphan, x.orphanBytes = Index(r.Int()), r.Int()
		if x.entries < 0 || x.entries > f.sections[0]/rowBytes-s.entries {
			return false
		}
		x.firstRow = s.entries
		s.entries += x.entries
	}
	filtered := (f.sections[1] > 0) == (f.sections[2] > 0) && (f.sections[3] > 0) == (f.sections[4] > 0)
	return r.Close() == nil && filtered && s.entries*rowBytes == f.sections[0]
}

func (s *segment) loadIndex() (*indexBody, error) {
	f := &s.index
	if body := f.body.Load(); body != nil {
		return body, nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.body.Load() == nil && f.damage == nil {
		if err := f.load(filepath.Join(s.dir, indexName)); errors.Is(err, ErrCorrupt) {
			f.damage = fmt.Errorf("index of segment %d: %w", s.ID, err)
		} else if err != nil {
			return nil, err
		}
	}
	return f.body.Load(), f.damage
}

func (f *indexFile) load(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return classify(err)
	}
	defer file.Close()
	size := f.bodyAt
	for _, n := range f.sections {
		size += int64(n)
	}
	// Checked by reading, since a fault in a mapping would end the process.
	sum := crc32.New(castagnoli)
	if _, err := io.CopyN(sum, io.NewSectionReader(file, f.bodyAt, size-f.bodyAt), size-f.bodyAt); err != nil {
		return classify(err)
	}
	if sum.Sum32() != f.checksum {
		return corrupt("wrong checksum")
	}
	if f.mapping, err = unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_SHARED); err != nil {
		return unavailable(err)
	}
	var parts [5][]byte
	rest := f.mapping[f.bodyAt:]
	for i, n := range f.sections {
		parts[i], rest = rest[:n:n], rest[n:]
	}
	f.body.Store(&indexBody{parts[0], tables{
		keys:     table{width: keyRowBytes, filter: parts[1], rows: parts[2]},
		receipts: table{width: receiptRowBytes, filter: parts[3], rows: parts[4]},
	}})
	return nil
}

// condemn keeps later readers from a body that was sound when it was mapped. Earlier ones may still hold it.
func (f *indexFile) condemn(damage error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.damage = damage
	f.body.Store(nil)
}

func (f *indexFile) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.damage = ErrDropped
	f.body.Store(nil)
	mapping := f.mapping
	f.mapping = nil
	if mapping == nil {
		return nil
	}
	return unix.Munmap(mapping)
}
