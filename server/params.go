package server

import (
	"cmp"
	"slices"
	"time"

	"github.com/brocklog/brock/cluster"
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

// parseDuration returns a Duration parameter, or fallback if it is absent.
func parseDuration(name string, text *string, fallback time.Duration) (time.Duration, error) {
	if text == nil {
		return fallback, nil
	}
	d, err := timeparse.Duration(*text)
	if err != nil {
		return 0, problem.Invalid("%s: %v", name, err)
	}
	return d, nil
}

// parsePosition returns a Position parameter, or earliest if it is absent.
func parsePosition(name string, text *string) (cluster.Position, error) {
	if text == nil {
		return cluster.Position{}, nil
	}
	switch p, err := timeparse.ParsePosition(*text, time.Now()); {
	case err != nil:
		return cluster.Position{}, problem.Invalid("%s: %v", name, err)
	case p.Latest:
		return cluster.Position{Kind: cluster.Latest}, nil
	case p.Timed:
		return cluster.Position{Kind: cluster.AtTime, TimeMs: p.TimeMs}, nil
	}
	return cluster.Position{Kind: cluster.Earliest}, nil
}

// parseEncoding reports whether the encoding parameter asks for base64.
func parseEncoding[T ~string](encoding *T) (bool, error) {
	if encoding != nil && *encoding != "base64" {
		return false, problem.Invalid("encoding must be base64 or left out, not %.100q", string(*encoding))
	}
	return encoding != nil, nil
}

// readOptions are the parameters that fetches and polls share.
type readOptions struct {
	budget cluster.Budget
	wait   time.Duration
	base64 bool
}

func parseReadOptions[E ~string](limit *int, maxBytes *int64, wait *string, encoding *E) (o readOptions, err error) {
	if o.budget.Records, err = integerIn("limit", limit, defaultLimit, 1, maxLimit); err != nil {
		return o, err
	}
	if o.budget.Bytes, err = integerIn("max_bytes", maxBytes, defaultMaxBytes, 1, maxMaxBytes); err != nil {
		return o, err
	}
	if o.wait, err = parseDuration("wait", wait, 0); err != nil {
		return o, err
	}
	if o.wait > maxWait {
		return o, problem.Invalid("wait must be at most %s, not %s", timeparse.FormatDuration(maxWait), *wait)
	}
	o.base64, err = parseEncoding(encoding)
	return o, err
}

// listPage applies limit and after to a list that is sorted by name.
func listPage[T any](sorted []T, name func(T) string, limit *int, after *string) (page []T, hasMore bool, err error) {
	n, err := integerIn("limit", limit, defaultLimit, 1, maxLimit)
	if err != nil {
		return nil, false, err
	}
	if after != nil {
		i, found := slices.BinarySearchFunc(sorted, *after, func(item T, after string) int { return cmp.Compare(name(item), after) })
		if found {
			i++
		}
		sorted = sorted[i:]
	}
	return sorted[:min(n, len(sorted))], len(sorted) > n, nil
}
