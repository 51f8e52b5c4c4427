package ingest

import (
	"fmt"
	"io"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/recordjson"
)

// tableSource gives each row of a table as a JSON object of strings.
type tableSource struct {
	rows     rowReader
	opts     *Options
	warnings *warnings

	headerLine int // 0 if the columns option named the columns
	columns    []column
	shape      tableShape
	// noFooterBefore is the line up to which a search for the footer has already failed.
	noFooterBefore int
	value          []byte
}

type column struct {
	name    string
	member  []byte // `"name":`
	unnamed bool
}

func (s *tableSource) names() []string {
	names := make([]string, len(s.columns))
	for i, c := range s.columns {
		names[i] = c.name
	}
	return names
}

func (s *tableSource) headerPlace() string {
	if s.headerLine == 0 {
		return s.opts.name("columns")
	}
	return fmt.Sprintf("the header on line %d", s.headerLine)
}

func (s *tableSource) next() ([]byte, int, error) {
	for {
		lineAbove := s.rows.in.line
		if err := s.rows.read(); err != nil {
			return nil, 0, err
		}
		if s.fits() && s.repeatsHeader() {
			s.warnings.add(s.rows.line, "skipped, since it repeats the header")
			continue
		}
		blanks := s.rows.line - lineAbove - 1
		afterGap := blanks > s.shape.spacing
		if afterGap || s.shape.mayBeRemark(&s.rows) {
			if err := s.examineRow(afterGap); err != nil {
				return nil, 0, err
			}
		}
		if s.shape.rows == 0 || blanks < s.shape.spacing {
			s.shape.spacing = blanks
		}
		s.shape.rows++
		return s.encode(), s.rows.line, nil
	}
}

func (s *tableSource) fits() bool {
	return s.rows.width() == len(s.columns) || (s.rows.width() > len(s.columns) && s.rows.filled() <= len(s.columns))
}

// examineRow returns io.EOF at a footer, and refuses a row that is out of shape. A row that could be data is stored.
func (s *tableSource) examineRow(afterGap bool) error {
	row := s.rows.snapshot()
	row.afterGap = afterGap
	if s.shape.isRemark(row) {
		skipped, err := s.skipFooter(row)
		if skipped {
			return io.EOF
		}
		if err != nil {
			return err
		}
	}
	if !s.fits() {
		return s.ragged(row)
	}
	if doubt := s.shape.doubtAbout(row); doubt != "" {
		s.warnings.add(row.line, "stored, though it looks like "+doubt)
	} else {
		s.shape.learn(row)
	}
	return nil
}

// repeatsHeader finds the header of a second file that was joined to the first.
func (s *tableSource) repeatsHeader() bool {
	for i := range s.columns {
		if c := &s.columns[i]; string(s.rows.cell(i)) != c.name && !c.unnamed {
			return false
		}
	}
	return len(s.columns) > 1
}

func (s *tableSource) encode() []byte {
	value := append(s.value[:0], '{')
	for i := range s.columns {
		c, cell := &s.columns[i], s.rows.cell(i)
		if c.unnamed {
			if len(cell) == 0 {
				continue
			}
			s.warnings.add(s.rows.line, "a cell under no column name is stored as column_N, where N is its position")
		}
		if len(value) > 1 {
			value = append(value, ',')
		}
		value = recordjson.AppendString(append(value, c.member...), cell)
	}
	s.value = append(value, '}')
	return s.value
}

func (s *tableSource) ragged(row *sampleRow) error {
	advice := "fill the row with empty cells, or remove it"
	switch {
	case len(row.cells) > len(s.columns) && len(s.columns) == 1 && row.delimiter != '\t':
		advice = "if the table has one column, pass " + s.opts.set("delimiter", "tab")
	case len(row.cells) > len(s.columns):
		advice = fmt.Sprintf("put quotes around a cell that holds %q", s.rows.delimiter)
	}
	if row.datum == "" && row.used > 2 && s.shape.rows < maxPreambleRows && s.headerLine > 0 {
		advice += fmt.Sprintf(". If line %d is the real header, pass %s", row.line, s.opts.skipTo(row.line))
	}
	return problem.Invalid("line %d has %s, but %s has %d (%s); %s",
		row.line, countCells(len(row.cells)), s.headerPlace(), len(s.columns), listNames(s.names()), advice)
}

func countCells(n int) string {
	if n == 1 {
		return "1 cell"
	}
	return fmt.Sprintf("%d cells", n)
}

func (s *tableSource) field(f *field) ([]byte, error) {
	if f.column == noColumn {
		return nil, missingField{fmt.Errorf("%s is not a column", f.label)}
	}
	return s.rows.cell(f.column), nil
}
