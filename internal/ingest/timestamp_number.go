package ingest

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"

	"github.com/brocklog/brock/internal/timeparse"
)

var (
	numberPattern = regexp.MustCompile(`^-?\d{1,30}([.,]\d{1,30})?([eE][+-]?\d\d?)?$`)

	yearFirstDigits = regexp.MustCompile(`^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:([0-2]\d)([0-5]\d)([0-5]\d))?$`)
	otherDateDigits = regexp.MustCompile(`^(\d\d)(\d\d)((?:19|20)?\d\d)$`)
)

// spellDigits puts separators into a date such as 20260304 or 040326. With a unit, the user has said that it is a count.
func (p *timeParser) spellDigits(text string) (spelled string, ok bool) {
	if p.unit != 0 {
		return "", false
	}
	m := yearFirstDigits.FindStringSubmatch(text)
	if m == nil {
		m = otherDateDigits.FindStringSubmatch(text)
	}
	if m == nil {
		return "", false
	}
	spelled = strings.Join(m[1:4], "-")
	if len(m) > 4 && m[4] != "" {
		spelled += " " + strings.Join(m[4:], ":")
	}
	return spelled, true
}

// parseNumber reads a count since 1970.
func (p *timeParser) parseNumber(text string) (time.Time, error) {
	text = strings.Replace(text, ",", ".", 1)
	if whole, _, _ := strings.Cut(text, "."); len(whole) == 5 && !strings.ContainsAny(text, "eE") {
		return time.Time{}, errors.New("looks like a spreadsheet's count of days; format the column as a date, and save it again")
	}
	// Exact arithmetic: a float64 would turn 1772618400.123 into ….122.
	count, _ := new(big.Rat).SetString(text)
	if at, ok := timeOfCount(count, p.unit); ok {
		return at, nil
	}
	cause := "is a number, which needs a unit"
	if p.unit != 0 {
		cause = "as " + p.opts.TimestampUnit + " is outside the years 1973 to 9999"
	}
	// The smallest unit that fits gives the earliest time, and the next one would be past the year 5000.
	for _, unit := range []string{"ns", "us", "ms", "s"} {
		if at, ok := timeOfCount(count, timestampUnits[unit]); ok {
			return time.Time{}, fmt.Errorf("%s; pass %s for %s", cause, p.opts.set("timestamp_unit", unit), at.UTC().Format(time.RFC3339))
		}
	}
	return time.Time{}, errNotATime
}

// timeOfCount reports whether a count of units since 1970 is a likely time.
func timeOfCount(count *big.Rat, unit time.Duration) (time.Time, bool) {
	ns := new(big.Int).Mul(count.Num(), big.NewInt(int64(unit)))
	ms := ns.Div(ns, new(big.Int).Mul(count.Denom(), big.NewInt(int64(time.Millisecond))))
	if !ms.IsInt64() || timeparse.CheckMs(ms.Int64()) != nil {
		return time.Time{}, false
	}
	return time.UnixMilli(ms.Int64()), true
}
