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

// parseDate reads a date in numbers, or with an English month name in any position.
func (p *timeParser) parseDate(text string) (year int, month time.Month, day int, err error) {
	var numbers []string
	for _, token := range dateToken.FindAllString(strings.ToLower(text), 8) {
		switch named := monthNamed(token); {
		case token[0] >= '0' && token[0] <= '9':
			numbers = append(numbers, strings.TrimRight(token, "stndrh"))
		case named != 0 && month == 0:
			month = named
		case !isDateFiller(token):
			return 0, 0, 0, errNotATime
		}
	}
	switch {
	case month != 0 && len(numbers) != 2, month == 0 && len(numbers) != 3:
		return 0, 0, 0, errNotATime
	case len(numbers[0]) == 4:
		year, day = atoi(numbers[0]), atoi(numbers[len(numbers)-1])
		if month == 0 {
			month = time.Month(atoi(numbers[1]))
		}
	case len(numbers[len(numbers)-1]) != 4:
		return 0, 0, 0, errors.New("does not say which number is the year; write the year with four digits")
	case month != 0:
		year, day = atoi(numbers[1]), atoi(numbers[0])
	default:
		year = atoi(numbers[2])
		if day, month, err = p.dayAndMonth(atoi(numbers[0]), atoi(numbers[1]), dottedDate.MatchString(text)); err != nil {
			return 0, 0, 0, err
		}
	}
	if y, m, d := time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Date(); y != year || m != month || d != day {
		return 0, 0, 0, errors.New("is not a day of the calendar")
	}
	return year, month, day, nil
}

func (p *timeParser) dayAndMonth(first, second int, dotted bool) (int, time.Month, error) {
	switch order := p.opts.DateOrder; {
	case order == "mdy", order == "" && second > 12 && !dotted:
		return second, time.Month(first), nil
	case order == "dmy", dotted, first > 12, first == second:
		return first, time.Month(second), nil
	}
	return 0, 0, fmt.Errorf("is ambiguous, since the day or the month could come first; pass %s or %s",
		p.opts.set("date_order", "dmy"), p.opts.set("date_order", "mdy"))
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
