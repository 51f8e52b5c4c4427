package ingest

import (
	"encoding/binary"
	"unicode/utf8"

	"github.com/brocklog/brock/internal/problem"
)

func isASCII(data []byte) bool {
	var seen uint64
	for ; len(data) >= 8; data = data[8:] {
		seen |= binary.LittleEndian.Uint64(data)
	}
	for _, c := range data {
		seen |= uint64(c)
	}
	return seen&0x8080808080808080 == 0
}

// checkText returns data, which is not ASCII, as valid UTF-8, or refuses it. The result is valid until
// the next call. lineAt gives the line of an offset in data. Text that is read while pinned
// will be read again, so it adds no warning.
func (t *text) checkText(data []byte, lineAt func(offset int) int) ([]byte, error) {
	if utf8.Valid(data) {
		t.sawUTF8 = true
		if t.singleByte != nil && t.pinned == nil && t.wasUTF8(data) {
			t.warnings.add(lineAt(0), "read as "+t.charset+", though it is valid UTF-8; if it is garbled, leave out "+t.opts.name("charset"))
		}
		return data, nil
	}
	t.scratch = t.scratch[:0]
	firstInvalid, invalid := 0, 0
	for offset := 0; offset < len(data); {
		r, size := utf8.DecodeRune(data[offset:])
		if r == utf8.RuneError && size == 1 {
			if t.opts.InvalidText != "replace" {
				t.refusedText = true
				return nil, t.invalidText(lineAt(offset))
			}
			if invalid == 0 {
				firstInvalid = offset
			}
			invalid++
		}
		t.scratch = utf8.AppendRune(t.scratch, r)
		offset += size
	}
	if t.pinned == nil {
		t.warnings.addReplaced(lineAt(firstInvalid), invalid)
	}
	return t.scratch, nil
}

// wasUTF8 reports whether text that was decoded from a single-byte charset was valid UTF-8 before.
func (t *text) wasUTF8(decoded []byte) bool {
	t.scratch = t.scratch[:0]
	for _, r := range string(decoded) {
		original, _ := t.singleByte.EncodeRune(r)
		t.scratch = append(t.scratch, original)
	}
	return utf8.Valid(t.scratch)
}

func (t *text) invalidText(line int) error {
	replace := t.opts.set("invalid_text", "replace")
	switch {
	case t.charset != "":
		return problem.Invalid("line %d is not valid %s; pass the encoding that the data was saved in as %s, or pass %s if only a few bytes are bad",
			line, t.charset, t.opts.name("charset"), replace)
	case t.sawUTF8:
		// Another charset would garble the earlier lines.
		return problem.Invalid("line %d is not valid UTF-8, though earlier lines are; correct it, or pass %s to store U+FFFD for each bad byte",
			line, replace)
	}
	return problem.Invalid("line %d is not valid UTF-8; name the data's encoding, such as %s, or pass %s if it is UTF-8 with a few bad bytes",
		line, t.opts.set("charset", "windows-1252"), replace)
}
