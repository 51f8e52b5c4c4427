package ingest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brocklog/brock/internal/problem"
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
		if strings.EqualFold(name, f.name) || len(f.path) == 1 && strings.EqualFold(name, f.path[0]) {
			matches = append(matches, i)
		}
	}
	return matches
}

// fieldPicker takes a record's key and timestamp from its value. A nil one takes nothing.
type fieldPicker struct {
	opts      *Options
	warnings  *warnings
	keyParts  []*field
	timestamp *field
	times     *timeParser
	key       []byte
}

const (
	maxKeyParts = 32
	noKey       = "the record has no key"
)

func newFieldPicker(o *Options, w *warnings) (*fieldPicker, error) {
	if o.KeyField == "" && o.TimestampField == "" {
		return nil, nil
	}
	p := &fieldPicker{opts: o, warnings: w}
	names := splitList(o.KeyField)
	if slices.Contains(names, "") || len(names) > maxKeyParts {
		return nil, problem.Invalid("%s is %.100q; give 1 to %d names with commas between them", o.name("key_field"), o.KeyField, maxKeyParts)
	}
	for _, name := range names {
		p.keyParts = append(p.keyParts, newField(o.name("key_field"), name, noKey))
	}
	if o.TimestampField == "" {
		return p, nil
	}
	p.timestamp = newField(o.name("timestamp_field"), strings.TrimSpace(o.TimestampField), "the record has the server's time")
	var err error
	p.times, err = newTimeParser(o)
	return p, err
}

func (p *fieldPicker) all() []*field {
	switch {
	case p == nil:
		return nil
	case p.timestamp == nil:
		return p.keyParts
	}
	return append(slices.Clip(p.keyParts), p.timestamp)
}

// namedIn reports whether a row names one of the fields, which marks it as the header.
func (p *fieldPicker) namedIn(cells []string) bool {
	return slices.ContainsFunc(p.all(), func(f *field) bool { return len(f.columnsNamed(cells)) > 0 })
}

func (p *fieldPicker) bindColumns(names []string) error {
	if p != nil && len(p.keyParts) > 1 {
		// The comma may be part of one column's name.
		if whole := newField(p.opts.name("key_field"), p.opts.KeyField, noKey); len(whole.columnsNamed(names)) == 1 {
			p.keyParts = []*field{whole}
		}
	}
	for _, f := range p.all() {
		switch matches := f.columnsNamed(names); len(matches) {
		case 0:
			return fmt.Errorf("%s is not a column; the columns are %s", f.label, listNames(names))
		case 1:
			f.column = matches[0]
		default:
			return fmt.Errorf("%s could be %.60q or %.60q; spell it exactly", f.label, names[matches[0]], names[matches[1]])
		}
	}
	return nil
}

func (p *fieldPicker) fill(r *record.Record, src fieldSource, line int) error {
	if len(p.keyParts) > 0 {
		var err error
		if r.Key, err = p.pickKey(src, line); err != nil {
			return err
		}
	}
	if p.timestamp == nil {
		return nil
	}
	text, err := src.field(p.timestamp)
	if err != nil {
		return err
	}
	spelled := strings.TrimSpace(string(text))
	if spelled == "" {
		p.warnings.add(line, p.timestamp.whenEmpty)
		return nil
	}
	at, warning, err := p.times.parse(spelled)
	if ms := at.UnixMilli(); err == nil && (ms < timeparse.MinMs || ms > timeparse.MaxMs) {
		err = errors.New("is outside the years 0000 to 9999")
	}
	if err != nil {
		return fmt.Errorf("%s is %.60q, which %w", p.timestamp.label, spelled, err)
	}
	if warning != "" {
		p.warnings.add(line, warning)
	}
	r.TimestampMs = at.UnixMilli()
	return nil
}

// pickKey returns nil if a part is empty. Parts are escaped so that different rows never share a key.
func (p *fieldPicker) pickKey(src fieldSource, line int) ([]byte, error) {
	p.key = p.key[:0]
	var empty *field
	for i, f := range p.keyParts {
		part, err := src.field(f)
		if err != nil {
			return nil, err
		}
		if len(part) == 0 && empty == nil {
			empty = f
		}
		if len(p.keyParts) == 1 {
			p.key = append(p.key, part...)
			break
		}
		if i > 0 {
			p.key = append(p.key, ':')
		}
		for _, c := range part {
			if c == ':' || c == '\\' {
				p.key = append(p.key, '\\')
			}
			p.key = append(p.key, c)
		}
	}
	if empty != nil {
		p.warnings.add(line, empty.whenEmpty)
		return nil, nil
	}
	return p.key, nil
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
