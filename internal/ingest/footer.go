package ingest

import (
	"errors"
	"io"
	"slices"
	"strings"
)

// maxFooterRows bounds how far ahead the end of the input is looked for.
const maxFooterRows = 60

// tableShape is what the rows so far were like, by which a remark is told from data.
type tableShape struct {
	width int
	prose bool // the header has a space after each delimiter
	rows  int
	// valueColumns have a value in the first row that has any.
	valueColumns []int
	// lead is the first column that has a name. leadsWithValues says that no row so far had a word there.
	lead            int
	leadsWithValues bool
	// spacing is the fewest blank lines that have stood above a row.
	spacing int
}

// learn takes note of a row of data. Once it has seen a value, it only needs the rows that mayBeRemark.
func (t *tableShape) learn(row *sampleRow) {
	if t.valueColumns != nil {
		t.leadsWithValues = t.leadsWithValues && row.kind(t.lead) != wordCell
		return
	}
	for column, kind := range row.kinds {
		if kind == valueCell {
			t.valueColumns = append(t.valueColumns, column)
		}
	}
	const idBytes = 6
	lead := row.cells[t.lead]
	t.leadsWithValues = isDatum(lead) || (row.kind(t.lead) == valueCell && len(lead) >= idBytes)
}

// mayBeRemark is a quick test that spares most rows a closer look.
func (t *tableShape) mayBeRemark(r *rowReader) bool {
	const learningRows = 5
	if r.width() < t.width || r.filled() > t.width || t.rows == 0 || (t.valueColumns == nil && t.rows < learningRows) {
		return true
	}
	lead := r.cell(t.lead)
	switch {
	case t.width == 1:
		return false
	case r.filled() == t.lead+1:
		return true
	case len(lead) > 0 && lead[0] >= '0' && lead[0] <= '9':
		return false
	case t.leadsWithValues:
		return !isMostlyDigits(string(lead))
	}
	return len(lead) > 0 && strings.IndexByte("GgSsTt", lead[0]) >= 0 && r.hasEmptyCell(t.width) && totalsPattern.Match(lead)
}

// isRemark reports whether a row cannot be data: a row of totals under a column of dates, say, or a sentence after a gap.
func (t *tableShape) isRemark(row *sampleRow) bool {
	first := row.cells[row.lead]
	if isRule(first) && !row.hasValue() {
		return true
	}
	if row.kind(row.lead) != wordCell || t.width < 2 || (t.rows == 0 && !row.afterGap) {
		return false
	}
	labelled := row.isLabelled()
	// A label and a total fill a row of two columns.
	hasRoom := row.used < t.width || t.width == 2
	sparse := 2*row.used <= t.width
	misplaced := t.leadsWithValues && row.lead <= t.lead
	sentence := row.prose && !t.prose
	isNote := row.used == 1 && len(strings.Fields(first)) > 2
	switch {
	case len(row.cells) < t.width:
		return misplaced || (row.afterGap && (sparse || sentence)) || (labelled && (row.afterGap || sparse))
	case row.filled > t.width:
		return sentence && (misplaced || row.afterGap)
	case misplaced:
		return (labelled && hasRoom) || sentence || (sparse && (row.afterGap || strings.Contains(first, " ")))
	}
	return row.afterGap && ((labelled && hasRoom) || isNote || (sentence && !row.agreesWith(t.valueColumns)))
}

// isData reports whether a row below a remark shows that the table goes on.
func (t *tableShape) isData(row *sampleRow) bool {
	if !row.fits(t.width) {
		return false
	}
	if t.leadsWithValues && row.kind(t.lead) == valueCell {
		return true
	}
	row.afterGap = true // The remark has set it apart.
	return !t.isRemark(row) && (2*row.used > t.width || t.width == 2 || (row.used > 1 && !t.leadsWithValues))
}

// doubtAbout says what a row that is stored looks like, if not data.
func (t *tableShape) doubtAbout(row *sampleRow) string {
	first := row.cells[row.lead]
	hasEmptyCell := row.used < t.width
	switch {
	case t.width < 2:
	case hasEmptyCell && (totalsPattern.MatchString(first) || (row.lead > t.lead && summaryPattern.MatchString(first))):
		return "a row of totals"
	case row.afterGap && slices.ContainsFunc(row.cells, summaryPattern.MatchString):
		return "a row of totals"
	case t.rows == 0 && !slices.ContainsFunc(row.cells, func(cell string) bool { return !unitPattern.MatchString(cell) }):
		return "a row of units"
	case t.isRemark(row), row.used == 1 && t.width > 2 && len(t.valueColumns) > 0 && strings.Contains(first, " "):
		return "a remark"
	case len(t.valueColumns) > 1 && t.leadsWithValues && !hasEmptyCell && !row.hasValue():
		return "a header"
	}
	return ""
}

// skipFooter consumes the rest of the input if no data follows the remark that was just read.
func (s *tableSource) skipFooter(remark *sampleRow) (skipped bool, err error) {
	if remark.line < s.noFooterBefore {
		return false, nil
	}
	in := s.rows.in
	in.pin()
	defer func() {
		if !skipped {
			s.noFooterBefore = in.line
			in.rewind()
		}
		in.pinned = nil
	}()
	lines := []int{remark.line}
	var wideRows, valueRows int
	ahead := rowReader{in: in, delimiter: s.rows.delimiter}
	for len(lines) <= maxFooterRows && in.pos-in.pinned.pos < maxSampleBytes {
		err := ahead.read()
		if errors.Is(err, io.EOF) {
			for _, line := range lines {
				s.warnings.add(line, "skipped as a footer below the table")
			}
			return true, nil
		} else if err != nil {
			return false, err
		}
		row := ahead.snapshot()
		if row.hasValue() && !row.prose && !row.isLabelled() {
			valueRows++
			if row.used > 2 {
				wideRows++
			}
		}
		// Another table must not be lost as a footer.
		isTable := wideRows > 2 || valueRows > max(5, s.shape.rows)
		if isTable || s.shape.isData(row) {
			break
		}
		lines = append(lines, row.line)
	}
	return false, nil
}
