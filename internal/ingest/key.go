package ingest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/brocklog/brock/internal/problem"
)

const maxKeyParts = 32

// keyPicker makes a record's key from the first of its choices whose fields are all filled.
type keyPicker struct {
	opts     *Options
	warnings *warnings
	// choices are key_field and then the fallbacks. All have the same number of parts, so that their keys can be equal.
	choices [][]*field
	// whenMissing is the warning for a record that lacks every choice.
	whenMissing string
	key         []byte
}

func newKeyPicker(o *Options, w *warnings) (*keyPicker, error) {
	k := &keyPicker{opts: o, warnings: w}
	parts, partsErr := k.fields("key_field", o.KeyField)
	fallbacks, fallbacksErr := k.fields("key_fallback", o.KeyFallback)
	if err := cmp.Or(partsErr, fallbacksErr); err != nil {
		return nil, err
	}
	if len(fallbacks)%len(parts) != 0 {
		return nil, problem.Invalid("%s has %d parts, so %s needs as many, or its keys would never equal the others",
			o.name("key_field"), len(parts), o.name("key_fallback"))
	}
	k.choices = slices.AppendSeq([][]*field{parts}, slices.Chunk(fallbacks, len(parts)))
	k.whenMissing = fmt.Sprintf("%s %.60q is missing, so the record has no key", o.name("key_field"), o.KeyField)
	return k, nil
}

func (k *keyPicker) fields(option, list string) ([]*field, error) {
	names := splitList(list)
	if slices.Contains(names, "") || len(names) > maxKeyParts {
		return nil, problem.Invalid("%s is %.100q; give 1 to %d names with commas between them", k.opts.name(option), list, maxKeyParts)
	}
	var fields []*field
	for _, name := range names {
		fields = append(fields, k.field(option, name))
	}
	return fields, nil
}

func (k *keyPicker) field(option, name string) *field {
	consequence := "the record has no key"
	if k.opts.KeyFallback == "" {
		consequence += "; if another field holds it, pass " + k.opts.name("key_fallback")
	}
	return newField(k.opts.name(option), name, consequence)
}

// bindColumns needs the columns of one choice, unless the key is optional.
func (k *keyPicker) bindColumns(names []string) error {
	// The comma may be part of one column's name.
	if whole := k.field("key_field", k.opts.KeyField); len(k.choices) == 1 && len(whole.columnsNamed(names)) == 1 {
		k.choices[0] = []*field{whole}
	}
	var firstMissing error
	usable := k.opts.KeyOptional
	for _, parts := range k.choices {
		var missing error
		for _, f := range parts {
			err := f.bindColumn(names)
			if err != nil && !isMissing(err) {
				return err
			}
			missing = cmp.Or(missing, err)
		}
		usable = usable || missing == nil
		firstMissing = cmp.Or(firstMissing, missing)
	}
	if usable {
		return nil
	}
	return firstMissing
}

// pick returns nil, with a warning, for a record that has no key.
func (k *keyPicker) pick(src fieldSource, line int) ([]byte, error) {
	var firstEmpty *field
	var firstMissing error
	for _, parts := range k.choices {
		empty, err := k.join(src, parts)
		switch {
		case err == nil && empty == nil:
			return k.key, nil
		case err == nil:
			firstEmpty = cmp.Or(firstEmpty, empty)
		case isMissing(err):
			firstMissing = cmp.Or(firstMissing, err)
		default:
			return nil, err
		}
	}
	switch {
	case firstEmpty != nil:
		k.warnings.add(line, firstEmpty.whenEmpty)
	case k.opts.KeyOptional:
		k.warnings.add(line, k.whenMissing)
	default:
		return nil, fmt.Errorf("%w. To store such a record with no key, pass %s", firstMissing, k.opts.set("key_optional", "true"))
	}
	return nil, nil
}

// join sets k.key from the parts, and returns the first that is empty. The parts
// of a composite key are escaped, so that different rows never share a key.
func (k *keyPicker) join(src fieldSource, parts []*field) (empty *field, err error) {
	k.key = k.key[:0]
	for i, f := range parts {
		part, err := src.field(f)
		if err != nil {
			return nil, err
		}
		if len(part) == 0 && empty == nil {
			empty = f
		}
		if len(parts) == 1 {
			k.key = append(k.key, part...)
			break
		}
		if i > 0 {
			k.key = append(k.key, ':')
		}
		for _, c := range part {
			if c == ':' || c == '\\' {
				k.key = append(k.key, '\\')
			}
			k.key = append(k.key, c)
		}
	}
	return empty, nil
}
