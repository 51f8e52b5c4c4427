package ingest

import (
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/charmap"

	"github.com/brocklog/brock/internal/problem"
)

const (
	initialBufferBytes = 4 << 10
	// The buffer grows to steadyBufferBytes for a long input, and beyond only for a long record.
	steadyBufferBytes = 128 << 10
)

var utf8BOM = []byte("\xef\xbb\xbf")

// text is a buffered reader of UTF-8 that counts lines and can rewind. It never
// reads further than it must, so it keeps up with a pipe that stays open.
type text struct {
	opts     *Options
	warnings *warnings
	src      io.Reader
	err      error // from src; reported once buf is used up
	// charset is what the input was decoded from, or "" for UTF-8.
	charset string
	// singleByte is the charset's table, if it has one byte for each character.
	singleByte *charmap.Charmap
	// sawUTF8 says that some text so far was UTF-8 beyond ASCII, so no other charset explains the input.
	sawUTF8 bool
	// refusedText says that checkText has failed.
	refusedText bool
	scratch     []byte // for checkText

	buf []byte
	place
	// pinned, if set, is where rewind returns to. The bytes from there on stay in buf.
	pinned *place
	// buf[pos:noLF] has no line feed. Without it a file of CR line ends would be searched again for each line.
	noLF int
}

type place struct {
	pos     int  // of the first unread byte in buf
	line    int  // how many lines are behind pos
	afterCR bool // a line feed at pos belongs to the line before
}

// fill reads more into buf and reports whether it did. It may move buf's contents.
func (t *text) fill() bool {
	if t.err != nil {
		return false
	}
	if len(t.buf) == cap(t.buf) {
		t.makeRoom()
	}
	for t.err == nil {
		var n int
		n, t.err = t.src.Read(t.buf[len(t.buf):cap(t.buf)])
		t.buf = t.buf[:len(t.buf)+n]
		if n > 0 {
			return true
		}
	}
	return false
}

func (t *text) makeRoom() {
	drop := t.pos
	if t.pinned != nil {
		drop, t.pinned.pos = t.pinned.pos, 0
	}
	kept := t.buf[drop:]
	into := t.buf[:0]
	if size := cap(t.buf); size < steadyBufferBytes || len(kept) > size/2 {
		into = make([]byte, 0, max(2*size, initialBufferBytes))
	}
	t.buf = append(into, kept...)
	t.pos, t.noLF = t.pos-drop, max(t.noLF-drop, 0)
}

// pin remembers the current place until unpin.
func (t *text) pin() {
	here := t.place
	t.pinned = &here
}

func (t *text) rewind() { t.place, t.noLF = *t.pinned, 0 }

// unpin goes back to the pinned place and forgets it.
func (t *text) unpin() {
	t.rewind()
	t.pinned = nil
}

// peek returns the byte that is i bytes ahead, if the input is that long.
func (t *text) peek(i int) (byte, bool) {
	for t.pos+i >= len(t.buf) {
		if !t.fill() {
			return 0, false
		}
	}
	return t.buf[t.pos+i], true
}

// rawLine returns the next line without its end, which is LF, CRLF or CR.
// The line is valid until the next read.
func (t *text) rawLine() ([]byte, error) {
	if t.afterCR {
		if c, ok := t.peek(0); ok && c == '\n' {
			t.pos++
		}
		t.afterCR = false
	}
	for searched := 0; ; {
		t.noLF = max(t.noLF, t.pos)
		if i := bytes.IndexByte(t.buf[t.noLF:], '\n'); i >= 0 {
			t.noLF += i
		} else {
			t.noLF = len(t.buf)
		}
		end := t.noLF
		if i := bytes.IndexByte(t.buf[t.pos+searched:end], '\r'); i >= 0 {
			end, t.afterCR = t.pos+searched+i, true
		}
		if end < len(t.buf) {
			return t.takeLine(end, end+1), nil
		}
		searched = end - t.pos
		if searched > maxItemBytes {
			return nil, tooLong(t.line+1, "the line")
		}
		if t.fill() {
			continue
		}
		// After a failed read the last line may be cut short, so it is not given out.
		if !errors.Is(t.err, io.EOF) || searched == 0 {
			return nil, t.err
		}
		return t.takeLine(len(t.buf), len(t.buf)), nil
	}
}

func (t *text) takeLine(end, next int) []byte {
	line := t.buf[t.pos:end]
	t.pos = next
	t.line++
	return line
}

// validLine is rawLine for text that will be stored.
func (t *text) validLine() ([]byte, error) {
	line, err := t.rawLine()
	if err != nil || isASCII(line) {
		return line, err
	}
	return t.checkText(line, func(int) int { return t.line })
}

// filledLine returns the next line that is not blank. It drops the byte-order
// marks that joining files leaves behind, and DOS's end-of-file mark.
func (t *text) filledLine() ([]byte, error) {
	for {
		line, err := t.validLine()
		if err != nil {
			return nil, err
		}
		line = bytes.TrimPrefix(line, utf8BOM)
		if filled := bytes.TrimSpace(line); len(filled) > 0 && string(filled) != "\x1a" {
			return line, nil
		}
	}
}

// skipRows drops the lines that the user asked to skip. An error shows again at the next read.
func (t *text) skipRows() {
	if t.opts.SkipRows != nil {
		t.skipLines(*t.opts.SkipRows)
	}
}

// skipLines reads on until the input's first lines, that many, are behind.
func (t *text) skipLines(lines int) {
	for t.line < lines {
		if _, err := t.rawLine(); err != nil {
			return
		}
	}
}

// advance consumes n bytes and counts the lines that end in them.
func (t *text) advance(n int) {
	if n == 0 {
		return
	}
	passed := t.buf[t.pos : t.pos+n]
	t.line += t.lineEnds(passed)
	t.afterCR = passed[n-1] == '\r'
	t.pos += n
}

// lineEnds counts the line ends in bytes that start at pos.
func (t *text) lineEnds(ahead []byte) int {
	n := bytes.Count(ahead, []byte("\n"))
	if crs := bytes.Count(ahead, []byte("\r")); crs > 0 {
		n += crs - bytes.Count(ahead, []byte("\r\n"))
	}
	if t.afterCR && len(ahead) > 0 && ahead[0] == '\n' {
		n--
	}
	return n
}

func tooLong(line int, what string) error {
	return problem.New(problem.TooLarge, "line %d: %s is over %d MiB long, more than a record can hold",
		line, what, maxItemBytes>>20)
}
