package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/timeparse"
)

// field is a part of each value that the user named.
type field struct {
	name   string
	label  string   // for messages: key_field "id"
	path   []string // in JSON
	column int      // in a table, once bindColumns has run
	// whenEmpty is the warning for a record that has nothing there.
	whenEmpty string
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func newField(option, name, consequence string) *field {
	f := &field{name: name, label: fmt.Sprintf("%s %.60q", option, name), path: []string{name}}
	f.whenEmpty = f.label + " is empty, so " + consequence
	if pointer, ok := strings.CutPrefix(name, "/"); ok {
		f.path = strings.Split(pointer, "/")
		for i, step := range f.path {
			f.path[i] = pointerEscapes.Replace(step)
		}
	}
	return f
}

// columnsNamed returns the positions of the columns that could be the field:
// the exact match, or else those that differ only in letter case.
func (f *field) columnsNamed(names []string) (matches []int) {
	if i := slices.Index(names, f.name); i >= 0 {
		return []int{i}
	}
	for i, name := range names {
		if strings.EqualFold(name, f.name) || (len(f.path) == 1 && strings.EqualFold(name, f.path[0])) {
			matches = append(matches, i)
		}
	}
	return matches
}

// noColumn is the column of a field that the table lacks.
const noColumn = -1

func (f *field) bindColumn(names []string) error {
	f.column = noColumn
	switch matches := f.columnsNamed(names); len(matches) {
	case 0:
		return missingField{fmt.Errorf("%s is not a column; the columns are %s", f.label, listNames(names))}
	case 1:
		f.column = matches[0]
		return nil
	default:
		return fmt.Errorf("%s could be %.60q or %.60q; spell it exactly", f.label, names[matches[0]], names[matches[1]])
	}
}

// missingField is the error for a value that has no such field, as opposed to an empty one.
type missingField struct{ error }

func isMissing(err error) bool { return errors.As(err, new(missingField)) }

// fieldPicker takes a record's key, timestamp and delivery id from its value. A nil one takes nothing.
type fieldPicker struct {
	opts     *Options
	warnings *warnings

	// Each of these is nil unless the options name it.
	key       *keyPicker
	timestamp *field
	times     *timeParser
	delivery  *field

	deliveryID string // of the last record
}

func newFieldPicker(o *Options, w *warnings) (*fieldPicker, error) {
	if o.KeyField == "" && o.TimestampField == "" && o.IdempotencyField == "" {
		return nil, nil
	}
	p := &fieldPicker{opts: o, warnings: w}
	var keyErr, timeErr error
	if o.KeyField != "" {
		p.key, keyErr = newKeyPicker(o, w)
	}
	if o.TimestampField != "" {
		p.timestamp = newField(o.name("timestamp_field"), strings.TrimSpace(o.TimestampField), "the record has the server's time")
		p.times, timeErr = newTimeParser(o)
	}
	if o.IdempotencyField != "" {
		p.delivery = newField(o.name("idempotency_field"), strings.TrimSpace(o.IdempotencyField), "a repeat could not be told")
	}
	return p, cmp.Or(keyErr, timeErr)
}

// required returns the fields that every record must have, besides its key's.
func (p *fieldPicker) required() []*field {
	return slices.DeleteFunc([]*field{p.timestamp, p.delivery}, func(f *field) bool { return f == nil })
}

// namedIn reports whether a row names one of the fields, which marks it as the header.
func (p *fieldPicker) namedIn(cells []string) bool {
	if p == nil {
		return false
	}
	fields := p.required()
	if p.key != nil {
		fields = append(fields, p.key.choices[0]...)
	}
	return slices.ContainsFunc(fields, func(f *field) bool { return len(f.columnsNamed(cells)) > 0 })
}

func (p *fieldPicker) bindColumns(names []string) error {
	if p == nil {
		return nil
	}
	if p.key != nil {
		if err := p.key.bindColumns(names); err != nil {
			return err
		}
	}
	for _, f := range p.required() {
		if err := f.bindColumn(names); err != nil {
			return err
		}
	}
	return nil
}

func (p *fieldPicker) fill(r *record.Record, src fieldSource, line int) (err error) {
	if p.key != nil {
		r.Key, err = p.key.pick(src, line)
	}
	if p.timestamp != nil && err == nil {
		r.TimestampMs, err = p.pickTimestamp(src, line)
	}
	if p.delivery != nil && err == nil {
		p.deliveryID, err = p.pickDeliveryID(src)
	}
	return err
}

func (p *fieldPicker) pickTimestamp(src fieldSource, line int) (ms int64, err error) {
	text, err := src.field(p.timestamp)
	if err != nil {
		return 0, err
	}
	spelled := strings.TrimSpace(string(text))
	if spelled == "" {
		p.warnings.add(line, p.timestamp.whenEmpty)
		return record.NoTimestamp, nil
	}
	at, warning, err := p.times.parse(spelled)
	ms = at.UnixMilli()
	if err == nil && (ms < timeparse.MinMs || ms > timeparse.MaxMs) {
		err = errors.New("is outside the years 0000 to 9999")
	}
	if err != nil {
		return 0, fmt.Errorf("%s is %.60q, which %w", p.timestamp.label, spelled, err)
	}
	if warning != "" {
		p.warnings.add(line, warning)
	}
	return ms, nil
}

// pickDeliveryID refuses a record that has none, which would otherwise lose its protection unnoticed.
func (p *fieldPicker) pickDeliveryID(src fieldSource) (string, error) {
	id, err := src.field(p.delivery)
	if err == nil && len(id) == 0 {
		err = errors.New(p.delivery.whenEmpty + "; name a field that every record fills")
	}
	return string(id), err
}

// listNames quotes the first few names for a message.
func listNames(names []string) string {
	const shown = 12
	if len(names) == 0 {
		return "none"
	}
	var quoted []string
	for _, name := range names[:min(len(names), shown)] {
		quoted = append(quoted, fmt.Sprintf("%.40q", name))
	}
	if len(names) > shown {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-shown))
	}
	return strings.Join(quoted, ", ")
}
