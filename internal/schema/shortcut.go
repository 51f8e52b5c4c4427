package schema

import (
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// unsure is where a value ends that the shortcut cannot accept.
const unsure = -1

// The shortcut counts its work in bytes read, of which this many make one of the library's steps.
const (
	bytesPerStep = 128
	bytesPerRule = 16
)

// accepts reports whether text, which must be valid JSON, surely meets the rule, and the steps that this took.
func (r *rule) accepts(text []byte) (_ bool, steps int) {
	s := shortcut{text: text}
	end := s.value(r, s.skipSpace(0))
	return end != unsure, s.work / bytesPerStep
}

// shortcut reads valid JSON. Its methods take the index at which a value starts, and return the index after it, or unsure.
type shortcut struct {
	text  []byte
	work  int
	depth int
}

func (s *shortcut) spend(bytes int) (enough bool) {
	s.work += bytes
	return s.work <= maxValueSteps/4*bytesPerStep
}

func (s *shortcut) value(r *rule, at int) int {
	s.depth++
	end := unsure
	affordable := s.spend(bytesPerRule)
	if affordable && s.depth < maxPath && s.meetsOthers(r, at) {
		end = s.ownKeywords(r, at)
	}
	s.depth--
	return end
}

func (s *shortcut) meetsOthers(r *rule, at int) bool {
	for _, other := range r.allOf {
		if s.value(other, at) == unsure {
			return false
		}
	}
	for _, other := range r.anyOf {
		if s.value(other, at) != unsure {
			return true
		}
	}
	return len(r.anyOf) == 0
}

func (s *shortcut) ownKeywords(r *rule, at int) int {
	switch first := s.text[at]; {
	case first == '"' && r.types&stringType != 0:
		return s.string(r, at)
	case first == '"':
		return unsure
	case first != '{' && first != '[':
		return s.literal(r, at)
	case r == anything:
		return s.skipContainer(at)
	case first == '{' && r.types&objectType != 0:
		return s.object(r, at)
	case first == '[' && r.types&arrayType != 0:
		return s.array(r, at)
	}
	return unsure
}

func (s *shortcut) object(r *rule, at int) int {
	var seen uint64
	at = s.skipSpace(at + 1)
	for s.text[at] != '}' {
		nameEnd, escaped := s.skipString(at)
		m, known := r.members[string(s.text[at+1:nameEnd-1])]
		if escaped || seen&m.bit != 0 {
			return unsure
		}
		if !known {
			m.rule = r.others
		}
		seen |= m.bit
		colon := s.skipSpace(nameEnd)
		end := s.value(m.rule, s.skipSpace(colon+1))
		if end == unsure {
			return unsure
		}
		at = s.skipComma(end)
	}
	if seen&r.required != r.required {
		return unsure
	}
	return at + 1
}

func (s *shortcut) array(r *rule, at int) int {
	count := 0
	at = s.skipSpace(at + 1)
	for s.text[at] != ']' {
		end := s.value(r.items, at)
		if end == unsure {
			return unsure
		}
		count++
		at = s.skipComma(end)
	}
	if !r.itemSpan.holds(count) {
		return unsure
	}
	return at + 1
}

func (s *shortcut) string(r *rule, at int) int {
	end, escaped := s.skipString(at)
	if !r.readsText {
		return end
	}
	text := s.text[at+1 : end-1]
	if escaped {
		var err error
		text, err = jsontext.AppendUnquote(nil, s.text[at:end])
		if err != nil {
			return unsure
		}
	}
	steps := stepsToCheckFormat(r.format, len(text))
	if r.pattern != nil {
		steps += stepsToMatch(r.pattern, len(text))
	}
	affordable := s.spend(steps * bytesPerStep)
	switch {
	case !affordable, !r.length.holds(utf8.RuneCount(text)):
	case r.choices != nil && !r.choices[string(text)]:
	case r.pattern != nil && !r.pattern.Match(text):
	case r.format != nil && r.format.Validate(string(text)) != nil:
	default:
		return end
	}
	return unsure
}

// literal reads a number, a boolean or null.
func (s *shortcut) literal(r *rule, at int) int {
	end := at
	for end < len(s.text) && s.text[end] > ' ' && s.text[end] != ',' && s.text[end] != '}' && s.text[end] != ']' {
		end++
	}
	s.work += end - at
	text := s.text[at:end]
	found := typeOfLiteral(text)
	if r.types&found == 0 || (r.literals != nil && !r.literals[string(text)]) {
		return unsure
	}
	if found&(integerType|fractionType) != 0 && len(r.bounds) > 0 && !within(r.bounds, text, found) {
		return unsure
	}
	return end
}

// typeOfLiteral takes 1.0 for a fraction, which leaves it to the library where an integer is wanted.
func typeOfLiteral(text []byte) types {
	switch text[0] {
	case 'n':
		return nullType
	case 't', 'f':
		return booleanType
	}
	for _, c := range text {
		if c == '.' || c == 'e' || c == 'E' {
			return fractionType
		}
	}
	return integerType
}

// within is sure where rounding cannot matter: it keeps the order of two numbers unless it makes them equal.
func within(bounds []bound, text []byte, found types) bool {
	const exactIntegers = 1 << 53
	rounded, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return false
	}
	exact := found == integerType && math.Abs(rounded) < exactIntegers
	for _, b := range bounds {
		inside := b.sign*rounded > b.sign*b.limit
		onEdge := rounded == b.limit && exact && b.reachable
		if !inside && !onEdge {
			return false
		}
	}
	return true
}

func (s *shortcut) skipString(at int) (end int, escaped bool) {
	end = at + 1
	for s.text[end] != '"' {
		if s.text[end] == '\\' {
			escaped = true
			end++
		}
		end++
	}
	s.work += end - at
	return end + 1, escaped
}

func (s *shortcut) skipContainer(at int) int {
	start := at
	for open := 0; ; {
		switch s.text[at] {
		case '"':
			at, _ = s.skipString(at)
			continue
		case '{', '[':
			open++
		case '}', ']':
			open--
		}
		at++
		if open == 0 {
			s.work += at - start
			return at
		}
	}
}

func (s *shortcut) skipSpace(at int) int {
	for s.text[at] <= ' ' {
		at++
		s.work++
	}
	return at
}

// skipComma goes from the end of a member or an element to the next, or to the closing bracket.
func (s *shortcut) skipComma(at int) int {
	at = s.skipSpace(at)
	if s.text[at] == ',' {
		return s.skipSpace(at + 1)
	}
	return at
}
