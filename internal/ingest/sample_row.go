package ingest

import (
	"slices"
	"strings"
)

// maxJudgedColumns bounds the work of telling a header from data.
const maxJudgedColumns = 128

// sampleRow is a copy of a row, for deciding what part of the file it belongs to.
type sampleRow struct {
	line      int
	delimiter byte
	cells     []string
	kinds     []cellKind // of the first maxJudgedColumns cells
	// filled counts the cells up to the last that is not empty, and used those that are not empty.
	filled, used int
	// lead is the first cell that is not empty.
	lead int
	// datum is the first cell that cannot be a column's name, or "".
	datum string
	// prose says that a space follows every delimiter, as in a sentence.
	prose bool
	// afterGap says that a blank line sets the row apart from the one above.
	afterGap bool

	// Only a sample sets these.
	next int   // the index of the sample's line that follows the row
	err  error // why the row could not be split; it then has no cells
}

func (r *rowReader) snapshot() *sampleRow {
	row := &sampleRow{line: r.line, delimiter: r.delimiter, filled: r.filled(), prose: r.prose && r.width() > 1}
	row.cells = make([]string, r.width())
	for i := range row.cells {
		cell := string(r.cell(i))
		row.cells[i] = cell
		if row.used == 0 {
			row.lead = i
		}
		if cell != "" {
			row.used++
		}
		if i >= maxJudgedColumns {
			continue
		}
		row.kinds = append(row.kinds, kindOf(cell))
		if row.datum == "" && isDatum(cell) {
			row.datum = cell
		}
	}
	return row
}

// fits reports whether the row could be one of a table that has that many columns.
func (r *sampleRow) fits(width int) bool { return r.filled <= width && width <= len(r.cells) }

func (r *sampleRow) kind(column int) cellKind {
	if column >= len(r.kinds) {
		return blankCell
	}
	return r.kinds[column]
}

func (r *sampleRow) hasValue() bool { return slices.Contains(r.kinds, valueCell) }

// isLabelled reports whether the row begins as a remark or a summary does.
func (r *sampleRow) isLabelled() bool {
	return isLabel(r.cells[r.lead]) || summaryPattern.MatchString(r.cells[r.lead])
}

// agreesWith reports whether the row has values in some of the columns, and words in none.
func (r *sampleRow) agreesWith(valueColumns []int) bool {
	hasValue := false
	for _, column := range valueColumns {
		if r.kind(column) == wordCell {
			return false
		}
		hasValue = hasValue || r.kind(column) == valueCell
	}
	return hasValue
}

// isTitleAbove reports whether the row reads as a title or a remark, and not as a row like the header.
func (r *sampleRow) isTitleAbove(header *sampleRow) bool {
	first, headerFirst := r.cells[r.lead], header.cells[header.lead]
	isComment := strings.HasPrefix(first, "#") && r.filled != header.filled
	if isComment || isLabel(first) {
		return !isLabel(headerFirst) && !strings.HasPrefix(headerFirst, "#")
	}
	if r.prose && !header.prose {
		return true
	}
	// A row with gaps is a padded remark, or names groups of columns, each over its first.
	hasGaps := r.used < r.filled && header.used == header.filled
	return hasGaps && (r.filled < header.filled || r.datum != "" || r.used+2 <= header.used)
}
