// Package jsonmatch decides whether one JSON value contains another, as PostgreSQL's @> does for jsonb. It does no I/O.
//
// An object contains one whose members it all has, each containing the other's. An array contains one whose elements
// are each contained in some element of its own, in any order. Other values must be equal: strings after their escapes
// are undone, and numbers by their exact value. At the top alone, an array also contains each of its plain elements.
package jsonmatch

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxBytes bounds a pattern's text, and with it the work for each byte of a value.
const MaxBytes = 16 << 10

// Of members that share a name the last one counts, as in jsonb.
var lenient = jsontext.AllowDuplicateNames(true)

// Pattern is what a value must contain. It is safe for concurrent use.
type Pattern struct {
	kind     jsontext.Kind
	scalar   string
	members  map[string]*Pattern
	elements []*Pattern
	// values counts the pattern and all that it holds.
	values int
	// longest is its longest string, in quotes. A matching value with no escapes has those very bytes.
	longest []byte
}

// Parse reads a pattern. Its error says what is wrong; the caller adds the field's name.
func Parse(text []byte) (*Pattern, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("it has %d bytes, over the limit of %d", len(text), MaxBytes)
	}
	if !jsontext.Value(text).IsValid(lenient) {
		return nil, fmt.Errorf(`%.100q is not JSON (see byte %d); write one value, such as {"status":"paid"}`, text, faultAt(text)+1)
	}
	return parse(bytes.TrimSpace(text)), nil
}

// faultAt returns how many bytes at the beginning of text are right, when all of it is not one JSON value.
func faultAt(text []byte) int64 {
	in := jsontext.NewDecoder(bytes.NewBuffer(text), lenient)
	_, err := in.ReadValue()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return syntax.ByteOffset
	}
	return in.InputOffset()
}

func parse(v jsontext.Value) *Pattern {
	p := &Pattern{kind: v.Kind(), values: 1}
	switch p.kind {
	case '{':
		p.members = map[string]*Pattern{}
		for name, member := range children(v) {
			p.members[name] = parse(member)
		}
	case '[':
		for _, element := range children(v) {
			p.elements = append(p.elements, parse(element))
		}
	default:
		p.scalar = canonical(v)
	}
	p.summarise()
	return p
}

// summarise sets values and longest.
func (p *Pattern) summarise() {
	if p.kind == '"' {
		p.longest = []byte(`"` + p.scalar + `"`)
	}
	for _, part := range slices.AppendSeq(slices.Clone(p.elements), maps.Values(p.members)) {
		p.values += part.values
		if len(part.longest) > len(p.longest) {
			p.longest = part.longest
		}
	}
}

// Values counts the pattern's values, at all depths. Each can cost one pass over what is matched.
func (p *Pattern) Values() int { return p.values }

// IsEmptyObject reports whether the pattern is {}, which the API takes for no pattern.
func (p *Pattern) IsEmptyObject() bool { return p.kind == '{' && len(p.members) == 0 }

// Match reports whether value is JSON that contains the pattern.
func (p *Pattern) Match(value []byte) bool {
	if !bytes.Contains(value, p.longest) && bytes.IndexByte(value, '\\') < 0 {
		return false
	}
	v := jsontext.Value(value)
	if !v.IsValid(lenient) {
		return false
	}
	v = bytes.TrimSpace(v)
	plain := p.kind != '{' && p.kind != '['
	if plain && v.Kind() == '[' {
		return p.inSomeElement(v)
	}
	return p.in(v)
}

func (p *Pattern) in(v jsontext.Value) bool {
	if v.Kind() != p.kind {
		return false
	}
	switch p.kind {
	case '{':
		return p.inObject(v)
	case '[':
		for _, wanted := range p.elements {
			if !wanted.inSomeElement(v) {
				return false
			}
		}
		return true
	}
	return canonical(v) == p.scalar
}

func (p *Pattern) inObject(object jsontext.Value) bool {
	found := make(map[string]bool, len(p.members))
	for name, member := range children(object) {
		if wanted := p.members[name]; wanted != nil {
			found[name] = wanted.in(member)
		}
	}
	for name := range p.members {
		if !found[name] {
			return false
		}
	}
	return true
}

func (p *Pattern) inSomeElement(array jsontext.Value) bool {
	for _, element := range children(array) {
		if p.in(element) {
			return true
		}
	}
	return false
}

// children yields the members of a valid object, or the elements of a valid array with no names.
func children(v jsontext.Value) iter.Seq2[string, jsontext.Value] {
	return func(yield func(string, jsontext.Value) bool) {
		in := jsontext.NewDecoder(bytes.NewBuffer(v), lenient)
		_, err := in.ReadToken()
		for err == nil && in.PeekKind() != '}' && in.PeekKind() != ']' {
			name := ""
			if v.Kind() == '{' {
				token, _ := in.ReadToken() // A failure repeats in the next read.
				name = token.String()
			}
			var child jsontext.Value
			child, err = in.ReadValue()
			if err != nil || !yield(name, child) {
				return
			}
		}
	}
}

// canonical returns the same text for plain values of one kind that are equal.
func canonical(v jsontext.Value) string {
	switch v.Kind() {
	case '"':
		text, _ := jsontext.AppendUnquote(nil, v) // It is valid.
		return string(text)
	case '0':
		return canonicalNumber(string(v))
	}
	return ""
}

// maxExponentDigits keeps a hostile exponent from costing much. A number with a longer one equals only its own spelling.
const maxExponentDigits = 100

// canonicalNumber writes a number as digits with no zero at either end, and a power of ten.
func canonicalNumber(text string) string {
	mantissa, exponent, _ := strings.Cut(strings.ToLower(text), "e")
	unsigned := strings.TrimPrefix(mantissa, "-")
	sign := mantissa[:len(mantissa)-len(unsigned)]
	whole, fraction, _ := strings.Cut(unsigned, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return "0"
	}
	if len(exponent) > maxExponentDigits {
		return text
	}
	power := big.NewInt(int64(len(digits) - len(significant) - len(fraction)))
	if written, ok := new(big.Int).SetString(exponent, 10); ok {
		power.Add(power, written)
	}
	return sign + significant + "e" + power.String()
}
