package ingest

import (
	"bytes"
	"encoding/binary"
	"io"
	"net/url"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"

	"github.com/brocklog/brock/internal/problem"
)

// undecodable stands for input that its charset cannot explain. It is never
// valid UTF-8, so the check of each line finds it and names the line.
const undecodable = 0xff

// openText returns src as UTF-8. A byte-order mark wins over the charset option.
func openText(src io.Reader, o *Options, w *warnings) (*text, error) {
	charset, err := canonicalCharset(o)
	if err != nil {
		return nil, err
	}
	t := &text{opts: o, warnings: w, src: src}
	if err := refuseBinary(t); err != nil {
		return nil, err
	}
	first, _ := t.peek(0)
	second, hasSecond := t.peek(1)
	switch {
	case t.startsWith(string(utf8BOM)):
		t.pos, charset = len(utf8BOM), ""
	case first == 0xff && second == 0xfe:
		t.pos, charset = 2, "utf-16le"
	case first == 0xfe && second == 0xff:
		t.pos, charset = 2, "utf-16be"
	case !hasSecond || (charset != "" && charset != "utf-16le"):
	case first != 0 && second == 0:
		charset = "utf-16le"
	case first == 0 && second != 0:
		charset = "utf-16be"
	}
	if charset == "" {
		return t, nil
	}
	decoded := transform.NewReader(t.unread(), newDecoder(charset))
	return &text{opts: o, warnings: w, src: decoded, charset: charset, singleByte: singleByteTable(charset)}, nil
}

// singleByteTable returns nil unless the charset has one byte for each character.
func singleByteTable(charset string) *charmap.Charmap {
	encoding, _ := htmlindex.Get(charset)
	table, _ := encoding.(*charmap.Charmap)
	return table
}

// CharsetFor returns the charset in which to read a body of this type. Many senders label
// UTF-8 as ISO-8859-1, and text in such a charset is hardly ever valid UTF-8 by chance.
func (m MediaType) CharsetFor(body []byte, format Format) string {
	if m.Charset == "" || format == Raw {
		return ""
	}
	if format == Form {
		unescaped, _ := url.QueryUnescape(string(body)) // The Reader reports a bad escape.
		body = []byte(unescaped)
	}
	// UTF-16 and ISO-2022 can be valid UTF-8 too, but then they hold NUL or ESC.
	if !utf8.Valid(body) || bytes.IndexByte(body, 0) >= 0 {
		return m.Charset
	}
	isJSON := (format == JSON || format == NDJSON) && bytes.IndexByte(body, 0x1b) < 0
	charset, _ := canonicalCharset(&Options{Charset: m.Charset}) // The Reader reports an unknown one.
	if isJSON || singleByteTable(charset) != nil {
		return ""
	}
	return m.Charset
}

// unread returns the rest of the input. The text must not be read after that.
func (t *text) unread() io.Reader {
	return io.MultiReader(bytes.NewReader(t.buf[t.pos:]), remainder{t})
}

// remainder reads what a text has not buffered.
type remainder struct{ t *text }

func (r remainder) Read(p []byte) (int, error) {
	if r.t.err != nil {
		return 0, r.t.err
	}
	return r.t.src.Read(p)
}

func (t *text) startsWith(prefix string) bool {
	for i := range len(prefix) {
		if c, ok := t.peek(i); !ok || c != prefix[i] {
			return false
		}
	}
	return true
}

// canonicalCharset returns the standard name of the user's charset, or "" for UTF-8.
func canonicalCharset(o *Options) (string, error) {
	given := strings.ToLower(strings.TrimSpace(o.Charset))
	switch given {
	case "", "ascii", "us-ascii", "utf-8-sig":
		return "", nil
	case "latin-1":
		given = "latin1"
	case "utf16":
		given = "utf-16"
	}
	if encoding, err := htmlindex.Get(given); err == nil {
		switch name, _ := htmlindex.Name(encoding); name {
		case "utf-8":
			return "", nil
		case "replacement":
		default:
			return name, nil
		}
	}
	return "", problem.Invalid("%s %.40q is not known; use a name such as utf-8, utf-16, windows-1252, iso-8859-2 or shift_jis",
		o.name("charset"), o.Charset)
}

func newDecoder(charset string) transform.Transformer {
	switch charset {
	case "utf-16le":
		return utf16Decoder{order: binary.LittleEndian}
	case "utf-16be":
		return utf16Decoder{order: binary.BigEndian}
	}
	encoding, _ := htmlindex.Get(charset)
	return strictDecoder{encoding.NewDecoder()}
}

// strictDecoder turns the U+FFFD that a legacy decoder writes for bad input into undecodable.
type strictDecoder struct{ transform.Transformer }

func (d strictDecoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	nDst, nSrc, err = d.Transformer.Transform(dst, src, atEOF)
	if replacement := []byte(string(utf8.RuneError)); bytes.Contains(dst[:nDst], replacement) {
		nDst = copy(dst, bytes.ReplaceAll(dst[:nDst], replacement, []byte{undecodable}))
	}
	return nDst, nSrc, err
}

// utf16Decoder tells a broken surrogate pair from a real U+FFFD, which x/text's decoder does not.
type utf16Decoder struct {
	transform.NopResetter
	order binary.ByteOrder
}

func (d utf16Decoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	for nSrc < len(src) {
		if len(dst)-nDst < utf8.UTFMax {
			return nDst, nSrc, transform.ErrShortDst
		}
		r, size, ok := d.decode(src[nSrc:])
		switch {
		case size > len(src)-nSrc && !atEOF:
			return nDst, nSrc, transform.ErrShortSrc
		case ok:
			nDst += utf8.EncodeRune(dst[nDst:], r)
		default:
			dst[nDst] = undecodable
			nDst++
		}
		nSrc = min(nSrc+size, len(src))
	}
	return nDst, nSrc, nil
}

// decode returns the first character of src and the bytes that it needs, which may be more than src has.
func (d utf16Decoder) decode(src []byte) (r rune, size int, ok bool) {
	if len(src) < 2 {
		return 0, 2, false
	}
	r = rune(d.order.Uint16(src))
	if !utf16.IsSurrogate(r) {
		return r, 2, true
	}
	if len(src) < 4 {
		return 0, 4, false
	}
	r = utf16.DecodeRune(r, rune(d.order.Uint16(src[2:])))
	if r == utf8.RuneError {
		return 0, 2, false
	}
	return r, 4, true
}
