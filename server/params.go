package server

import (
	"time"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/timeparse"
)

// What a read or a list may ask for.
const (
	defaultLimit    = 1000
	maxLimit        = 100_000
	defaultMaxBytes = 4 << 20
	maxMaxBytes     = 32 << 20
	maxWait         = 5 * time.Minute
)

// integerIn returns a parameter that must lie in [least, most], or fallback if it is absent.
func integerIn[T int | int64](name string, given *T, fallback, least, most T) (T, error) {
	if given == nil {
		return fallback, nil
	}
	if *given < least || *given > most {
		return 0, problem.Invalid("%s must be from %d to %d, not %d", name, least, most, *given)
	}
	return *given, nil
}

func notNegative(name string, given *int64) error {
	if given != nil && *given < 0 {
		return problem.Invalid("%s must be 0 or more, not %d", name, *given)
	}
	return nil
}

// orZero is an optional parameter's or field's value.
func orZero[T any](optional *T) (value T) {
	if optional != nil {
		value = *optional
	}
	return value
}

// parseDuration returns a Duration parameter, or zero if it is absent.
func parseDuration(name string, text *string) (time.Duration, error) {
	if text == nil {
		return 0, nil
	}
	d, err := timeparse.Duration(*text)
	if err != nil {
		return 0, problem.Invalid("%s: %v", name, err)
	}
	return d, nil
}

// parsePosition returns a Position parameter, or earliest if it is absent.
func parsePosition(name string, text *string) (broker.Position, error) {
	if text == nil {
		return broker.Position{Kind: broker.Earliest}, nil
	}
	p, err := timeparse.ParsePosition(*text, time.Now())
	switch {
	case err != nil:
		return broker.Position{}, problem.Invalid("%s: %v", name, err)
	case p.Latest:
		return broker.Position{Kind: broker.Latest}, nil
	case p.Timed:
		return broker.Position{Kind: broker.AtTime, TimeMs: p.TimeMs}, nil
	}
	return broker.Position{Kind: broker.Earliest}, nil
}

// parseEncoding reports whether the encoding parameter asks for base64.
func parseEncoding(encoding *string) (bool, error) {
	if encoding != nil && *encoding != "base64" {
		return false, problem.Invalid("encoding must be base64 or left out, not %.100q", *encoding)
	}
	return encoding != nil, nil
}

// parsePage reads the parameters that lists share.
func parsePage(limit *int, after *string) (broker.Page, error) {
	n, err := integerIn("limit", limit, defaultLimit, 1, maxLimit)
	return broker.Page{After: orZero(after), Limit: n}, err
}

// readOptions are the parameters that fetches and polls share.
type readOptions struct {
	limits broker.Limits
	base64 bool
}

// readOptions parses them. If they ask for a wait, it reserves what the request holds meanwhile.
func (rq *request) readOptions(limit *int, maxBytes *int64, wait, encoding *string) (o readOptions, err error) {
	o.limits.Records, err = integerIn("limit", limit, defaultLimit, 1, maxLimit)
	if err != nil {
		return o, err
	}
	o.limits.Bytes, err = integerIn("max_bytes", maxBytes, defaultMaxBytes, 1, maxMaxBytes)
	if err != nil {
		return o, err
	}
	o.limits.Wait, err = parseDuration("wait", wait)
	if err != nil {
		return o, err
	}
	if o.limits.Wait > maxWait {
		return o, problem.Invalid("wait must be at most %s, not %s", timeparse.FormatDuration(maxWait), *wait)
	}
	o.base64, err = parseEncoding(encoding)
	if err != nil || o.limits.Wait == 0 {
		return o, err
	}
	return o, rq.reserveHead()
}
