package ingest

import (
	"bytes"
	"errors"
	"io"

	"github.com/brocklog/brock/internal/problem"
)

// rowReader splits a table into rows of cells. encoding/csv will not do: it
// knows no CR line ends, and does not say which cells were quoted.
type rowReader struct {
	in        *text
	delimiter byte

	// The current row. Its cells lie back to back in data, so they outlive a refill of in.
	line  int
	data  []byte
	ends  []int
	prose bool // a space follows every delimiter, as in a sentence
}

// maxColumns keeps a line of nothing but separators from costing many times its size.
const maxColumns = 1 << 16

func (r *rowReader) width() int { return len(r.ends) }

func (r *rowReader) cell(i int) []byte {
	if i == 0 {
		return r.data[:r.ends[0]]
	}
	return r.data[r.ends[i-1]:r.ends[i]]
}

// filled is the row's width without the empty cells at its end.
func (r *rowReader) filled() int {
	n := len(r.ends)
	for n > 0 && len(r.cell(n-1)) == 0 {
		n--
	}
	return n
}

func (r *rowReader) hasEmptyCell(width int) bool {
	for i := range width {
		if len(r.cell(i)) == 0 {
			return true
		}
	}
	return false
}

// read moves to the next row that has something in it, or returns io.EOF.
func (r *rowReader) read() error {
	for {
		line, err := r.in.filledLine()
		if err != nil {
			return err
		}
		r.line = r.in.line
		if err := r.split(line); err != nil || len(r.data) > 0 {
			return err
		}
	}
}

func (r *rowReader) split(rest []byte) error {
	r.data, r.ends = r.data[:0], r.ends[:0]
	r.prose = true
	for {
		end := bytes.IndexByte(rest, r.delimiter)
		if end < 0 {
			end = len(rest)
		}
		cell := bytes.TrimSpace(rest[:end])
		if len(cell) > 0 && cell[0] == '"' {
			after, err := r.quotedCell(rest[bytes.IndexByte(rest, '"')+1:], cell)
			if err != nil {
				return err
			}
			if after != nil {
				rest, end = after, 0
			}
		} else {
			r.data = append(r.data, cell...)
		}
		r.ends = append(r.ends, len(r.data))
		if end == len(rest) {
			return nil
		}
		if len(r.ends) == maxColumns {
			return problem.Invalid("line %d has over %d cells; check the line ends and %s",
				r.line, maxColumns, r.in.opts.name("delimiter"))
		}
		rest = rest[end+1:]
		r.prose = r.prose && len(rest) > 0 && rest[0] == ' '
	}
}

// quotedCell appends the cell whose opening quote was just before rest, and
// returns what follows it, from the delimiter on. Line breaks inside become LF.
//
// Many programs write tab-separated files with no quoting at all. There a cell
// such as `"Hi" she said` is taken as typed, and the result is nil.
func (r *rowReader) quotedCell(rest, asTyped []byte) ([]byte, error) {
	start, opened := len(r.data), r.in.line
	for {
		quote := bytes.IndexByte(rest, '"')
		if quote < 0 {
			r.data = append(append(r.data, rest...), '\n')
			var err error
			rest, err = r.in.validLine()
			if errors.Is(err, io.EOF) || len(r.data) > maxItemBytes {
				return nil, problem.Invalid(`line %d: the quote that opens cell %d is never closed; close it, and write a quote inside a quoted cell as ""`,
					opened, len(r.ends)+1)
			} else if err != nil {
				return nil, err
			}
			continue
		}
		r.data, rest = append(r.data, rest[:quote]...), rest[quote+1:]
		if len(rest) > 0 && rest[0] == '"' {
			r.data, rest = append(r.data, '"'), rest[1:]
			continue
		}
		end := bytes.IndexByte(rest, r.delimiter)
		if end < 0 {
			end = len(rest)
		}
		switch {
		case len(bytes.TrimSpace(rest[:end])) == 0:
			return rest[end:], nil
		case r.delimiter == '\t' && opened == r.in.line:
			r.data = append(r.data[:start], asTyped...)
			return nil, nil
		}
		return nil, problem.Invalid(`line %d: cell %d has %.20q after its closing quote; quote the whole cell, and write a quote inside it as ""`,
			opened, len(r.ends)+1, rest[:end])
	}
}
