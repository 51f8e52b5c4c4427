package ingest

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

var (
	dateToken = regexp.MustCompile(`\d+(?:st|nd|rd|th)?|[a-z]+|[^ ,./-]`)
	// dottedDate is day first wherever it is written.
	dottedDate = regexp.MustCompile(`^\d\d?\. ?\d\d?\.`)
)

// dateOrders are the values of the option date_order.
var dateOrders = []string{"dmy", "mdy", "ymd"}

var errNotADay = errors.New("is not a day of the calendar")

// dateParts is a date as written: three numbers, or two and a month's name.
type dateParts struct {
	numbers []string
	month   time.Month // 0 unless it is named
	dotted  bool
}

// parseDate reads a date in numbers, or with an English month name in any position, as its midnight in UTC.
func (p *timeParser) parseDate(text string) (time.Time, error) {
	parts, ok := splitDate(text)
	if !ok {
		return time.Time{}, errNotATime
	}
	order := parts.evidentOrder(p.opts.DateOrder)
	if order == "" {
		return time.Time{}, p.askForOrder(parts)
	}
	date, ok := parts.inOrder(order)
	if !ok {
		return time.Time{}, errNotADay
	}
	return date, nil
}

func splitDate(text string) (parts dateParts, ok bool) {
	parts.dotted = dottedDate.MatchString(text)
	for _, token := range dateToken.FindAllString(strings.ToLower(text), 8) {
		switch named := monthNamed(token); {
		case token[0] >= '0' && token[0] <= '9':
			parts.numbers = append(parts.numbers, strings.TrimRight(token, "stndrh"))
		case named != 0 && parts.month == 0:
			parts.month = named
		case !isDateFiller(token):
			return parts, false
		}
	}
	if parts.month != 0 {
		return parts, len(parts.numbers) == 2
	}
	return parts, len(parts.numbers) == 3
}

// evidentOrder returns the order that the date itself shows, or else the given one if it can apply, or else "".
func (d dateParts) evidentOrder(given string) string {
	first, second := atoi(d.numbers[0]), atoi(d.numbers[1])
	switch {
	case len(d.numbers[0]) == 4:
		return "ymd"
	case len(d.numbers[len(d.numbers)-1]) != 4:
		return given // Either end could be the year.
	case given == "dmy", given == "mdy":
		return given
	case d.month != 0, d.dotted, first > 12, first == second:
		return "dmy"
	case second > 12:
		return "mdy"
	}
	return ""
}

// inOrder reads the parts in one of dateOrders, and reports whether there is such a day.
func (d dateParts) inOrder(order string) (time.Time, bool) {
	if d.month != 0 {
		order = strings.Replace(order, "m", "", 1)
	}
	part := func(letter byte) string { return d.numbers[strings.IndexByte(order, letter)] }
	month := d.month
	if month == 0 {
		month = time.Month(atoi(part('m')))
	}
	year, day := atoi(part('y')), atoi(part('d'))
	// As in POSIX, two digits mean 1969 to 2068.
	switch digits := len(part('y')); {
	case digits == 2 && year >= 69:
		year += 1900
	case digits == 2:
		year += 2000
	case digits != 4:
		return time.Time{}, false
	}
	date := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	return date, date.Year() == year && date.Month() == month && date.Day() == day
}

// askForOrder offers only the orders under which the date exists, each with its result.
func (p *timeParser) askForOrder(parts dateParts) error {
	var offers []string
	for _, order := range dateOrders {
		if date, ok := parts.inOrder(order); ok {
			offers = append(offers, p.opts.set("date_order", order)+" for "+date.Format(time.DateOnly))
		}
	}
	if len(offers) == 0 {
		return errNotADay
	}
	return fmt.Errorf("does not show the order of its day, month and year; pass %s", strings.Join(offers, ", or "))
}

// abbreviates reports whether token is name, or three letters or more of it, in lower case.
func abbreviates(token, name string) bool {
	return len(token) >= 3 && len(token) <= len(name) && strings.EqualFold(token, name[:len(token)])
}

func monthNamed(token string) time.Month {
	for month := time.January; month <= time.December; month++ {
		if abbreviates(token, month.String()) {
			return month
		}
	}
	return 0
}

func isDateFiller(token string) bool {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if abbreviates(token, day.String()) {
			return true
		}
	}
	return token == "at" || token == "of"
}
