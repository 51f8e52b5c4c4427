package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // The container image has no zone files.

	"github.com/brocklog/brock/internal/problem"
)

// timeParser reads timestamps as files spell them. Its errors continue the
// sentence `the field is "…", which`.
type timeParser struct {
	opts *Options
	zone *time.Location
	unit time.Duration // of numbers; 0 if the user gave none
}

var timestampUnits = map[string]time.Duration{
	"": 0, "s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond,
}

var errNotATime = errors.New("is not a time; write it as 2026-03-04T10:00:00Z or 2026-03-04 10:00:00")

func newTimeParser(o *Options) (*timeParser, error) {
	unit, ok := timestampUnits[o.TimestampUnit]
	if !ok {
		return nil, problem.Invalid("%s is %.40q; use s, ms, us or ns", o.name("timestamp_unit"), o.TimestampUnit)
	}
	if o.DateOrder != "" && !slices.Contains(dateOrders, o.DateOrder) {
		return nil, problem.Invalid("%s is %.40q; use dmy, mdy or ymd", o.name("date_order"), o.DateOrder)
	}
	p := &timeParser{opts: o, unit: unit}
	// In a URL an unescaped + arrives as a space.
	p.zone, ok = fixedZone(strings.Replace(o.Timezone, " ", "+", 1))
	if ok {
		return p, nil
	}
	var err error
	p.zone, err = time.LoadLocation(o.Timezone)
	if err != nil {
		return nil, problem.Invalid("%s %.60q is not known; use a name such as Europe/Berlin, or an offset such as -05:00",
			o.name("timezone"), o.Timezone)
	}
	return p, nil
}

var offsetPattern = regexp.MustCompile(`^([+-])(\d\d?)(?::?([0-5]\d))?$`)

func fixedZone(offset string) (*time.Location, bool) {
	m := offsetPattern.FindStringSubmatch(offset)
	if m == nil || atoi(m[2]) > 23 {
		return nil, false
	}
	seconds := atoi(m[2])*3600 + atoi(m[3])*60
	if m[1] == "-" {
		seconds = -seconds
	}
	return time.FixedZone(offset, seconds), true
}

// atoi reads digits that a pattern has matched. No digits are 0.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func (p *timeParser) parse(text string) (at time.Time, warning string, err error) {
	// The two commonest spellings skip the patterns, which are ten times slower.
	if len(text) > 10 && text[10] == 'T' {
		if at, err := time.Parse(time.RFC3339, text); err == nil {
			return at, "", nil
		}
	} else if len(text) > 10 && text[10] == ' ' {
		if wall, err := time.Parse(time.DateTime, text); err == nil {
			return p.inZone(wall, "")
		}
	}
	if spelled, ok := p.spellDigits(text); ok {
		return p.parseSpelled(spelled)
	}
	if numberPattern.MatchString(text) {
		at, err = p.parseNumber(text)
		return at, "", err
	}
	return p.parseSpelled(text)
}

var (
	compactPattern = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)[Tt ](\d\d):?(\d\d):?(\d\d)`)
	// clockPattern matches a time of day and its zone, anywhere after the date has begun.
	clockPattern = regexp.MustCompile(`(?i)[ T:,_](\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?` +
		`(?: ?([ap])\.?m\b\.?)?` +
		`(?: ?([a-z]{1,5})\b)?(?: ?([+-][\d:]+)(?: [a-z]{3,5}\b| [+-]\d+)?)?` +
		`(?: ?\([^)]*\)|\[[^]]*\])?`)
)

func (p *timeParser) parseSpelled(text string) (time.Time, string, error) {
	text = strings.Join(strings.Fields(text), " ")
	text = compactPattern.ReplaceAllString(text, "$1-$2-$3 $4:$5:$6")
	clock := clockPattern.FindStringSubmatch(text)
	if clock == nil {
		clock = make([]string, clockPattern.NumSubexp()+1)
	} else {
		text = strings.Replace(text, clock[0], " ", 1)
	}
	date, err := p.parseDate(text)
	if err != nil {
		return time.Time{}, "", err
	}
	year, month, day := date.Date()
	hour := atoi(clock[1])
	minute := atoi(clock[2])
	second := atoi(clock[3])
	nanos := atoi((clock[4] + "000000000")[:9])
	if half := strings.ToLower(clock[5]); half != "" {
		if hour > 12 {
			return time.Time{}, "", errNotATime
		}
		hour %= 12
		if half == "p" {
			hour += 12
		}
	}
	endOfDay := hour == 24 && minute+second+nanos == 0
	if (hour > 23 && !endOfDay) || minute > 59 || second > 60 {
		return time.Time{}, "", errors.New("is not a time of day")
	}

	abbreviation, offset := strings.ToUpper(clock[6]), clock[7]
	if abbreviation == "Z" || abbreviation == "UTC" || abbreviation == "GMT" || abbreviation == "UT" {
		abbreviation, offset = "", cmp.Or(offset, "+0")
	}
	if offset == "" {
		return p.inZone(time.Date(year, month, day, hour, minute, second, nanos, time.UTC), abbreviation)
	}
	zone, ok := fixedZone(offset)
	if !ok || abbreviation != "" {
		return time.Time{}, "", errNotATime
	}
	return time.Date(year, month, day, hour, minute, second, nanos, zone), "", nil
}

// inZone returns the moment at which the clocks of the user's zone read wall.
// An abbreviation such as CST has several meanings, so it counts only if that zone uses it.
func (p *timeParser) inZone(wall time.Time, abbreviation string) (time.Time, string, error) {
	if p.zone == time.UTC && abbreviation == "" {
		return wall, "", nil
	}
	// Around a change of the clocks, the offsets of the day before and the day after both may fit, or neither.
	var found []time.Time
	for _, shift := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(shift).In(p.zone).Zone()
		at := wall.Add(-time.Duration(offset) * time.Second)
		name, actual := at.In(p.zone).Zone()
		if actual == offset && (abbreviation == "" || abbreviation == name) {
			found = append(found, at)
		}
	}
	switch {
	case len(found) == 0 && abbreviation != "":
		return time.Time{}, "", fmt.Errorf("names its zone by an abbreviation; %s", p.adviseZone(wall, abbreviation))
	case len(found) == 0:
		return time.Time{}, "", fmt.Errorf("the clocks of %s skipped; check %s", p.zone, p.opts.name("timezone"))
	case len(found) == 2 && !found[0].Equal(found[1]):
		return found[0], "the clocks went back, so this time happened twice; the earlier one is stored", nil
	}
	return found[0], "", nil
}

// commonZones are the zones that advice can name.
var commonZones = []string{
	"America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles", "America/Anchorage", "America/Halifax", "Pacific/Honolulu",
	"Europe/London", "Europe/Lisbon", "Europe/Berlin", "Europe/Athens", "Europe/Moscow", "Africa/Johannesburg", "Asia/Jerusalem",
	"Asia/Kolkata", "Asia/Shanghai", "Asia/Hong_Kong", "Asia/Seoul", "Asia/Tokyo", "Australia/Perth", "Australia/Sydney", "Pacific/Auckland",
}

// adviseZone offers only zones that used the abbreviation at that time.
func (p *timeParser) adviseZone(wall time.Time, abbreviation string) string {
	var offers []string
	for _, name := range commonZones {
		zone, err := time.LoadLocation(name)
		if err != nil {
			continue
		}
		if used, _ := wall.In(zone).Zone(); used == abbreviation {
			offers = append(offers, p.opts.set("timezone", name))
		}
	}
	if len(offers) == 0 {
		return fmt.Sprintf("pass as %s the IANA name of a zone that used %s on that day, or write an offset such as -05:00 in its place",
			p.opts.name("timezone"), abbreviation)
	}
	return "pass the zone that is meant, such as " + strings.Join(offers, " or ")
}
