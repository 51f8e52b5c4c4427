package recordjson

import (
	"bytes"
	"fmt"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// keptElements is the longest list that a Parser keeps for its next body.
const keptElements = 1024

// Parser reads the records of one request body. It overwrites the body, and the
// records point into both the body and the Parser: they are valid until Reset.
// Its errors are problems that name the field. The zero value is ready for use.
type Parser struct {
	// Reserve, if set, is asked before the Parser allocates much memory. Its error ends the parse.
	Reserve func(bytes int64) error

	scanner
	pos       int
	validUTF8 int // data[:validUTF8] is valid UTF-8

	// What is being read: a line if line > 0, else path[index], or path if index < 0.
	path  string
	index int
	line  int

	records []record.Input
	headers []record.Header
	lines   []int32 // of each record, in NDJSON
}

// Reset ends the life of the parsed records, and readies p for another body.
func (p *Parser) Reset() {
	*p = Parser{Reserve: p.Reserve, records: recycle(p.records), headers: recycle(p.headers), lines: recycle(p.lines)}
}

func recycle[T any](s []T) []T {
	if cap(s) > keptElements {
		return nil
	}
	clear(s)
	return s[:0]
}

func (p *Parser) start(data []byte) {
	p.data = data
	p.validUTF8 = validPrefix(data)
	p.pos = p.space(0)
	p.index = -1
}

func (p *Parser) atEnd() bool { return p.pos == len(p.data) }

// goesOn refuses what follows the value that was read. advice, which may be empty, continues the sentence.
func (p *Parser) goesOn(advice string) *problem.Error {
	return p.invalid("", "goes on at byte %d, after its JSON has ended%s", p.pos+1, advice)
}

// TrimBOM removes the mark that Windows tools put before UTF-8, and refuses UTF-16.
func TrimBOM(body []byte) ([]byte, error) {
	if looksLikeUTF16(body) {
		return nil, problem.Invalid("the body looks like UTF-16 or binary data; JSON must be UTF-8")
	}
	if bytes.HasPrefix(body, []byte{0x1f, 0x8b}) {
		return nil, problem.Invalid("the body looks like gzip, not JSON; send it with Content-Encoding: gzip")
	}
	return bytes.TrimPrefix(body, []byte("\xef\xbb\xbf")), nil
}

// looksLikeUTF16 looks for a byte order mark, or the zero half of an ASCII character.
func looksLikeUTF16(body []byte) bool {
	if len(body) < 2 {
		return false
	}
	return body[0] == 0 || body[1] == 0 || (body[0] >= 0xfe && body[1] >= 0xfe)
}

func errNoRecords() error {
	return problem.Invalid(`the body has no records; send {"value":…}, or {"records":[…]} with at least one`)
}

// Document reads {"records":[Record,…]} or one bare Record.
func (p *Parser) Document(body []byte) ([]record.Input, error) {
	body, err := TrimBOM(body)
	if err != nil {
		return nil, err
	}
	p.start(body)
	if p.atEnd() {
		return nil, errNoRecords()
	}
	if !p.take('{') {
		return nil, p.wantRecord(`{"records":[…]} or one record such as {"value":…}`)
	}
	name, err := p.member(true)
	if err != nil {
		return nil, err
	}
	if string(name) == "records" {
		err = p.envelope()
	} else {
		err = p.recordFrom(name)
	}
	switch {
	case err != nil:
		return nil, err
	case !p.atEnd():
		return nil, p.goesOn("").WithHint(problem.HintRecordLines, "")
	case len(p.records) == 0:
		return nil, errNoRecords()
	}
	return p.records, nil
}

func (p *Parser) envelope() error {
	if err := p.list("records"); err != nil {
		return err
	}
	name, err := p.member(false)
	switch {
	case name == nil || err != nil:
		return err
	case string(name) == "records":
		return p.repeated(name)
	}
	return p.unknown(name, "a body with records has no other field")
}

// list reads an array of records, or null, that errors call path.
func (p *Parser) list(path string) error {
	outerPath, outerIndex := p.path, p.index
	p.path, p.index = path, -1
	if !p.takeNull() {
		if !p.take('[') {
			return p.wrongType("", "an array of records")
		}
		for i := 0; ; i++ {
			more, err := p.more(i == 0, ']')
			if err != nil {
				return err
			}
			if !more {
				break
			}
			p.index = i
			if err := p.record(); err != nil {
				return err
			}
		}
	}
	p.path, p.index = outerPath, outerIndex
	return nil
}

// Lines reads NDJSON: a Record on each line that is not blank.
func (p *Parser) Lines(body []byte) ([]record.Input, error) {
	body, err := TrimBOM(body)
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(body) {
		p.line++
		p.start(bytes.TrimRight(line, "\r\n"))
		if p.atEnd() {
			continue
		}
		if err := p.record(); err != nil {
			return nil, err
		}
		if !p.atEnd() {
			return nil, p.goesOn("; NDJSON has one record on each line (curl -d strips line ends, and --data-binary does not)")
		}
		p.lines = append(p.lines, int32(p.line))
	}
	if len(p.records) == 0 {
		return nil, errNoRecords()
	}
	return p.records, nil
}

// Name is what errors call record i of a Document or of Lines.
func (p *Parser) Name(i int) string {
	if len(p.lines) > 0 {
		return fmt.Sprintf("line %d", p.lines[i])
	}
	return fmt.Sprintf("records[%d]", i)
}
