package recordjson

import (
	"bytes"
	"encoding/base64"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// This file moves a Parser over tokens. Between calls p.pos is at the start of a token.

func (p *Parser) peek() byte { return p.at(p.pos) }

// advance takes a scanner method's result and returns the token that it passed.
func (p *Parser) advance(end int) ([]byte, error) {
	if end == failed {
		return nil, p.syntaxError()
	}
	if end > p.validUTF8 {
		return nil, p.utf8Error()
	}
	token := p.data[p.pos:end:end]
	p.pos = p.space(end)
	return token, nil
}

// take steps over the next token if it is the punctuation c.
func (p *Parser) take(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.pos = p.space(p.pos + 1)
	return true
}

// takeNull steps over the next token if it is null, which in a field means absent.
func (p *Parser) takeNull() bool {
	if p.peek() != 'n' || !bytes.HasPrefix(p.data[p.pos:], []byte("null")) {
		return false
	}
	p.pos = p.space(p.pos + len("null"))
	return true
}

// more reports whether an open array or object, ended by closer, has another element.
func (p *Parser) more(first bool, closer byte) (bool, error) {
	if p.take(closer) {
		return false, nil
	}
	if first || p.take(',') {
		return true, nil
	}
	return false, p.expected("a comma or " + string(closer))
}

// member moves to the value of an open object's next member, and returns its
// name. At the end of the object the name is nil.
func (p *Parser) member(first bool) ([]byte, error) {
	more, err := p.more(first, '}')
	if !more {
		return nil, err
	}
	if p.peek() != '"' {
		return nil, p.expected("a name in double quotes")
	}
	name, err := p.string("")
	if err == nil && !p.take(':') {
		err = p.expected("a colon")
	}
	return name, err
}

// raw returns the next value, without the whitespace between its tokens.
func (p *Parser) raw() ([]byte, error) {
	p.spaced = false
	end := p.value(p.pos, 0)
	spaced := p.spaced
	token, err := p.advance(end)
	if spaced {
		token = compact(token)
	}
	return token, err
}

// string returns the next value, which must be a string, unescaped. It is never nil.
func (p *Parser) string(field string) ([]byte, error) {
	if p.peek() != '"' {
		return nil, p.wrongType(field, "a string")
	}
	if end := plainEnd(p.data, p.pos+1); p.at(end) == '"' && end < p.validUTF8 {
		plain := p.data[p.pos+1 : end : end]
		p.pos = p.space(end + 1)
		return plain, nil
	}
	token, err := p.advance(p.text(p.pos))
	if err != nil {
		return nil, err
	}
	plain, ok := unescape(token[1 : len(token)-1])
	if !ok {
		return nil, p.invalid(field, `has half of a surrogate pair (\uD800 to \uDFFF), which is not text`)
	}
	return plain, nil
}

// integer returns the next value, which must be a whole number from 0 to most.
func (p *Parser) integer(field string, most int64) (int64, error) {
	if c := p.peek(); c != '-' && !isDigit(c) {
		return 0, p.wrongType(field, "an integer")
	}
	token, err := p.advance(p.number(p.pos))
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseInt(string(token), 10, 64)
	if err != nil || n < 0 || n > most {
		return 0, p.invalid(field, "must be an integer from 0 to %d, not %.40s", most, token)
	}
	return n, nil
}

// base64 returns the bytes that the next value, a string, encodes. They are never nil.
func (p *Parser) base64(field string) ([]byte, error) {
	text, err := p.string(field)
	if err != nil {
		return nil, err
	}
	encoding := base64.RawStdEncoding
	if bytes.IndexByte(text, '=') >= 0 {
		encoding = base64.StdEncoding
	}
	// Decoding in place is safe because the output always trails the input.
	n, err := encoding.Decode(text, text)
	if err != nil {
		return nil, p.invalid(field, "is not standard base64 (%v); use A-Z a-z 0-9 + / and = for padding", err)
	}
	return text[:n:n], nil
}

// unescape replaces, in place, the escapes in the inside of a valid string.
// It fails at a surrogate that has no partner.
func unescape(b []byte) (_ []byte, ok bool) {
	out := b[:0]
	for {
		plain, rest, found := bytes.Cut(b, []byte{'\\'})
		out = append(out, plain...)
		if !found {
			return out, true
		}
		if rest[0] != 'u' {
			out = append(out, unescaped[rest[0]])
			b = rest[1:]
			continue
		}
		r := hexRune(rest[1:5])
		b = rest[5:]
		if utf16.IsSurrogate(r) {
			if !bytes.HasPrefix(b, []byte(`\u`)) {
				return nil, false
			}
			r = utf16.DecodeRune(r, hexRune(b[2:6]))
			b = b[6:]
			if r == utf8.RuneError {
				return nil, false
			}
		}
		out = utf8.AppendRune(out, r)
	}
}

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func hexRune(digits []byte) (r rune) {
	for _, c := range digits {
		if !isDigit(c) {
			c = c&7 + 9 // a to f, in either case, become 10 to 15
		}
		r = r<<4 | rune(c&15)
	}
	return r
}

// validPrefix returns how many bytes at the start of b are valid UTF-8.
func validPrefix(b []byte) int {
	if utf8.Valid(b) {
		return len(b)
	}
	for i := 0; ; {
		r, size := utf8.DecodeRune(b[i:])
		if r == utf8.RuneError && size == 1 {
			return i
		}
		i += size
	}
}
