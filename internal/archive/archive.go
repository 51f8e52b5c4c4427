// Package archive reads and writes the framing of a backup. It does not know what the frames hold.
package archive

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// An archive is its magic, a version byte, and frames. A frame is a kind, a
// length, that many bytes, and a CRC-32C of everything in the archive's frames
// so far, so one that is missing or out of order is noticed too.
const (
	magic         = "BROCKBAK"
	maxFrameBytes = 1 << 30
)

// Version says what an archive may hold.
type Version byte

// The versions. The numbers are stored.
const (
	// Plain is what every release restores.
	Plain Version = 1
	// Compressed may hold compressed batches, and all else that came with storage format 2.
	Compressed Version = 2

	newest = Compressed
)

// The kinds of frame. The metadata comes first, each log is followed by its pages, and the end comes last.
const (
	Metadata = 'M'
	Log      = 'L'
	Page     = 'P'
	End      = 'E'
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Writer writes an archive, which is whole once it has written End.
type Writer struct {
	out *bufio.Writer
	sum uint32
}

// NewWriter begins an archive. It buffers, so w sees nothing until there is a good deal or an End.
func NewWriter(w io.Writer, version Version) *Writer {
	a := &Writer{out: bufio.NewWriterSize(w, 64<<10)}
	_, _ = a.out.Write(append([]byte(magic), byte(version))) // a bufio.Writer repeats its first error
	return a
}

// Frame writes one frame.
func (a *Writer) Frame(kind byte, body []byte) error {
	head := binary.LittleEndian.AppendUint32([]byte{kind}, uint32(len(body)))
	a.sum = crc32.Update(crc32.Update(a.sum, castagnoli, head), castagnoli, body)
	_, _ = a.out.Write(head)
	_, _ = a.out.Write(body)
	_, err := a.out.Write(binary.LittleEndian.AppendUint32(nil, a.sum))
	if err == nil && kind == End {
		return a.out.Flush()
	}
	return err
}

// Reader reads an archive, and checks each frame before it returns it.
type Reader struct {
	in  *bufio.Reader
	sum uint32
}

// What can be wrong with an archive.
var (
	ErrTruncated = errors.New("the backup is cut short; take it again, or check the copy")
	ErrDamaged   = errors.New("the backup is damaged; take it again, or check the copy")
)

// NewReader refuses what is not an archive, or is a newer one.
func NewReader(r io.Reader) (*Reader, error) {
	a := &Reader{in: bufio.NewReaderSize(r, 64<<10)}
	head, err := a.read(len(magic) + 1)
	switch {
	case err != nil && !errors.Is(err, ErrTruncated):
		return nil, err
	case err != nil || !bytes.HasPrefix(head, []byte(magic)):
		return nil, errors.New("this is not a Brock backup; if it is compressed or encrypted, undo that and pipe it to `brock restore -`")
	case Version(head[len(magic)]) > newest:
		return nil, fmt.Errorf("the backup has format %d, and this release reads up to %d; restore it with a newer Brock", head[len(magic)], newest)
	}
	return a, nil
}

// read grows its buffer as the bytes come, so a damaged length costs no more memory than the input has.
func (a *Reader) read(n int) ([]byte, error) {
	b := bytes.NewBuffer(make([]byte, 0, min(n, 2<<20)+bytes.MinRead))
	if _, err := io.CopyN(b, a.in, int64(n)); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, ErrTruncated
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the backup: %w", err)
	}
	return b.Bytes(), nil
}

// Frame reads the next frame.
func (a *Reader) Frame() (kind byte, body []byte, err error) {
	head, err := a.read(5)
	if err != nil {
		return 0, nil, err
	}
	size := binary.LittleEndian.Uint32(head[1:])
	if size > maxFrameBytes {
		return 0, nil, ErrDamaged
	}
	if body, err = a.read(int(size) + crc32.Size); err != nil {
		return 0, nil, err
	}
	a.sum = crc32.Update(crc32.Update(a.sum, castagnoli, head), castagnoli, body[:size])
	if binary.LittleEndian.Uint32(body[size:]) != a.sum {
		return 0, nil, ErrDamaged
	}
	if head[0] == End {
		if _, err := a.in.ReadByte(); err == nil {
			return 0, nil, errors.New("the backup goes on after its end; restore one archive at a time")
		}
	}
	return head[0], body[:size], nil
}

// Check reads r to its end, and returns nil only for a whole archive.
func Check(r io.Reader) error {
	a, err := NewReader(r)
	for kind := byte(0); err == nil && kind != End; {
		kind, _, err = a.Frame()
	}
	return err
}
