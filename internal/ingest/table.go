package ingest

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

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
	rowsRead   int
	value      []byte
}

type column struct {
	name    string
	member  []byte // `"name":`
	unnamed bool
}

func openTable(in *text, o *Options, fields *fieldPicker, w *warnings) (*tableSource, error) {
	delimiters, err := candidateDelimiters(in, o)
	if err != nil {
		return nil, err
	}
	in.skipRows()
	l, err := (&layoutSearch{in: in, opts: o, delimiters: delimiters, fields: fields}).run()
	if err != nil {
		return nil, err
	}
	s := &tableSource{rows: rowReader{in: in, delimiter: l.delimiter}, opts: o, warnings: w}
	names := splitList(o.Columns)
	if names == nil {
		if names, err = s.readHeader(l.titles); errors.Is(err, io.EOF) {
			return s, nil
		} else if err != nil {
			return nil, err
		}
	}
	if err := s.nameColumns(names); err != nil {
		return nil, err
	}
	if err := fields.bindColumns(s.names()); err != nil {
		return nil, problem.Invalid("%s: %v", s.headerPlace(), err)
	}
	return s, nil
}

// candidateDelimiters consumes a sep= line, if there is one.
func candidateDelimiters(in *text, o *Options) ([]byte, error) {
	chosen, err := o.delimiter()
	if err != nil {
		return nil, err
	}
	in.pin()
	first, _ := in.rawLine()
	declared, ok := sepLine(first)
	in.unpin()
	if ok {
		_, _ = in.rawLine() // it has just been read without error
	}
	switch {
	case chosen != 0:
		return []byte{chosen}, nil
	case ok:
		return []byte{declared}, nil
	case o.Format == TSV:
		return []byte{'\t', ',', ';', '|'}, nil
	}
	return usualDelimiters, nil
}

func (s *tableSource) readHeader(titles int) ([]string, error) {
	for range titles {
		if err := s.rows.read(); err != nil {
			return nil, err
		}
		s.warnings.add(s.rows.line, "skipped as a title above the header; if that is wrong, pass "+s.opts.name("skip_rows"))
	}
	if err := s.rows.read(); err != nil {
		return nil, err
	}
	header := s.rows.snapshot()
	s.headerLine = header.line
	if datum, isData := header.firstDatum(); isData && s.opts.SkipRows == nil {
		return nil, problem.Invalid("line %d should name the columns, but %.40q looks like data; add a header row, or name the columns with %s, or pass %s if this is the header",
			header.line, datum, s.opts.set("columns", "a,b,c"), s.opts.set("skip_rows", fmt.Sprint(header.line-1)))
	}
	return header.cells[:header.filled], nil
}

func (s *tableSource) nameColumns(names []string) error {
	seen := make(map[string]int, len(names))
	for i, name := range names {
		c := column{name: strings.TrimSpace(name)}
		if c.name == "" {
			c.name, c.unnamed = fmt.Sprintf("column_%d", i+1), true
		}
		if earlier, repeated := seen[c.name]; repeated {
			return problem.Invalid("%s: columns %d and %d are both named %.60q; rename one, or name them all with %s and %s",
				s.headerPlace(), earlier+1, i+1, c.name, s.opts.name("columns"), s.opts.set("skip_rows", fmt.Sprint(s.headerLine)))
		}
		seen[c.name] = i
		c.member = append(recordjson.AppendString(nil, []byte(c.name)), ':')
		s.columns = append(s.columns, c)
	}
	return nil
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
		if err := s.rows.read(); err != nil {
			return nil, 0, err
		}
		if n := len(s.columns); s.rows.width() != n && (s.rows.width() < n || s.rows.filled() > n) {
			return nil, 0, s.ragged()
		}
		if !s.repeatsHeader() {
			s.warnIfNotData()
			return s.encode(), s.rows.line, nil
		}
		s.warnings.add(s.rows.line, "skipped, since it repeats the header")
	}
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

var (
	totalsLabel = regexp.MustCompile(`(?i)^((grand |sub-?)?totals?|sum|summe|gesamt|totale?|totaal):?$`)
	unitCell    = regexp.MustCompile(`^(-?|\(.{1,12}\)|\[.{1,12}\])$`)
)

// warnIfNotData points out the rows that a report adds to its data. Each could be data too, so it is stored.
func (s *tableSource) warnIfNotData() {
	// The first letter spares most rows the pattern.
	if first := s.rows.cell(0); len(first) > 0 && strings.IndexByte("GgSsTt", first[0]) >= 0 && s.hasEmptyCell() && totalsLabel.Match(first) {
		s.warnings.add(s.rows.line, "stored, though it looks like a row of totals")
	}
	if s.rowsRead++; s.rowsRead > 1 || len(s.columns) < 2 {
		return
	}
	if !slices.ContainsFunc(s.rows.snapshot().cells, func(cell string) bool { return !unitCell.MatchString(cell) }) {
		s.warnings.add(s.rows.line, "stored, though it looks like a row of units")
	}
}

func (s *tableSource) hasEmptyCell() bool {
	for i := range s.columns {
		if len(s.rows.cell(i)) == 0 {
			return true
		}
	}
	return false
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

func (s *tableSource) ragged() error {
	advice := "fill the row with empty cells, or remove it"
	if s.rows.width() > len(s.columns) {
		advice = fmt.Sprintf("put quotes around a cell that holds %q", s.rows.delimiter)
	}
	return problem.Invalid("line %d has %s, but %s has %d (%s); %s. If the table is misread, pass %s or %s",
		s.rows.line, countCells(s.rows.width()), s.headerPlace(), len(s.columns), listNames(s.names()), advice,
		s.opts.name("delimiter"), s.opts.name("skip_rows"))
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
