package timeparse

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// MinMs and MaxMs bound the times that RFC 3339 can write: the years 0000 to 9999.
const (
	MinMs int64 = -62_167_219_200_000
	MaxMs int64 = 253_402_300_799_999
)

// smallestMs is in 1973 as milliseconds and in 5138 as seconds, so it tells the two apart.
const smallestMs int64 = 100_000_000_000

const layout = "2006-01-02T15:04:05.000Z"

// Time reads RFC 3339 and returns Unix milliseconds. It also takes a space for
// the T, a space for the + (which is what a query string makes of one), and a
// date alone, as UTC.
func Time(text string) (ms int64, err error) {
	t, err := time.Parse(time.RFC3339, normalise(text))
	if err != nil {
		if _, err := time.Parse(time.RFC3339, normalise(text+"Z")); err == nil {
			return 0, fmt.Errorf("%.64q has no time zone; add Z for UTC, or an offset such as +01:00", text)
		}
		return 0, fmt.Errorf("%.64q is not an RFC 3339 time such as 2026-03-04T10:00:00Z, or a date such as 2026-03-04", text)
	}
	ms = t.UnixMilli()
	if ms < MinMs || ms > MaxMs {
		return 0, fmt.Errorf("%.64q is outside the years 0000 to 9999", text)
	}
	return ms, nil
}

func normalise(text string) string {
	const date, zone = len(time.DateOnly), len("+01:00")
	if len(text) == date {
		return text + "T00:00:00Z"
	}
	if len(text) <= date+zone || !strings.ContainsAny(text, " tz") {
		return text
	}
	b := []byte(strings.ToUpper(text))
	if b[date] == ' ' {
		b[date] = 'T'
	}
	if b[len(b)-zone] == ' ' {
		b[len(b)-zone] = '+'
	}
	return string(b)
}

// CheckMs refuses a number that is unlikely to be Unix milliseconds.
func CheckMs(ms int64) error {
	if ms < smallestMs {
		return fmt.Errorf("%d looks like seconds; send milliseconds since 1970, or an RFC 3339 time for a date before 1974", ms)
	}
	if ms > MaxMs {
		return fmt.Errorf("%d is past the year 9999 and looks like microseconds or nanoseconds; send milliseconds since 1970", ms)
	}
	return nil
}

// AppendTime appends Unix milliseconds as 2026-03-04T10:00:00.000Z.
func AppendTime(dst []byte, ms int64) []byte {
	t := time.UnixMilli(min(max(ms, MinMs), MaxMs)).UTC()
	// The standard library has a fast path for this layout, and none for fixed milliseconds.
	dst = t.AppendFormat(dst, time.RFC3339)
	part := t.Nanosecond() / 1e6
	return append(dst[:len(dst)-1], '.', byte('0'+part/100), byte('0'+part/10%10), byte('0'+part%10), 'Z')
}

// FormatTime is AppendTime as a string.
func FormatTime(ms int64) string {
	return string(AppendTime(make([]byte, 0, len(layout)), ms))
}

// Position is where a read starts: the earliest record (the zero value), the
// end if Latest, or TimeMs if Timed.
type Position struct {
	Latest, Timed bool
	TimeMs        int64
}

// typedTime matches a date, hours and minutes, and then any seconds and any offset.
var typedTime = regexp.MustCompile(`(?i)^ *(\d{4}-\d\d-\d\d)[T ](\d\d?:\d\d)(:\d\d(?:\.\d+)?)?(?: ?(?:Z|UTC)| ?([-+ ]\d\d:\d\d))? *$`)

// completeTime makes RFC 3339 of a time as people type it and the console prints it: with no seconds, or no zone, which
// means UTC. A record's timestamp gets no such help, since a wrong zone there is stored for good.
func completeTime(text string) string {
	m := typedTime.FindStringSubmatch(text)
	if m == nil {
		return text
	}
	return m[1] + "T" + m[2] + cmp.Or(m[3], ":00") + cmp.Or(m[4], "Z")
}

// ParsePosition reads "earliest", "latest", a time, or a negative duration, which counts back from now.
func ParsePosition(text string, now time.Time) (Position, error) {
	switch text {
	case "earliest":
		return Position{}, nil
	case "latest":
		return Position{Latest: true}, nil
	}
	if ago, negative := strings.CutPrefix(text, "-"); negative {
		d, err := Duration(ago)
		if err != nil {
			return Position{}, err
		}
		return Position{Timed: true, TimeMs: now.Add(-d).UnixMilli()}, nil
	}
	ms, err := Time(completeTime(text))
	switch {
	case err == nil:
		return Position{Timed: true, TimeMs: ms}, nil
	case len(text) >= len(time.DateOnly) && text[4] == '-':
		return Position{}, fmt.Errorf("%.64q is not a time of the years 0000 to 9999, such as 2026-03-04 10:00 or 2026-03-04T10:00:00+01:00", text)
	}
	return Position{}, fmt.Errorf("%.64q is not a position; use earliest, latest, a time such as 2026-03-04T10:00:00Z, or a negative duration such as -15m", text)
}
