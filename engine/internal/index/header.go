package index

import (
	"encoding/binary"
	"io"
	"math"

	"github.com/brocklog/brock/engine/internal/checksum"
	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/internal/wire"
)

// The sections of the file's body, in order.
const (
	sectionRows = iota
	sectionKeyFilter
	sectionKeys
	sectionReceiptFilter
	sectionReceipts
	sectionPostingFilter
	sectionPostings
	sectionCount
)

// firstOptional is the first section that format 1 lacks. The sizes of those follow the summaries, unless they are empty.
const firstOptional = sectionPostingFilter

// unitBytes is what each section's size is a multiple of.
var unitBytes = [sectionCount]int{RowBytes, filterBlockBytes, keyRowBytes, filterBlockBytes, ReceiptRowBytes, filterBlockBytes, postingRowBytes}

const (
	// frameBytes counts the checksum and the length that come before the header.
	frameBytes     = 8
	maxHeaderBytes = 64 << 20
	// minSummaryBytes is a byte for each field.
	minSummaryBytes = 18
)

// layout says where the body lies in the file. The header holds it, and then the summaries.
type layout struct {
	bodyAt       int64
	sectionBytes [sectionCount]int
	bodyChecksum uint32
}

func (l *layout) bodyBytes() (total int64) {
	for _, n := range l.sectionBytes {
		total += int64(n)
	}
	return total
}

// encodeHeader returns all that comes before the body.
func encodeHeader(l *layout, summaries []Summary) []byte {
	w := wire.Writer{B: make([]byte, frameBytes)}
	for _, n := range l.sectionBytes[:firstOptional] {
		w.Len(n)
	}
	w.Uint(uint64(l.bodyChecksum))
	w.Len(len(summaries))
	for i := range summaries {
		summaries[i].write(&w)
	}
	if l.sectionBytes[sectionPostings] > 0 {
		for _, n := range l.sectionBytes[firstOptional:] {
			w.Len(n)
		}
	}
	header := w.B[frameBytes:]
	binary.LittleEndian.PutUint32(w.B, checksum.Of(header))
	binary.LittleEndian.PutUint32(w.B[4:], uint32(len(header)))
	return w.B
}

// readHeader returns the header without its frame, checked.
func readHeader(in io.Reader) ([]byte, error) {
	var frame [frameBytes]byte
	if _, err := io.ReadFull(in, frame[:]); err != nil {
		return nil, fault.Classify(err)
	}
	size := min(int64(binary.LittleEndian.Uint32(frame[4:])), maxHeaderBytes)
	header, err := io.ReadAll(io.LimitReader(in, size))
	if err != nil {
		return nil, fault.Classify(err)
	}
	if len(header) == 0 || checksum.Of(header) != binary.LittleEndian.Uint32(frame[:]) {
		return nil, fault.Corrupt("wrong checksum in its index")
	}
	return header, nil
}

var errImpossibleSizes = fault.Corrupt("impossible sizes in its index")

// parseHeader refuses summaries and sections that do not fit each other, so that no later read can leave the body.
func parseHeader(header []byte) (layout, []Summary, error) {
	l := layout{bodyAt: int64(frameBytes + len(header))}
	r := wire.Reader{B: header}
	readSizes(&r, l.sectionBytes[:firstOptional])
	l.bodyChecksum = uint32(r.Uint())

	rowsLeft := l.sectionBytes[sectionRows] / RowBytes
	count := r.Len()
	summaries := make([]Summary, 0, min(count, len(r.B)/minSummaryBytes))
	for i := 0; i < count && r.Err() == nil; i++ {
		s := readSummary(&r)
		inOrder := i == 0 || s.Log > summaries[i-1].Log
		if s.Entries < 0 || s.Entries > rowsLeft || !inOrder {
			return layout{}, nil, errImpossibleSizes
		}
		rowsLeft -= s.Entries
		summaries = append(summaries, s)
	}
	if len(r.B) > 0 {
		readSizes(&r, l.sectionBytes[firstOptional:])
	}
	if r.Close() != nil || !l.possible() || rowsLeft != 0 {
		return layout{}, nil, errImpossibleSizes
	}
	return l, summaries, nil
}

func readSizes(r *wire.Reader, sizes []int) {
	for i := range sizes {
		sizes[i] = int(min(r.Uint(), math.MaxInt32))
	}
}

// possible reports whether each section is made of whole units, and each table has its filter.
func (l *layout) possible() bool {
	for section, unit := range unitBytes {
		if l.sectionBytes[section]%unit != 0 {
			return false
		}
	}
	has := func(section int) bool { return l.sectionBytes[section] > 0 }
	return has(sectionKeyFilter) == has(sectionKeys) &&
		has(sectionReceiptFilter) == has(sectionReceipts) &&
		has(sectionPostingFilter) == has(sectionPostings)
}
