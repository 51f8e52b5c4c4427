package ingest

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// cellKind is what a cell looks like. It only helps to find the table: no cell is converted.
type cellKind uint8

const (
	// blankCell is empty, or stands for nothing, as n/a does, or is a unit.
	blankCell cellKind = iota
	// wordCell could name a column.
	wordCell
	// valueCell is a number, an amount, a date or an id.
	valueCell
)

const monthPattern = `(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?`

var (
	datumPattern = regexp.MustCompile(`^(` +
		`[-+]?\d[\d.,:/ TZ+-]*` + // a number or a time
		`|[-+(]?\p{Sc}? ?-?\d[\d.,' ]*[.,]\d\d ?(\p{Sc}|[A-Z]{2,3})?\)?` + // an amount
		`|\d\d?[ -]` + monthPattern + `[ -]\d{2,4}([ ,].*)?` +
		`|` + monthPattern + ` \d\d?, \d{4}([ ,].*)?` +
		`)$`)
	yearPattern = regexp.MustCompile(`^(19|20)\d\d$`)
	unitPattern = regexp.MustCompile(`^(-?|\(.{1,12}\)|\[.{1,12}\])$`)
	// totalsPattern matches the whole label of a row of totals, and summaryPattern the start of any line that sums up a table.
	totalsPattern  = regexp.MustCompile(`(?i)^((grand |sub-?)?totals?|sum|summe|gesamt|totale?|totaal):?$`)
	summaryPattern = regexp.MustCompile(`(?i)^((grand |sub-?)?totals?|sum|summe|gesamt\pL*|totale|totaal|(closing|ending|final) balance|\pL*saldo|solde|end of)\b`)

	placeholders = []string{"-", "--", "?", `\n`, "n/a", "#n/a", "n.a.", "na", "nan", "nil", "null", "none", "unknown", "pending", "tbd"}
)

// isDatum reports whether a cell surely is data and not a column's name. A bare year often names a column.
func isDatum(cell string) bool {
	return strings.ContainsAny(cell, "0123456789") && datumPattern.MatchString(cell) && !yearPattern.MatchString(cell)
}

func kindOf(cell string) cellKind {
	switch {
	case strings.ContainsAny(cell, ";\t|"):
		return wordCell // The row was probably split at the wrong separator.
	case isMostlyDigits(cell), isDatum(cell):
		return valueCell
	case cell == "", isUnit(cell), isRule(cell), slices.ContainsFunc(placeholders, func(p string) bool { return strings.EqualFold(p, cell) }):
		return blankCell
	}
	return wordCell
}

func isUnit(cell string) bool {
	return (cell[0] == '(' || cell[0] == '[') && unitPattern.MatchString(cell)
}

// isRule finds a line that is drawn across a table, and Markdown's fence.
func isRule(cell string) bool { return len(cell) >= 3 && strings.Trim(cell, "`-=*_") == "" }

// isMostlyDigits takes "ORD-1001" and "2 kg", but not "Balance on 28.02.2026".
func isMostlyDigits(cell string) bool {
	const idDigits, abbreviationLetters = 8, 3
	var digits, letters, run, longestRun int
	for _, r := range cell {
		if unicode.IsLetter(r) {
			letters++
			run++
			longestRun = max(longestRun, run)
			continue
		}
		run = 0
		if unicode.IsDigit(r) {
			digits++
		}
	}
	isID := digits >= idDigits && !strings.Contains(cell, " ")
	startsWithDigit := digits > 0 && cell[0] >= '0' && cell[0] <= '9'
	return isID || (digits > 0 && (digits >= letters || startsWithDigit) && longestRun <= abbreviationLetters)
}

// isLabel reports whether a cell introduces a remark, or the value beside it.
func isLabel(cell string) bool {
	return strings.HasSuffix(cell, ":") || strings.HasPrefix(cell, "# ")
}
