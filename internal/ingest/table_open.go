package ingest

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/recordjson"
)

// openTable learns the layout and reads the header.
func openTable(in *text, o *Options, fields *fieldPicker, w *warnings) (*tableSource, error) {
	delimiters, err := candidateDelimiters(in, o)
	if err != nil {
		return nil, err
	}
	in.skipRows()
	l := layout{delimiter: delimiters[0]}
	if isStated := len(delimiters) == 1 && (o.SkipRows != nil || o.Columns != ""); !isStated {
		s := takeSample(in, func(s *sample) bool { return layoutSearch{s, delimiters, fields}.isSettled() })
		l, err = layoutSearch{s, delimiters, fields}.run()
		if err != nil {
			return nil, err
		}
		if err := tryLayout(l, s, in); err != nil {
			return nil, err
		}
	}
	table, err := newTableSource(in, l, w)
	if err != nil || len(table.columns) == 0 {
		return table, err
	}
	if err := fields.bindColumns(table.names()); err != nil {
		return nil, problem.Invalid("%s: %v", table.headerPlace(), err)
	}
	return table, nil
}

// tryLayout reads the sample before any record is given out, so that none is stored on a guess that the
// sample disproves. The charset is always such a guess. Under an evident header, a bad row is just that, and waits its turn.
func tryLayout(l layout, s *sample, in *text) error {
	var unseen warnings
	trial := *in
	trial.buf = s.data
	trial.err = s.end
	trial.warnings = &unseen
	table, err := newTableSource(&trial, l, &unseen)
	for err == nil {
		_, _, err = table.next()
	}
	disprovesGuess := l.isGuess || trial.refusedText
	if errors.Is(err, io.EOF) || errors.Is(err, errSampleEnds) || !disprovesGuess {
		return nil
	}
	return err
}

// candidateDelimiters consumes a sep= line, if there is one.
func candidateDelimiters(in *text, o *Options) ([]byte, error) {
	chosen, err := o.delimiter()
	if err != nil {
		return nil, err
	}
	declared, isDeclared := peekSepLine(in)
	if isDeclared {
		_, _ = in.rawLine() // It has just been read without error.
	}
	switch {
	case chosen != 0:
		return []byte{chosen}, nil
	case isDeclared:
		return []byte{declared}, nil
	case o.Format == TSV:
		return []byte{'\t', ',', ';', '|'}, nil
	}
	return slices.Concat(usualDelimiters, rareDelimiters), nil
}

func peekSepLine(in *text) (delimiter byte, ok bool) {
	in.pin()
	defer in.unpin()
	first, _ := in.rawLine()
	return sepLine(first)
}

// newTableSource reads up to the first row of data. An empty input gives a table with no columns.
func newTableSource(in *text, l layout, w *warnings) (*tableSource, error) {
	s := &tableSource{rows: rowReader{in: in, delimiter: l.delimiter}, opts: in.opts, warnings: w}
	names := splitList(s.opts.Columns)
	if names == nil {
		var err error
		names, err = s.readHeader(l)
		if errors.Is(err, io.EOF) {
			return s, nil
		} else if err != nil {
			return nil, err
		}
	}
	s.shape.width = len(names)
	return s, s.nameColumns(names)
}

func (s *tableSource) readHeader(l layout) ([]string, error) {
	for _, line := range l.titleLines {
		s.warnings.add(line, "skipped as a title above the header; if that is wrong, pass "+s.opts.name("skip_rows"))
	}
	s.rows.in.skipLines(l.headerLine - 1)
	if err := s.rows.read(); err != nil {
		return nil, err
	}
	header := s.rows.snapshot()
	if header.datum != "" && s.opts.SkipRows == nil {
		return nil, s.opts.headerLooksLikeData(header, s.opts.nameColumnsFrom(header.line, header.filled))
	}
	s.headerLine = header.line
	s.shape.prose = header.prose
	s.shape.lead = header.lead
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
			return s.repeatedName(c.name, earlier, i, len(names))
		}
		seen[c.name] = i
		c.member = append(recordjson.AppendString(nil, []byte(c.name)), ':')
		s.columns = append(s.columns, c)
	}
	return nil
}

func (s *tableSource) repeatedName(name string, first, second, width int) error {
	advice := "rename one"
	if s.headerLine > 0 {
		advice += ", or name them all with " + s.opts.nameColumnsFrom(s.rows.in.line+1, width)
	}
	return problem.Invalid("%s: columns %d and %d are both named %.60q; %s", s.headerPlace(), first+1, second+1, name, advice)
}
