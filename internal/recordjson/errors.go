package recordjson

import (
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/brocklog/brock/internal/problem"
)

// where names a field of the thing being read, or with no field the thing itself.
func (p *Parser) where(field string) string {
	place, separator := p.path, "."
	switch {
	case p.line > 0:
		place, separator = "line "+strconv.Itoa(p.line), ": "
	case p.index >= 0:
		place = fmt.Sprintf("%s[%d]", p.path, p.index)
	}
	switch {
	case place == "" && field == "":
		return "the body"
	case place == "" || field == "":
		return place + field
	}
	return place + separator + field
}

func (p *Parser) invalid(field, format string, args ...any) *problem.Error {
	return problem.Invalid("%s %s", p.where(field), fmt.Sprintf(format, args...))
}

// wrongType reports the next value as not what a field takes, unless it is not JSON at all.
func (p *Parser) wrongType(field, want string) error {
	if p.value(p.pos, 0) == failed {
		return p.syntaxError()
	}
	return p.invalid(field, "must be %s", want)
}

// wantRecord is wrongType for what should have been a record, or a body of records.
func (p *Parser) wantRecord(want string) error {
	if p.value(p.pos, 0) == failed {
		return p.syntaxError()
	}
	return notARecord(p.invalid("", "must be %s", want))
}

func (p *Parser) expected(wanted string) error {
	p.fail(p.pos, wanted)
	return p.syntaxError()
}

func (p *Parser) syntaxError() error {
	switch {
	case p.wanted == tooDeep:
		return p.invalid("", "has JSON nested deeper than the limit of %d", MaxDepth)
	case p.badAt >= p.validUTF8 && p.validUTF8 < len(p.data):
		return p.utf8Error()
	case p.badAt >= len(p.data) && p.line > 0:
		return p.invalid("", "ends in the middle of its JSON; NDJSON has one whole record on each line")
	case p.badAt >= len(p.data):
		return p.invalid("", "is cut short: the JSON ends after %d bytes, before it is complete", len(p.data))
	}
	found, _ := utf8.DecodeRune(p.data[p.badAt:])
	return p.invalid("", "is not valid JSON: found %q at byte %d, expected %s", found, p.badAt+1, p.wanted)
}

func (p *Parser) utf8Error() error {
	return p.invalid("", "has invalid UTF-8 at byte %d; convert the text to UTF-8, or send bytes as value_base64 or key_base64", p.validUTF8+1)
}

func (p *Parser) unknown(name []byte, known string) *problem.Error {
	return problem.Invalid("%s is an unknown field; %s", p.where(printable(name)), known)
}

func (p *Parser) repeated(name []byte) error {
	return p.invalid(printable(name), "is repeated; give each field once")
}

// printable shortens a user's name for an error, and quotes it unless it is plain.
func printable(name []byte) string {
	quoted := fmt.Sprintf("%.100q", name)
	if inside := quoted[1 : len(quoted)-1]; inside != "" && inside == string(name) {
		return inside
	}
	return quoted
}
