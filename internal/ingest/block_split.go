package ingest

import (
	"cmp"
	"errors"
	"slices"
)

// trialRows is how many rows are tried under a line that may be a header.
const trialRows = 20

// blocks divides the sample into blocks, in the order of their headers. A line of one cell belongs to none.
func (s *sample) blocks(delimiters []byte) []*block {
	var all []*block
	var current *block
	afterTitle := false
	for index := 0; index < len(s.lines); {
		if current != nil && len(current.rows) > 0 && errors.Is(s.row(index, current.header.delimiter).err, errSampleEnds) {
			break // The rest is part of a quoted cell.
		}
		trial := s.bestBlockAt(index, delimiters)
		if trial != nil {
			trial.setApart = trial.header.afterGap || afterTitle
		}
		owner := s.ownerOf(index, trial, current, all)
		switch {
		case owner != nil:
			row := s.row(index, owner.header.delimiter)
			owner.add(row)
			current = owner
			afterTitle = (row.used == 1 && owner.header.filled > 2) || isRule(row.cells[row.lead])
			index = row.next
		case trial != nil:
			current = &block{header: trial.header, index: index, adjacent: trial.adjacent, setApart: trial.setApart, rivalDelimiter: trial.rivalDelimiter}
			all = append(all, current)
			afterTitle = false
			index = trial.header.next
		default:
			afterTitle = true
			index = s.afterTitleAt(index, delimiters)
		}
	}
	return all
}

// afterTitleAt passes over a line of one cell, which may be quoted and hold line breaks.
func (s *sample) afterTitleAt(index int, delimiters []byte) int {
	next := index + 1
	for _, delimiter := range delimiters {
		next = max(next, s.row(index, delimiter).next)
	}
	return next
}

// ownerOf returns the block that a line continues, or nil. trial is the block that the line would start, if it can.
func (s *sample) ownerOf(index int, trial, current *block, all []*block) *block {
	fits := func(b *block) bool { return s.row(index, b.header.delimiter).fits(b.header.filled) }
	if current != nil && fits(current) {
		if trial != nil && trial.breaksFrom(current) {
			return nil
		}
		return current
	}
	if trial == nil {
		return nil
	}
	// A table goes on after a row that is out of shape.
	for _, b := range slices.Backward(all) {
		isAlike := b.hasShapeOf(trial) || (b.header.delimiter == trial.header.delimiter && !trial.isNamed())
		if isAlike && fits(b) && !trial.breaksFrom(b) {
			return b
		}
	}
	return nil
}

// breaksFrom reports whether b's header starts a block of its own, though it would fit as a row of the one above.
func (b *block) breaksFrom(above *block) bool {
	if b.header.delimiter != above.header.delimiter {
		// The line splits both ways, so the new way has to be the better one.
		isBetterTyped := b.isNamed() && b.isStronglyTyped() && !above.isStronglyTyped()
		return b.adjacent > 0 && (b.width() > above.width() || isBetterTyped)
	}
	if !b.isNamed() || b.width() < 2 || slices.Equal(b.header.cells, above.header.cells) {
		return false
	}
	switch {
	case above.isNamed() && !above.header.isTitleAbove(b.header) && b.readsAsDataOf(above):
		return false
	case above.isRecords() && len(b.rows) > 0 && b.namesValuesOf(above) && (b.setApart || len(above.rows) <= 2):
		return true // A second table, or the first under a summary of the same width.
	case above.isRecords() && above.endsInDataOf(b):
		return false // The same rows go on below it.
	case above.isTitleAbove(b):
		return b.isTyped || b.setApart || !above.header.prose || !above.hasShapeOf(b)
	case b.isSteady():
		return b.setApart || b.isConvincing() || above.index > 0 || !above.isNamed()
	case !above.isNamed():
		return b.width() >= above.width() && (b.setApart || !above.leadsWithValues())
	}
	// With only words to go by, a gap may be a blank row of the table. It is not if something else changes there too.
	narrows := b.width() < above.width() && len(above.rows) < len(b.rows)
	losesValues := above.isFacts() && above.firstData != nil && b.firstData == nil
	return b.setApart && len(b.rows) > 1 && (narrows || losesValues)
}

// bestBlockAt returns the block that a line would start, by the delimiter that explains most. It is nil for a line of one cell.
func (s *sample) bestBlockAt(index int, delimiters []byte) *block {
	var best *block
	for _, delimiter := range delimiters {
		b := s.blockAt(index, delimiter)
		switch {
		case b == nil:
		case best == nil || compareSplits(b, best) > 0:
			best = b
		case compareSplits(b, best) == 0:
			best.rivalDelimiter = delimiter
		}
	}
	return best
}

func (s *sample) blockAt(index int, delimiter byte) *block {
	header := s.row(index, delimiter)
	if header.filled < 2 || isRule(header.cells[header.lead]) {
		return nil
	}
	b := &block{header: header, index: index}
	for next := header.next; next < len(s.lines) && len(b.rows) < trialRows; {
		row := s.row(next, delimiter)
		if !row.fits(header.filled) {
			break
		}
		b.add(row)
		next = row.next
	}
	b.adjacent = len(b.rows)
	return b
}

// compareSplits is positive if a's delimiter explains more than b's.
func compareSplits(a, b *block) int {
	evidence := func(b *block) int { return len(b.rows) + b.agreeing*len(b.valueColumns) }
	// Cells seldom hold tabs, and often a comma with a space after it.
	likelihood := func(b *block) int {
		switch {
		case b.header.delimiter == '\t':
			return 1
		case b.header.delimiter == ',' && b.header.prose:
			return -1
		}
		return 0
	}
	return cmp.Or(evidence(a)-evidence(b), likelihood(a)-likelihood(b), a.header.filled-b.header.filled)
}
