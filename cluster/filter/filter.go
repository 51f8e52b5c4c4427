// Package filter picks a read's records by their key and value. It does no I/O.
//
// A Filter says which records are wanted, and crosses between nodes. A Sieve applies one to the runs of a partition, where they are stored.
package filter

import (
	"bytes"

	"github.com/brocklog/brock/internal/jsonmatch"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// maxMatchValues bounds the values in a Match, each of which can cost one pass over a record.
const maxMatchValues = 256

// Filter passes the records that meet all its conditions. The zero Filter has none. Equal Filters pass the same records.
type Filter struct {
	// Key counts only with HasKey, since the empty string is a key too.
	HasKey bool
	Key    string
	// Contains is bytes that the value must have.
	Contains string
	// Match is JSON that the value must contain, as package jsonmatch defines it.
	Match string
}

// IsZero reports whether the filter has no condition.
func (f Filter) IsZero() bool { return f == Filter{} }

// Checked refuses a malformed filter. It drops a Match of {}, which means none.
func (f Filter) Checked() (Filter, error) {
	m, err := f.compile()
	if err == nil && m.pattern == nil {
		f.Match = ""
	}
	return f, err
}

// Write appends the filter to w.
func (f Filter) Write(w *wire.Writer) {
	w.Bool(f.HasKey)
	w.String(f.Key)
	w.String(f.Contains)
	w.String(f.Match)
}

// Read reads what Filter.Write wrote.
func Read(r *wire.Reader) Filter {
	return Filter{HasKey: r.Bool(), Key: r.Text(), Contains: r.Text(), Match: r.Text()}
}

// matcher is a Filter that is ready for use. A nil field is no condition.
type matcher struct {
	key, contains []byte
	pattern       *jsonmatch.Pattern
}

func (f Filter) compile() (m matcher, err error) {
	if len(f.Key) > record.MaxKeyBytes {
		return m, problem.Invalid("key has %d bytes, but no record's key has more than %d (32 KiB)", len(f.Key), record.MaxKeyBytes)
	}
	if f.HasKey {
		m.key = append([]byte{}, f.Key...)
	}
	if f.Contains != "" {
		m.contains = []byte(f.Contains)
	}
	if f.Match == "" {
		return m, nil
	}
	pattern, err := jsonmatch.Parse([]byte(f.Match))
	if err != nil {
		return m, problem.Invalid("match: %v", err)
	}
	if pattern.Values() > maxMatchValues {
		return m, problem.Invalid("match holds %d values, over the limit of %d; match on fewer", pattern.Values(), maxMatchValues)
	}
	if !pattern.IsEmptyObject() {
		m.pattern = pattern
	}
	return m, nil
}

// mayPassAny is false only if no record of the run passes. Keys and values are stored as they are,
// so one search of the run's bytes rules out most runs, with no record decoded.
func (m *matcher) mayPassAny(run record.Run) bool {
	return bytes.Contains(run.Data, m.key) && bytes.Contains(run.Data, m.contains)
}

func (m *matcher) passes(r *record.Record) bool {
	if m.key != nil && (r.Key == nil || !bytes.Equal(r.Key, m.key)) {
		return false
	}
	if !bytes.Contains(r.Value, m.contains) {
		return false
	}
	return m.pattern == nil || m.pattern.Match(r.Value)
}
