package recordjson

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// MaxDepth is how deep arrays and objects may nest in one value.
const MaxDepth = 512

// Valid reports whether text is one JSON value, in UTF-8, nested no deeper than MaxDepth.
func Valid(text []byte) bool {
	s := scanner{data: text}
	end := s.value(s.space(0), 0)
	return end != failed && s.space(end) == len(text) && utf8.Valid(text)
}

// scanner checks JSON syntax. Its methods take the index at which a token
// starts and return the index after it, or failed.
type scanner struct {
	data []byte
	// spaced is set when whitespace is skipped.
	spaced bool
	// After a failure, the byte at badAt is not what wanted describes.
	badAt  int
	wanted string
}

const (
	failed  = -1
	tooDeep = "less nesting"
)

func (s *scanner) fail(i int, wanted string) int {
	s.badAt, s.wanted = i, wanted
	return failed
}

// at returns the byte at i, or 0, which starts no token, past the end.
func (s *scanner) at(i int) byte {
	if uint(i) < uint(len(s.data)) {
		return s.data[i]
	}
	return 0
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

func isDigit(c byte) bool { return c-'0' < 10 }

func (s *scanner) space(i int) int {
	for uint(i) < uint(len(s.data)) && isSpace(s.data[i]) {
		s.spaced = true
		i++
	}
	return i
}

func (s *scanner) value(i, depth int) int {
	switch c := s.at(i); c {
	case '"':
		return s.text(i)
	case '{':
		return s.object(i, depth+1)
	case '[':
		return s.array(i, depth+1)
	case 't':
		return s.literal(i, "true")
	case 'f':
		return s.literal(i, "false")
	case 'n':
		return s.literal(i, "null")
	default:
		if c == '-' || isDigit(c) {
			return s.number(i)
		}
		return s.fail(i, "a value")
	}
}

func (s *scanner) object(i, depth int) int {
	if depth > MaxDepth {
		return s.fail(i, tooDeep)
	}
	i = s.space(i + 1)
	if s.at(i) == '}' {
		return i + 1
	}
	for {
		if s.at(i) != '"' {
			return s.fail(i, "a name in double quotes")
		}
		i = s.text(i)
		if i == failed {
			return failed
		}
		i = s.space(i)
		if s.at(i) != ':' {
			return s.fail(i, "a colon")
		}
		i = s.value(s.space(i+1), depth)
		if i == failed {
			return failed
		}
		i = s.space(i)
		switch s.at(i) {
		case ',':
			i = s.space(i + 1)
		case '}':
			return i + 1
		default:
			return s.fail(i, "a comma or }")
		}
	}
}

func (s *scanner) array(i, depth int) int {
	if depth > MaxDepth {
		return s.fail(i, tooDeep)
	}
	i = s.space(i + 1)
	if s.at(i) == ']' {
		return i + 1
	}
	for {
		i = s.value(i, depth)
		if i == failed {
			return failed
		}
		i = s.space(i)
		switch s.at(i) {
		case ',':
			i = s.space(i + 1)
		case ']':
			return i + 1
		default:
			return s.fail(i, "a comma or ]")
		}
	}
}

func (s *scanner) literal(i int, word string) int {
	for k := range len(word) {
		if s.at(i+k) != word[k] {
			return s.fail(i+k, word)
		}
	}
	return i + len(word)
}

func (s *scanner) number(i int) int {
	if s.at(i) == '-' {
		i++
	}
	if s.at(i) == '0' {
		i++
	} else {
		i = s.digits(i)
	}
	if s.at(i) == '.' {
		i = s.digits(i + 1)
	}
	if s.at(i)|0x20 == 'e' {
		i++
		if s.at(i) == '+' || s.at(i) == '-' {
			i++
		}
		i = s.digits(i)
	}
	return i
}

func (s *scanner) digits(i int) int {
	if !isDigit(s.at(i)) {
		return s.fail(i, "a digit")
	}
	i++
	for isDigit(s.at(i)) {
		i++
	}
	return i
}

// text scans a string.
func (s *scanner) text(i int) int {
	i++ // the opening quote
	for {
		i = plainEnd(s.data, i)
		switch s.at(i) {
		case '"':
			return i + 1
		case '\\':
			i = s.escape(i + 1)
			if i == failed {
				return failed
			}
		default:
			return s.fail(i, `a closing quote (inside a string, write a line end as \n and a tab as \t)`)
		}
	}
}

func (s *scanner) escape(i int) int {
	switch s.at(i) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 1
	case 'u':
		for k := i + 1; k <= i+4; k++ {
			if c := s.at(k); !isDigit(c) && (c|0x20)-'a' >= 6 {
				return s.fail(k, `four hex digits after \u`)
			}
		}
		return i + 5
	}
	return s.fail(i, `an escape such as \n, \" or \\`)
}

// plainEnd returns the index of the first quote, backslash or control character
// at or after i, or len(b). It tests eight bytes at a time.
func plainEnd(b []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(b); i += 8 {
		w := binary.LittleEndian.Uint64(b[i:])
		// A subtraction sets a byte's high bit where it borrows: at a zero byte
		// after the XOR, or below a space. Only the lowest such byte is exact.
		quotes := (w ^ ones*'"') - ones
		backslashes := (w ^ ones*'\\') - ones
		controls := w - ones*' '
		hits := (quotes | backslashes | controls) &^ w & highs
		if hits != 0 {
			return i + bits.TrailingZeros64(hits)/8
		}
	}
	for i < len(b) && b[i] >= ' ' && b[i] != '"' && b[i] != '\\' {
		i++
	}
	return i
}

// compact removes, in place, the whitespace between the tokens of valid JSON.
func compact(b []byte) []byte {
	s := scanner{data: b}
	n := 0
	for i := 0; i < len(b); {
		if b[i] == '"' {
			end := s.text(i)
			n += copy(b[n:], b[i:end])
			i = end
			continue
		}
		if !isSpace(b[i]) {
			b[n] = b[i]
			n++
		}
		i++
	}
	return b[:n]
}
