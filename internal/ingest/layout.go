package ingest

import (
	"bytes"
	"slices"
	"strings"
)

// usualDelimiters are enough to guess that text is a table. The others count only in what is known to be one.
var (
	usualDelimiters = []byte{',', ';', '\t', '|'}
	rareDelimiters  = []byte{'~', '^', '\x1f', '\x01'}
)

// layout says how to read a table.
type layout struct {
	delimiter byte
	// titleLines are the lines above the header that are not blank.
	titleLines []int
	headerLine int // 0 if it is simply the first row
	// isGuess says that the header is not evidently one, so a row out of shape may mean that it is the wrong line.
	isGuess bool
}

// layoutSearch finds a table's delimiter and header in a sample.
type layoutSearch struct {
	*sample
	delimiters []byte // the candidates, the default first
	fields     *fieldPicker
}

func (s layoutSearch) run() (layout, error) {
	switch {
	case len(s.lines) == 0:
		return layout{delimiter: s.delimiters[0]}, nil
	case s.opts.Columns != "":
		return s.withoutHeader(len(splitList(s.opts.Columns)))
	case s.opts.SkipRows != nil:
		return s.underFirstLine()
	}
	if err := s.refuseOtherFormats(); err != nil {
		return layout{}, err
	}
	blocks := s.blocks(s.present(s.delimiters))
	if s.isOneColumn(blocks) {
		return s.oneColumn(), s.refuseTitledColumn()
	}
	main := mainBlock(blocks)
	if main == nil {
		main = s.blockWithFields(blocks)
	}
	if main == nil {
		return layout{}, s.offerLastHeader(s.explainDoubt(blocks))
	}
	if main.index > 0 && !main.isTyped {
		// A header with a fault in its quotes must not pass for a title.
		if above := s.row(main.index-1, main.header.delimiter); above.err != nil && !main.header.afterGap {
			return layout{}, above.err
		}
	}
	l := layout{delimiter: main.header.delimiter, headerLine: main.header.line}
	for index := range main.index {
		l.titleLines = append(l.titleLines, s.lineNumber(index))
	}
	standsAlone := len(blocks) == 1 && main.isUnbroken()
	l.isGuess = main.index > 0 || (!main.isTyped && !standsAlone)
	return l, s.refuseRivalDelimiter(main)
}

// isSettled reports whether the lines that a pipe has given so far are enough to go on.
// Five rows of two columns are not if they may be facts, with the table yet to come.
func (s layoutSearch) isSettled() bool {
	const leastLines = 5
	if len(s.lines) < leastLines {
		return false
	}
	if s.opts.SkipRows != nil || s.opts.Columns != "" {
		return true
	}
	blocks := s.blocks(s.present(s.delimiters))
	hasGap := slices.ContainsFunc(s.lines[1:], func(line sampleLine) bool { return line.afterGap })
	if len(blocks) == 0 {
		// This is one column, or titles so far.
		last := s.row(len(s.lines)-1, s.delimiters[0])
		return !hasGap && (last.hasValue() || !strings.Contains(s.row(0, s.delimiters[0]).text(), " "))
	}
	main := mainBlock(blocks)
	switch {
	case main == nil, len(main.rows) < leastLines-1:
		return false
	case main.isRecords():
		return true
	case main.index > 0, len(blocks) > 1, hasGap:
		return false
	}
	// Facts mix words and values in one column.
	isUniform := main.firstData == nil || main.isSteady()
	return !main.isFacts() || (main.header.isNames() && isUniform)
}

func (s layoutSearch) underFirstLine() (layout, error) {
	b := s.bestBlockAt(0, s.present(s.delimiters))
	if b == nil {
		return s.oneColumn(), nil
	}
	return layout{delimiter: b.header.delimiter}, s.refuseRivalDelimiter(b)
}

// withoutHeader picks the delimiter that gives most rows the width.
func (s layoutSearch) withoutHeader(width int) (layout, error) {
	best, rival, most := s.delimiters[0], byte(0), 0
	for _, delimiter := range s.present(s.delimiters) {
		fitting := 0
		for index := 0; index < len(s.lines); index = s.row(index, delimiter).next {
			if row := s.row(index, delimiter); len(row.cells) > 1 && row.fits(width) {
				fitting++
			}
		}
		switch {
		case fitting > most, fitting > 0 && fitting == most && delimiter == '\t':
			best, most = delimiter, fitting
			rival = 0
		case fitting > 0 && fitting == most && best != '\t':
			rival = delimiter
		}
	}
	if rival != 0 {
		return layout{}, s.twoDelimiters(s.lineNumber(0), best, rival)
	}
	return layout{delimiter: best}, nil
}

// isOneColumn reports whether the first line has one cell, and any separators below it are by chance.
func (s layoutSearch) isOneColumn(blocks []*block) bool {
	return !slices.ContainsFunc(blocks, func(b *block) bool {
		switch {
		case b.index == 0, b.isConvincing():
			return true
		case s.opts.Format == TSV && b.header.delimiter != '\t':
			return false
		case b.adjacent == 0:
			return !b.header.prose && (b.width() > 2 || b.header.afterGap)
		}
		isPhrases := b.header.delimiter == ',' && b.header.prose && !b.isTyped && !b.header.afterGap
		return !isPhrases
	})
}

// oneColumn prefers a delimiter that follows the one name.
func (s layoutSearch) oneColumn() layout {
	for _, delimiter := range s.present(s.delimiters) {
		if len(s.row(0, delimiter).cells) > 1 {
			return layout{delimiter: delimiter}
		}
	}
	return layout{delimiter: s.delimiters[0]}
}

// blockWithFields settles a doubt if just one header names a field of the options, and no other table would be lost.
func (s layoutSearch) blockWithFields(blocks []*block) *block {
	var named *block
	for _, b := range blocks {
		switch {
		case !s.fields.namedIn(b.header.cells):
			if b.isRecords() && (named == nil || !named.hasShapeOf(b)) {
				return nil
			}
		case named != nil:
			return nil
		default:
			named = b
		}
	}
	return named
}

// sepLine reads Excel's "sep=;" line, which a spreadsheet may have quoted or padded with separators.
func sepLine(line []byte) (delimiter byte, ok bool) {
	line = bytes.TrimPrefix(line, []byte(`"`))
	if len(line) < 5 || !bytes.EqualFold(line[:4], []byte("sep=")) || !canDelimit(line[4]) {
		return 0, false
	}
	return line[4], len(bytes.Trim(line[5:], `" `+string(line[4]))) == 0
}
