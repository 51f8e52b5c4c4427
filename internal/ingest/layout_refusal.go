package ingest

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brocklog/brock/internal/problem"
)

// refuseOtherFormats names what is often saved as .csv or .xls and is no table of text.
func (s layoutSearch) refuseOtherFormats() error {
	line, _ := s.textAt(s.lines[0].start).rawLine()
	start := strings.ToLower(string(bytes.TrimSpace(line[:min(len(line), 20)])))
	startsWith := func(prefix string) bool { return strings.HasPrefix(start, prefix) }
	switch {
	case bytes.IndexByte(line, 0) >= 0:
		return problem.Invalid("the data is binary, not a table of text; export it as CSV")
	case slices.ContainsFunc([]string{"<?xml", "<!doctype", "<html", "<table", "ofxheader:"}, startsWith):
		return problem.Invalid("the data is HTML, XML or OFX, not CSV; export it as CSV, or open it in a spreadsheet and save that as CSV")
	case s.isJSON():
		return problem.Invalid("the data is JSON, not a table; pass %s", s.opts.set("format", "json"))
	}
	return nil
}

func (s layoutSearch) refuseRivalDelimiter(b *block) error {
	if b.rivalDelimiter == 0 {
		return nil
	}
	return s.twoDelimiters(b.header.line, b.header.delimiter, b.rivalDelimiter)
}

func (s layoutSearch) twoDelimiters(line int, a, b byte) error {
	return problem.Invalid("line %d: the cells could be separated by %q or by %q; pass %s or %s",
		line, a, b, s.opts.set("delimiter", delimiterName(a)), s.opts.set("delimiter", delimiterName(b)))
}

// refuseTitledColumn finds a column of values whose name stands after a gap, below the first line.
func (s layoutSearch) refuseTitledColumn() error {
	delimiter := s.oneColumn().delimiter
	name := len(s.lines) - 1
	for name > 0 && s.row(name, delimiter).kind(0) == valueCell {
		name--
	}
	if name == 0 || name == len(s.lines)-1 || !s.lines[name].afterGap {
		return nil
	}
	return s.twoHeaders(s.lineNumber(0), s.lineNumber(name))
}

func (s layoutSearch) twoHeaders(first, second int) error {
	return problem.Invalid("the header could be line %d or line %d; pass %s for the first, or %s for the second",
		first, second, s.opts.skipTo(first), s.opts.skipTo(second))
}

// explainDoubt says why no block is clearly the table, and how to read the likeliest.
func (s layoutSearch) explainDoubt(blocks []*block) error {
	byWeight := slices.Clone(blocks)
	slices.SortStableFunc(byWeight, func(a, b *block) int { return cmp.Or(b.weight()-a.weight(), b.index-a.index) })
	named := slices.IndexFunc(byWeight, (*block).isNamed)
	if named < 0 {
		return s.explainNoHeader(byWeight[0], blocks)
	}
	likely := byWeight[named]
	others := slices.Delete(byWeight, named, named+1)
	// Some block stands against the likely one, or else two could each be the table.
	rival := others[max(0, slices.IndexFunc(others, func(b *block) bool { return !likely.outranks(b) }))]
	upper, lower := likely, rival
	if lower.index < upper.index {
		upper, lower = lower, upper
	}
	switch {
	case !rival.isNamed() && len(likely.rows) == 0:
		return s.explainNoHeader(rival, blocks)
	case !rival.isNamed():
		return problem.Invalid("%v. If the header is line %d, pass %s",
			s.explainNoHeader(rival, blocks), likely.header.line, s.opts.skipTo(likely.header.line))
	case upper.hasShapeOf(lower):
		return s.twoHeaders(upper.header.line, lower.header.line)
	case len(upper.rows) == 0:
		return problem.Invalid("line %d has %s, but line %d has %d; if line %d is the header, pass %s, and otherwise give the header a name for each cell",
			lower.header.line, countCells(lower.header.filled), upper.header.line, upper.header.filled, lower.header.line, s.opts.skipTo(lower.header.line))
	}
	return problem.Invalid("line %d and line %d each seem to start a table; pass %s for the second, or remove the lines from %d on to store the first",
		upper.header.line, lower.header.line, s.opts.skipTo(lower.header.line), lower.header.line)
}

// offerLastHeader adds to a refusal the lowest line that reads as a header. Under a long preamble, that is often the one.
func (s layoutSearch) offerLastHeader(refusal error) error {
	delimiters := s.present(s.delimiters)
	for index := len(s.lines) - 1; index >= 0; index-- {
		b := s.bestBlockAt(index, delimiters)
		if b == nil || !b.isNamed() || !b.isSteady() || b.header.isLabelled() {
			continue
		}
		if strings.Contains(refusal.Error()+" ", s.opts.skipTo(b.header.line)+" ") {
			break
		}
		return problem.Invalid("%v. If the header is line %d, pass %s", refusal, b.header.line, s.opts.skipTo(b.header.line))
	}
	return refusal
}

// weight orders blocks by how likely each is to be the table that the user means.
func (b *block) weight() int {
	const ofFacts = 2
	switch {
	case len(b.rows) == 0:
		return 0
	case b.isFacts() && b.isConvincing():
		return ofFacts + 1
	case b.isFacts():
		return ofFacts
	}
	return b.cells()
}

func (s layoutSearch) explainNoHeader(b *block, blocks []*block) error {
	// An earlier row may only have lacked its last cells.
	first := b.index
	for first > 0 && !s.lines[first].afterGap {
		above := s.row(first-1, b.header.delimiter)
		if above.datum == "" || !above.fits(b.header.filled) || !above.agreesWith(b.valueColumns) {
			break
		}
		first--
	}
	row := s.row(first, b.header.delimiter)
	nameColumns := s.opts.nameColumnsFrom(row.line, b.header.filled)
	if first == 0 {
		return s.opts.headerLooksLikeData(row, nameColumns)
	}
	above := s.row(first-1, row.delimiter)
	switch {
	case above.err != nil && !row.afterGap:
		return above.err
	case first == 1 && above.filled == 1 && row.delimiter == ',' && row.filled == 2 && len(blocks) == 1:
		return problem.Invalid("line %d has 2 cells, but line %d has 1; if that is one column with decimal commas, pass %s, and if the table has no header, pass %s",
			row.line, above.line, s.opts.set("delimiter", "tab"), nameColumns)
	case above.datum == "" && 2*above.filled > row.filled && !row.afterGap:
		return problem.Invalid("line %d has %s, but line %d has %d; put quotes around a cell that holds %q, or name all the columns with %s",
			row.line, countCells(len(row.cells)), above.line, above.filled, row.delimiter, nameColumns)
	}
	return s.opts.headerLooksLikeData(row, nameColumns)
}

func (o *Options) headerLooksLikeData(row *sampleRow, nameColumns string) error {
	return problem.Invalid("line %d should name the columns, but %.40q looks like data; add a header row, or name the columns with %s, or pass %s if this is the header",
		row.line, row.datum, nameColumns, o.skipTo(row.line))
}

// skipTo spells the option that makes a line the first.
func (o *Options) skipTo(line int) string { return o.set("skip_rows", fmt.Sprint(line-1)) }

// nameColumnsFrom spells the options that read a table with no header from a line on.
func (o *Options) nameColumnsFrom(line, width int) string {
	const maxSpelled = 100
	names := make([]string, min(width, maxSpelled))
	for i := range names {
		names[i] = fmt.Sprint("c", i+1)
	}
	if width > maxSpelled {
		names = append(names[:2], "…", fmt.Sprint("c", width))
	}
	columns := o.set("columns", strings.Join(names, ","))
	if line == 1 {
		return columns
	}
	return o.setBoth(o.skipTo(line), columns)
}

// delimiterName spells a delimiter so that a URL and a shell both take it.
func delimiterName(delimiter byte) string {
	return cmp.Or(map[byte]string{',': "comma", ';': "semicolon", '\t': "tab", '|': "pipe"}[delimiter], string(delimiter))
}
