package ingest

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// block is rows of one shape: the table, a list of facts above it, a summary below it, or one odd line.
type block struct {
	// header is the first row. It names the columns if isNamed.
	header *sampleRow
	index  int // of the header among the sample's lines
	rows   []*sampleRow
	// adjacent counts the rows that directly follow the header, up to trialRows.
	adjacent int
	// setApart says that a gap or a title stands directly above the header.
	setApart bool
	// rivalDelimiter, if not 0, splits the header and its rows as well as the header's own does.
	rivalDelimiter byte

	// valueColumns have a value in the first row that has any, and a word in the header if isNamed.
	valueColumns []int
	// firstData is that row, and isTyped says that nothing like a header stands between the two.
	firstData *sampleRow
	isTyped   bool
	// agreeing counts the rows that have values, and no words, in valueColumns.
	agreeing int
}

const (
	// maxPreambleRows is the most rows that a block above the table is believed to have.
	maxPreambleRows = 100
	// maxRowsAboveData is how many rows of units or subtitles may stand between a header and its first values.
	maxRowsAboveData = 3
)

func (b *block) isNamed() bool { return b.header.datum == "" }

func (b *block) width() int { return b.header.used }

func (b *block) cells() int { return b.width() * (1 + len(b.rows)) }

// isUnbroken reports whether no other line stands among the first rows.
func (b *block) isUnbroken() bool { return b.adjacent >= min(len(b.rows), trialRows) }

func (b *block) add(row *sampleRow) {
	b.rows = append(b.rows, row)
	if b.firstData == nil && row.hasValue() && !row.isLabelled() {
		b.firstData = row
		for column, kind := range row.kinds {
			if kind == valueCell && (b.header.kind(column) == wordCell || !b.isNamed()) {
				b.valueColumns = append(b.valueColumns, column)
			}
		}
		between := b.rows[:len(b.rows)-1]
		b.isTyped = len(b.valueColumns) > 0 && len(between) <= maxRowsAboveData && !slices.ContainsFunc(between, func(r *sampleRow) bool {
			return r.used > 1 && slices.ContainsFunc(b.valueColumns, func(column int) bool { return r.kind(column) == wordCell })
		})
	}
	if row.agreesWith(b.valueColumns) {
		b.agreeing++
	}
}

// leadsWithValues reports whether the rows begin with a date or an id, where a list of facts has a label.
func (b *block) leadsWithValues() bool {
	return b.isTyped && b.valueColumns[0] == b.header.lead
}

// isFacts reports whether the block could be a list of labels and their values, such as "Account;Current".
func (b *block) isFacts() bool {
	isPadded := !b.isNamed() && b.header.used < b.header.filled
	return (b.width() <= 2 || isPadded) && !b.leadsWithValues() && len(b.rows) <= maxPreambleRows
}

// isSteady reports whether the columns that hold values go on doing so. Remarks of one cell do not count.
func (b *block) isSteady() bool {
	const plenty = 3
	full := 0
	for _, row := range b.rows {
		if 2*row.used > b.width() {
			full++
		}
	}
	return b.isTyped && (2*b.agreeing >= full || b.agreeing >= plenty)
}

// isRecords reports whether the block is a table in its own right.
func (b *block) isRecords() bool { return b.isSteady() && !b.isFacts() }

// isStronglyTyped reports whether values show the header to be one in more than one way.
func (b *block) isStronglyTyped() bool {
	return b.isSteady() && (len(b.valueColumns) > 1 || b.leadsWithValues())
}

// isConvincing reports whether the header is unlikely to be a row of data that has words where other rows have numbers.
func (b *block) isConvincing() bool {
	if !b.isNamed() || !b.isSteady() {
		return false
	}
	var names, capitalised, punctuated int
	for _, column := range b.valueColumns {
		name := b.header.cells[column]
		first, size := utf8.DecodeRuneInString(name)
		if len(name) > 1 {
			names++
		}
		if len(name) > size && !unicode.IsLower(first) {
			capitalised++
		}
		if strings.ContainsAny(b.firstData.cells[column], ".,/-") {
			punctuated++
		}
	}
	return (names > 1 || capitalised > 0) && (punctuated > 0 || b.agreeing > 1 || capitalised > 1)
}

// isTitleAbove reports whether the block's first and last rows read as titles or remarks above the other's header.
func (b *block) isTitleAbove(other *block) bool {
	if !b.header.isTitleAbove(other.header) {
		return false
	}
	last := b.lastRowAbove(other)
	return last.used == 1 || last.isTitleAbove(other.header)
}

// lastRowAbove may return the header. A block that went on after the other began has rows below it too.
func (b *block) lastRowAbove(other *block) *sampleRow {
	for _, row := range slices.Backward(b.rows) {
		if row.line < other.header.line {
			return row
		}
	}
	return b.header
}

// hasShapeOf reports whether the other's header could be one of the block's rows.
func (b *block) hasShapeOf(other *block) bool {
	return b.header.delimiter == other.header.delimiter && b.header.filled == other.header.filled
}

// endsInDataOf reports whether the block's last row above the other looks like the other's data.
func (b *block) endsInDataOf(other *block) bool {
	row := b.lastRowAbove(other)
	return other.isTyped && row.delimiter == other.header.delimiter && row.fits(other.header.filled) &&
		row.agreesWith(other.valueColumns) && row.used >= other.firstData.used-1 && !row.isLabelled()
}

// namesValuesOf reports whether the header has a word, and no two alike, wherever the block above has values.
func (b *block) namesValuesOf(above *block) bool {
	seen := map[string]bool{}
	for _, column := range above.valueColumns {
		if column >= b.header.filled {
			break
		}
		if b.header.kind(column) != wordCell || seen[b.header.cells[column]] {
			return false
		}
		seen[b.header.cells[column]] = true
	}
	return len(seen) > 1
}

// readsAsDataOf reports whether the header shows any sign of being a row of the block above:
// it has a value or a gap, or its words are found in other rows, or its columns go on mixing words and values.
func (b *block) readsAsDataOf(above *block) bool {
	header := b.header
	if header.used < header.filled-header.lead || header.lead > above.header.lead {
		return true
	}
	for column, kind := range header.kinds {
		if kind == valueCell && !yearPattern.MatchString(header.cells[column]) {
			return true
		}
		if kind == blankCell && header.cells[column] != "" && !b.setApart && above.hasShapeOf(b) {
			return true
		}
		repeats := func(row *sampleRow) bool {
			return kind == wordCell && column < row.filled && row.cells[column] == header.cells[column] && !slices.Equal(row.cells, header.cells)
		}
		// A list of facts may have a label that also names a column.
		if slices.ContainsFunc(b.rows, repeats) || (column > header.lead && slices.ContainsFunc(above.rows, repeats)) {
			return true
		}
	}
	if b.setApart {
		return false
	}
	mixes := slices.ContainsFunc(b.rows, func(row *sampleRow) bool {
		isWord := func(column int) bool { return row.kind(column) == wordCell }
		return row.used > 1 && !row.isLabelled() && slices.ContainsFunc(b.valueColumns, isWord)
	})
	// Nor does a header follow several full rows of its own shape, with nothing between.
	isTable := !above.isFacts() && !above.header.prose && len(above.rows) > 2
	return mixes || (isTable && above.hasShapeOf(b) && above.lastRowAbove(b).used > 2)
}
