package timeparse

import (
	"strings"
	"testing"
	"time"
)

func TestDurationReadsBackInItsLargestUnit(t *testing.T) {
	for text, want := range map[string]string{
		"0": "0s", "0s": "0s", "500ms": "500ms", "1500ms": "1500ms", "60s": "1m", "168h": "7d", "7y": "2555d",
		"1h30m": "90m", "1.5h": "90m", "0.001s": "1ms", "010s": "10s", "010.5s": "10500ms", "292y": "106580d",
	} {
		d, err := Duration(text)
		if got := FormatDuration(d); err != nil || got != want {
			t.Errorf("%q reads back as %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestDurationErrorsSayWhatToDo(t *testing.T) {
	for text, want := range map[string]string{
		"30": "needs a unit", "1.5": "needs a unit", "": "not a duration", "s": "not a duration", "1w": "not a duration",
		"1h30": "not a duration", "1 s": "not a duration", "1..2s": "not a duration", ".": "not a duration",
		"-1s": "negative", "0.5ms": "whole number", "293y": "too long", "200y200y": "too long",
		"99999999999999999999s": "too long",
	} {
		if _, err := Duration(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestTime(t *testing.T) {
	for text, want := range map[string]string{
		"2026-03-04T10:00:00Z":           "2026-03-04T10:00:00.000Z",
		"2026-03-04t10:00:00z":           "2026-03-04T10:00:00.000Z",
		"2026-03-04 10:00:00.123456789Z": "2026-03-04T10:00:00.123Z",
		"2026-03-04T10:00:00+01:00":      "2026-03-04T09:00:00.000Z",
		"2026-03-04 10:00:00 01:00":      "2026-03-04T09:00:00.000Z",
		"2026-03-04":                     "2026-03-04T00:00:00.000Z",
		"1969-12-31T23:59:59.999Z":       "1969-12-31T23:59:59.999Z",
		"0000-01-01":                     "0000-01-01T00:00:00.000Z",
		"2026-03-04T10:00:00":            "no time zone",
		"2026-02-30":                     "not an RFC 3339 time",
		"04/03/2026":                     "not an RFC 3339 time",
		"9999-12-31T23:59:59-01:00":      "outside the years",
	} {
		ms, err := Time(text)
		got := FormatTime(ms)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestPosition(t *testing.T) {
	now := time.UnixMilli(1_000_000)
	for text, want := range map[string]Position{
		"earliest": {}, "latest": {Latest: true},
		"-15m": {Timed: true, TimeMs: 100_000}, "1970-01-02": {Timed: true, TimeMs: 86_400_000},
	} {
		if got, err := ParsePosition(text, now); err != nil || got != want {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{
		"1970-01-01 09:00", "1970-01-01T9:00", "1970-01-01t09:00z", "1970-01-01 09:00:00", "1970-01-01 09:00:00.000", " 1970-01-01 09:00 UTC ",
		"1970-01-01 10:00+01:00", "1970-01-01T10:00 01:00", "1970-01-01 08:00:00 -01:00",
	} {
		if got, err := ParsePosition(text, now); err != nil || got != (Position{Timed: true, TimeMs: 9 * 3_600_000}) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"2026-03-04 24:30", "2026-03-04 10:00 CET", "2026-03-04 10", "", "15m", "-15", "--1s", "17", "Earliest", "2026-13-01"} {
		if got, err := ParsePosition(text, now); err == nil {
			t.Errorf("%q was read as %+v", text, got)
		}
	}
}

func FuzzDuration(f *testing.F) {
	for _, seed := range []string{"1h30m", "1.5d", "0", "292y", "7ms"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := Duration(text)
		if err != nil {
			return
		}
		if again, err := Duration(FormatDuration(d)); d < 0 || err != nil || again != d {
			t.Fatalf("%q is %v, and reads back as %v, %v", text, d, again, err)
		}
		if std, err := time.ParseDuration(text); err == nil && (std-d).Abs() > time.Microsecond {
			t.Fatalf("%q is %v here and %v in the standard library", text, d, std)
		}
	})
}

func FuzzTime(f *testing.F) {
	for _, seed := range []string{"2026-03-04", "2026-03-04 10:00:00.5 01:00", "-15m"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := ParsePosition(text, time.Unix(0, 0))
		if err != nil || !p.Timed {
			return
		}
		written := FormatTime(p.TimeMs)
		if again, err := Time(written); err != nil || again != p.TimeMs || written != time.UnixMilli(again).UTC().Format(layout) {
			t.Fatalf("%q is %d, written %q, read back as %d, %v", text, p.TimeMs, written, again, err)
		}
	})
}
