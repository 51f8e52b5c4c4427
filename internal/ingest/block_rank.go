package ingest

import "slices"

// mainBlock returns the one block beside which all others are preamble or footer, or nil if there is no such block.
func mainBlock(blocks []*block) *block {
	var main *block
	for _, b := range blocks {
		if !b.isNamed() || slices.ContainsFunc(blocks, func(other *block) bool { return other != b && !b.outranks(other) }) {
			continue
		}
		if main != nil {
			return nil
		}
		main = b
	}
	return main
}

func (b *block) outranks(other *block) bool {
	if other.index < b.index {
		return b.hasAsPreamble(other)
	}
	return b.hasAsTrailer(other)
}

// hasAsPreamble reports whether a block above b can be skipped. It errs towards no, since a skipped table is lost.
func (b *block) hasAsPreamble(above *block) bool {
	wider := b.width() > above.width()
	switch {
	case len(above.rows) > maxPreambleRows:
		return false
	case b.header.prose && !above.header.prose && !b.isTyped:
		return false // b is sentences with commas in them.
	case len(b.rows) == 0:
		return b.isEmptyTableUnder(above)
	case above.isTitleAbove(b) && (!above.isRecords() || !above.endsInDataOf(b)):
		return true
	case above.header.prose && !b.header.prose && b.isConvincing() && !above.leadsWithValues():
		return true
	case !above.isNamed():
		// A number stands in a title, or in the first of some facts. Or else this is data, and b one of its rows.
		if above.leadsWithValues() && len(above.rows) > 2 {
			return false
		}
		if b.isConvincing() && (b.setApart || above.lastRowAbove(b).used < b.width()) {
			return true
		}
		return !above.endsInDataOf(b) && (b.isTyped || b.setApart || wider)
	case above.hasShapeOf(b):
		// b's header could be a row of the block above, so both a gap and its values must speak for it.
		isBrief := above.isFacts() || len(above.rows) < min(2, len(b.rows))
		return b.setApart && b.isStronglyTyped() && isBrief
	case len(above.rows) == 0:
		return !b.mayBeDataUnder(above)
	case above.isFacts():
		// Two columns whose every row has a number may be the table, with a line of totals below.
		mayBeTable := above.index == 0 && above.agreeing == len(above.rows) && above.adjacent >= 5 && len(b.rows) == 1 && !b.leadsWithValues()
		return !mayBeTable && (wider || b.isStronglyTyped())
	case !above.isRecords():
		// Several columns of words may be an address, or a table with no numbers.
		return b.isConvincing() && (wider || len(b.rows) > len(above.rows))
	case len(above.rows) == 1 && !wider:
		return b.isStronglyTyped() && len(b.rows) > 1
	}
	// Only a summary of a row or two is lesser than another table.
	return wider && len(above.rows) <= min(2, len(b.rows)) && (b.isTyped || b.setApart)
}

// mayBeDataUnder reports whether the line above may be a header with a name too few or too many. b's header is then data.
func (b *block) mayBeDataUnder(above *block) bool {
	similar := b.header.delimiter == above.header.delimiter && 2*min(b.width(), above.width()) > max(b.width(), above.width())
	return similar && above.header.next == b.index && !b.setApart && !b.isConvincing() && !b.isStronglyTyped()
}

// isEmptyTableUnder finds the header of a statement that has its usual preamble and no rows.
func (b *block) isEmptyTableUnder(above *block) bool {
	if b.width() < 3 || (above.isRecords() && len(above.rows) > 1) {
		return false
	}
	if b.setApart || above.isTitleAbove(b) {
		return b.width() > above.width() || len(above.rows) == 0
	}
	return b.width() >= above.width()+2 && !above.isRecords()
}

// hasAsTrailer reports whether a block below b is a footer, or rows out of shape. Reading the rows then tells which.
func (b *block) hasAsTrailer(below *block) bool {
	narrower := below.width() < b.width()
	switch {
	case below.isNamed() && below.hasAsPreamble(b):
		return false
	case below.header.prose && !b.header.prose && !below.isSteady():
		return true
	case len(below.rows) == 0:
		return b.isRecords() || below.width() < b.width()+2 || len(b.rows) > maxPreambleRows
	case len(b.rows) == 0:
		return false
	case below.isNamed() && !narrower:
		return false
	case below.isNamed() && below.isSteady() && len(b.rows) == 1:
		return false // b may be the summary, and the block below the table.
	case below.isFacts() && narrower:
		mayBeSummary := len(b.rows) == 1 && below.isNamed()
		return len(b.rows) >= len(below.rows) || (b.isRecords() && !mayBeSummary)
	case below.isNamed() && below.isRecords():
		return len(below.rows) <= 2 && len(b.rows) > len(below.rows)
	}
	return (b.isRecords() || narrower) && below.cells() <= b.cells()
}
