package ingest

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/brocklog/brock/internal/problem"
)

var usualDelimiters = []byte{',', ';', '\t', '|'}

// A table that is regular for quickSampleRows is not looked at further, so
// that rows from an open pipe are not held back.
const (
	quickSampleRows = 5
	fullSampleRows  = 50
	maxSampleBytes  = 1 << 20
)

// sampleRow is a copy of a row, for deciding the layout.
type sampleRow struct {
	line, lastLine int
	cells          []string
	filled         int // cells up to the last that is not empty
	prose          bool
}

func (r *rowReader) snapshot() sampleRow {
	row := sampleRow{line: r.line, lastLine: r.in.line, filled: r.filled(), prose: r.prose}
	for i := range r.width() {
		row.cells = append(row.cells, string(r.cell(i)))
	}
	return row
}

func (r sampleRow) fits(width int) bool { return r.filled <= width && width <= len(r.cells) }

// dataCell matches numbers and dates, but not a bare year, which often names a column.
var (
	dataCell = regexp.MustCompile(`^[-+]?\d[\d.,:/ TZ+-]*$`)
	yearCell = regexp.MustCompile(`^(19|20)\d\d$`)
)

// firstDatum returns a cell that reads as data and not as a column's name.
func (r sampleRow) firstDatum() (string, bool) {
	for _, cell := range r.cells {
		if dataCell.MatchString(cell) && !yearCell.MatchString(cell) {
			return cell, true
		}
	}
	return "", false
}

// layout is one way to read a table.
type layout struct {
	delimiter byte
	titles    int  // rows above the header
	width     int  // columns
	fitting   int  // sampled rows that have that width, the header among them
	regular   bool // every sampled row has
}

// layoutSearch finds a table's delimiter and header from its first rows.
type layoutSearch struct {
	in         *text
	opts       *Options
	delimiters []byte // the candidates, the default first
	fields     *fieldPicker
}

func (s *layoutSearch) run() (layout, error) {
	if len(s.delimiters) == 1 && !s.mayHaveTitles() {
		return layout{delimiter: s.delimiters[0]}, nil
	}
	s.in.pin()
	defer s.in.unpin()
	found := s.layouts(quickSampleRows)
	if len(found) == 0 || !found[0].regular || len(found) > 1 && found[1].regular {
		found = s.layouts(fullSampleRows)
	}
	switch {
	case len(found) == 0:
		return layout{delimiter: s.delimiters[0]}, nil
	case len(found) > 1 && compareLayouts(found[0], found[1]) == 0:
		return layout{}, problem.Invalid("line %d: the cells could be separated by %q or by %q; say which with %s",
			s.in.pinned.line+1, found[0].delimiter, found[1].delimiter, s.opts.name("delimiter"))
	}
	return found[0], nil
}

func (s *layoutSearch) mayHaveTitles() bool { return s.opts.SkipRows == nil && s.opts.Columns == "" }

// layouts returns the ways to read the first rows as several columns, best first.
func (s *layoutSearch) layouts(rows int) []layout {
	var found []layout
	for _, delimiter := range s.delimiters {
		sample, broken := s.sample(delimiter, rows)
		if len(sample) == 0 {
			continue
		}
		l := layout{delimiter: delimiter, width: sample[0].filled}
		switch {
		case s.opts.Columns != "":
			l.width = len(splitList(s.opts.Columns))
		case s.mayHaveTitles() && (s.opts.Format != TSV || delimiter == s.delimiters[0]):
			l.titles = s.countTitles(sample)
			l.width = sample[l.titles].filled
		}
		l.fitting = countFitting(sample[l.titles:], l.width)
		l.regular = !broken && l.fitting == len(sample)
		// One column with a separator after it counts; one with none is the fallback.
		if l.fitting > 0 && (l.width > 1 || l.regular && len(sample[0].cells) > 1) {
			found = append(found, l)
		}
	}
	slices.SortStableFunc(found, compareLayouts)
	return found
}

// compareLayouts puts first the layout that explains more rows with fewer
// assumptions. Cells seldom hold tabs, so a tab wins over other delimiters.
func compareLayouts(a, b layout) int {
	tabs := func(l layout) int { return bytes.Count([]byte{l.delimiter}, []byte("\t")) }
	return cmp.Or(b.fitting-a.fitting, a.titles-b.titles, tabs(b)-tabs(a), b.width-a.width)
}

// sample reads up to limit rows. broken says that it stopped at one that it could not split.
func (s *layoutSearch) sample(delimiter byte, limit int) (sample []sampleRow, broken bool) {
	s.in.rewind()
	rows := rowReader{in: s.in, delimiter: delimiter}
	for len(sample) < limit && s.in.pos-s.in.pinned.pos < maxSampleBytes {
		if err := rows.read(); err != nil {
			return sample, !errors.Is(err, io.EOF)
		}
		sample = append(sample, rows.snapshot())
	}
	return sample, false
}

func countFitting(rows []sampleRow, width int) (n int) {
	for _, row := range rows {
		if row.fits(width) {
			n++
		}
	}
	return n
}

// countTitles returns how many rows stand above the header. A header that is
// merely short of a name must not pass for a title, since the first row of data
// would then name the columns: each title has to look like one, and the header
// like a header.
func (s *layoutSearch) countTitles(sample []sampleRow) int {
	for n := 1; n < len(sample)-1; n++ {
		header, data := sample[n], sample[n+1:]
		if s.fields.namedIn(sample[n-1].cells) {
			break
		}
		if _, isData := header.firstDatum(); isData || 2*countFitting(data, header.filled) <= len(data) {
			continue
		}
		setApart := header.line > sample[n-1].lastLine+1
		if !slices.ContainsFunc(sample[:n], func(row sampleRow) bool { return !isTitle(row, header, setApart) }) {
			return n
		}
	}
	return 0
}

func isTitle(row, header sampleRow, setApart bool) bool {
	first := row.cells[0]
	if strings.HasPrefix(first, "# ") || strings.HasPrefix(first, "#") && row.filled != header.filled {
		return header.filled > 1 && !strings.HasPrefix(header.cells[0], "#")
	}
	sentence := row.prose && !header.prose
	if row.filled >= header.filled {
		return sentence && setApart && header.filled > 1
	}
	// A row with gaps names groups of columns, each over its first.
	hasGaps := slices.Contains(row.cells[1:row.filled], "") && !slices.Contains(header.cells[:header.filled], "")
	return row.filled == 1 || hasGaps || setApart || sentence || strings.HasSuffix(first, ":")
}

// sepLine reads Excel's "sep=;" line, which a spreadsheet may have quoted or padded with separators.
func sepLine(line []byte) (delimiter byte, ok bool) {
	line = bytes.TrimPrefix(line, []byte(`"`))
	if len(line) < 5 || !bytes.EqualFold(line[:4], []byte("sep=")) || !canDelimit(line[4]) {
		return 0, false
	}
	return line[4], len(bytes.Trim(line[5:], `" `+string(line[4]))) == 0
}
