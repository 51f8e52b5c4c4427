package ingest

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"time"
)

const (
	// A sample has room for a long preamble, and for enough rows to tell the table from it.
	maxSampleLines = 200
	maxSampleBytes = 1 << 20
	// pipePatience is how long a pipe gets to fill the sample, before fewer lines may do.
	pipePatience = 500 * time.Millisecond
)

// errSampleEnds takes the place of io.EOF for a sample that is only the start of the input.
var errSampleEnds = errors.New("the sample ends")

// sample is the input's first lines, from which the layout is learned. It points
// into the text's buffer, so it is valid until the text is read again.
type sample struct {
	opts  *Options
	start place
	data  []byte
	end   error // io.EOF if data is all the input, and else errSampleEnds
	// lines leaves out those that hold only spaces, separators and quotes.
	lines []sampleLine
	rows  map[rowKey]*sampleRow
}

type sampleLine struct {
	start       place
	blanksAbove int
	afterGap    bool
}

type rowKey struct {
	index     int
	delimiter byte
}

// takeSample consumes nothing. When a pipe pauses, it asks enough whether the lines so far will do.
func takeSample(in *text, enough func(*sample) bool) *sample {
	in.pin()
	defer in.unpin()
	deadline := time.Now().Add(pipePatience)
	for lines := 0; lines < maxSampleLines && (lines < 2 || in.pos-in.pinned.pos < maxSampleBytes); lines++ {
		paused := in.opts.Live && !in.lineArrivesBy(deadline)
		if paused {
			if s := newSample(in, errSampleEnds); enough(s) {
				return s
			}
		}
		// Any other error shows again when the rows are read.
		if _, err := in.rawLine(); errors.Is(err, io.EOF) {
			return newSample(in, io.EOF)
		} else if err != nil {
			break
		}
		if paused {
			deadline = time.Now().Add(pipePatience)
		}
	}
	return newSample(in, errSampleEnds)
}

// newSample makes a sample of what has been read since the pin.
func newSample(in *text, end error) *sample {
	s := &sample{opts: in.opts, start: *in.pinned, data: in.buf[:in.pos], end: end, rows: map[rowKey]*sampleRow{}}
	lines := s.textAt(s.start)
	blanks, spacing := 0, maxSampleLines
	for {
		start := lines.place
		line, err := lines.rawLine()
		if err != nil {
			break
		}
		if len(bytes.Trim(line, " \t,;|\"\x1a\ufeff")) == 0 {
			blanks++
			continue
		}
		if len(s.lines) > 0 {
			spacing = min(spacing, blanks)
		}
		s.lines = append(s.lines, sampleLine{start: start, blanksAbove: blanks})
		blanks = 0
	}
	// Where a blank line follows every line, it sets nothing apart.
	for i := range s.lines {
		s.lines[i].afterGap = s.lines[i].blanksAbove > spacing
	}
	return s
}

// textAt reads the sample from a place on. It takes bytes that are not text, which must not hide the layout.
func (s *sample) textAt(start place) *text {
	lenient := *s.opts
	lenient.InvalidText = "replace"
	return &text{opts: &lenient, buf: s.data, place: start, pinned: &start, err: s.end}
}

// lineNumber counts from 1, in the whole input.
func (s *sample) lineNumber(index int) int { return s.lines[index].start.line + 1 }

// row returns the row that starts on one of the sample's lines, if its cells have that delimiter.
func (s *sample) row(index int, delimiter byte) *sampleRow {
	key := rowKey{index, delimiter}
	if row, known := s.rows[key]; known {
		return row
	}
	reader := rowReader{in: s.textAt(s.lines[index].start), delimiter: delimiter}
	row := &sampleRow{line: s.lineNumber(index), delimiter: delimiter, next: index + 1}
	row.err = reader.read()
	if row.err == nil && reader.line == row.line {
		row = reader.snapshot()
		row.next = index + 1
		for row.next < len(s.lines) && s.lineNumber(row.next) <= reader.in.line {
			row.next++
		}
	}
	row.afterGap = s.lines[index].afterGap
	s.rows[key] = row
	return row
}

// present returns those of the delimiters that occur in the sample.
func (s *sample) present(delimiters []byte) []byte {
	return slices.DeleteFunc(slices.Clone(delimiters), func(d byte) bool { return bytes.IndexByte(s.data[s.start.pos:], d) < 0 })
}
