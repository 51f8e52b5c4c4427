// Package timeparse reads and writes the API's text forms of a duration, a time
// and a position. Its errors say how to write the text; callers add the field's name.
package timeparse

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
)

const (
	day = 24 * time.Hour
	// maxTextBytes bounds the work spent on one text, and how much of it an error repeats.
	maxTextBytes = 64
)

var units = map[string]time.Duration{
	"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": day, "y": 365 * day,
}

// Duration reads text such as "500ms", "1h30m", "1.5h" or "7d". The result is a
// whole number of milliseconds and never negative. Only "0" needs no unit.
func Duration(text string) (time.Duration, error) {
	if text == "0" {
		return 0, nil
	}
	if strings.HasPrefix(text, "-") {
		return 0, fmt.Errorf("%.64q is negative; give a duration such as 30s", text)
	}
	if text == "" || len(text) > maxTextBytes {
		return 0, notDuration(text)
	}
	var total time.Duration
	for rest := text; rest != ""; {
		var number, name string
		number, rest = cutWhile(rest, func(c byte) bool { return isDigit(c) || c == '.' })
		name, rest = cutWhile(rest, func(c byte) bool { return !isDigit(c) && c != '.' })
		if number == text && number != "." {
			return 0, fmt.Errorf("%q needs a unit: ms, s, m, h, d or y, as in %ss", text, text)
		}
		unit, known := units[name]
		if !known {
			return 0, notDuration(text)
		}
		term, ok := scale(number, unit)
		switch {
		case !ok:
			return 0, notDuration(text)
		case term < 0 || total > math.MaxInt64-term:
			return 0, fmt.Errorf("%q is too long; the longest duration is 292y", text)
		case term%time.Millisecond != 0:
			return 0, fmt.Errorf("%q is not a whole number of milliseconds", text)
		}
		total += term
	}
	return total, nil
}

// scale returns number × unit, or -1 if that overflows. A product that is not
// a whole number of nanoseconds comes back as one nanosecond.
func scale(number string, unit time.Duration) (_ time.Duration, ok bool) {
	if n, err := strconv.ParseInt(number, 10, 64); err == nil && n <= int64(math.MaxInt64/unit) {
		return time.Duration(n) * unit, true
	}
	exact, ok := new(big.Rat).SetString(number)
	if !ok {
		return 0, false
	}
	exact.Mul(exact, big.NewRat(int64(unit), 1))
	switch {
	case !exact.IsInt():
		return time.Nanosecond, true
	case !exact.Num().IsInt64():
		return -1, true
	}
	return time.Duration(exact.Num().Int64()), true
}

func notDuration(text string) error {
	return fmt.Errorf("%.64q is not a duration; write a number and a unit (ms, s, m, h, d or y), as in 30s, 1h30m or 7d", text)
}

// FormatDuration writes d in the largest of d, h, m, s and ms that divides it.
func FormatDuration(d time.Duration) string {
	if d == 0 {
		return "0s"
	}
	for _, name := range [...]string{"d", "h", "m", "s"} {
		if unit := units[name]; d%unit == 0 {
			return strconv.FormatInt(int64(d/unit), 10) + name
		}
	}
	return strconv.FormatInt(d.Milliseconds(), 10) + "ms"
}

func cutWhile(s string, keep func(byte) bool) (head, tail string) {
	i := 0
	for i < len(s) && keep(s[i]) {
		i++
	}
	return s[:i], s[i:]
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
