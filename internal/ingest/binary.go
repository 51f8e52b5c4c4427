package ingest

import (
	"bytes"
	"compress/gzip"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/brocklog/brock/internal/problem"
)

const (
	gzipSignature = "\x1f\x8b"
	zstdSignature = "\x28\xb5\x2f\xfd"
)

// signatures are the first bytes of files that are often mistaken for text.
var signatures = []struct{ prefix, what string }{
	{"PK\x03\x04", "a zip file or an Excel workbook; unpack it, or save the sheet as CSV"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook; save the sheet as CSV"},
	{"\xff\xfe\x00\x00", "UTF-32; save it as UTF-8"},
	{"\x00\x00\xfe\xff", "UTF-32; save it as UTF-8"},
	{"7z\xbc\xaf\x27\x1c", "a 7z archive; unpack it"},
	{"Rar!\x1a\x07", "a RAR archive; unpack it"},
	{"\xfd7zXZ\x00", "compressed with xz; unpack it"},
	{"BZh91AY&SY", "compressed with bzip2; unpack it"},
	{"\x04\x22\x4d\x18", "compressed with lz4; unpack it"},
	{"%PDF-", "a PDF document; export the data as CSV"},
	{"PAR1\x15", "a Parquet file; convert it to CSV or NDJSON"},
	{"Obj\x01", "an Avro file; convert it to CSV or NDJSON"},
	{"ARROW1\x00", "an Arrow file; convert it to CSV or NDJSON"},
	{"SQLite format 3\x00", "an SQLite database; export a table as CSV"},
	{"\x89PNG", "a PNG image; only the format raw stores such bytes"},
	{"\xff\xd8\xff", "a JPEG image; only the format raw stores such bytes"},
}

// refuseBinary names the kind of an input that is known not to be text.
func refuseBinary(t *text) error {
	what := binaryKind(t)
	switch {
	case t.startsWith(gzipSignature):
		what = compressedKind(t, "gzip")
	case t.startsWith(zstdSignature):
		what = compressedKind(t, "zstd")
	}
	if what == "" {
		return nil
	}
	return notJSON{problem.Invalid("the data is %s", what)}
}

// binaryKind returns what the input is and what to do about it, or "".
func binaryKind(t *text) string {
	for _, s := range signatures {
		if t.startsWith(s.prefix) {
			return s.what
		}
	}
	if isTar(t) {
		return "a tar archive; unpack it, and give each file on its own"
	}
	return ""
}

// isTar waits for the signature, which lies deep in a tar header, only after the NUL that ends the
// first file's name. A short line in a pipe is therefore not held back.
func isTar(t *text) bool {
	const firstNULBefore, signatureAt, signature = 108, 257, "ustar"
	for i := range firstNULBefore {
		c, ok := t.peek(i)
		switch {
		case !ok, c == '\n', c == '\r', c == '{', c == '"':
			return false
		case c == 0 && i > 1:
			if next, _ := t.peek(i + 1); next != 0 && i < 99 {
				return false // UTF-16
			}
			_, ok = t.peek(signatureAt + len(signature) - 1)
			return ok && bytes.HasPrefix(t.buf[t.pos+signatureAt:], []byte(signature))
		}
	}
	return false
}

// compressedKind looks inside, since advice to unpack an archive in transit would only lead to a second refusal.
func compressedKind(t *text, method string) string {
	if inside := binaryKind(&text{src: bytes.NewReader(unpackStart(t.unread(), method))}); inside != "" {
		return "compressed with " + method + ", and inside that " + inside
	}
	if t.opts.AsFlags {
		return "compressed with " + method + " twice; unpack it"
	}
	return "compressed with " + method + "; unpack it, or send it with Content-Encoding: " + method
}

// unpackStart returns the first bytes that packed holds, as far as they can be read.
func unpackStart(packed io.Reader, method string) []byte {
	const startBytes, maxWindowBytes = 512, 8 << 20
	var unpacked io.Reader
	if method == "gzip" {
		r, err := gzip.NewReader(packed)
		if err != nil {
			return nil
		}
		unpacked = r
	} else {
		r, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes))
		if err != nil {
			return nil
		}
		defer r.Close()
		unpacked = r
	}
	start, _ := io.ReadAll(io.LimitReader(unpacked, startBytes))
	return start
}
