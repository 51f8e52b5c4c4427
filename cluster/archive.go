package cluster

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
	archiveMagic   = "BROCKBAK"
	archiveVersion = 1
	maxFrameBytes  = 1 << 30
)

// The kinds of frame. The metadata comes first, each log is followed by its pages, and the end comes last.
const (
	frameMetadata = 'M'
	frameLog      = 'L'
	framePage     = 'P'
	frameEnd      = 'E'
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type archiveWriter struct {
	out *bufio.Writer
	sum uint32
}

func newArchiveWriter(w io.Writer) *archiveWriter {
	a := &archiveWriter{out: bufio.NewWriterSize(w, 64<<10)}
	_, _ = a.out.Write(append([]byte(archiveMagic), archiveVersion)) // a bufio.Writer repeats its first error
	return a
}

func (a *archiveWriter) frame(kind byte, body []byte) error {
	head := binary.LittleEndian.AppendUint32([]byte{kind}, uint32(len(body)))
	a.sum = crc32.Update(crc32.Update(a.sum, castagnoli, head), castagnoli, body)
	_, _ = a.out.Write(head)
	_, _ = a.out.Write(body)
	_, err := a.out.Write(binary.LittleEndian.AppendUint32(nil, a.sum))
	if err == nil && kind == frameEnd {
		return a.out.Flush()
	}
	return err
}

type archiveReader struct {
	in  *bufio.Reader
	sum uint32
}

var (
	errTruncated      = errors.New("the backup is cut short; take it again, or check the copy")
	errArchiveDamaged = errors.New("the backup is damaged; take it again, or check the copy")
)

func newArchiveReader(r io.Reader) (*archiveReader, error) {
	a := &archiveReader{in: bufio.NewReaderSize(r, 64<<10)}
	head, err := a.read(len(archiveMagic) + 1)
	switch {
	case err != nil && !errors.Is(err, errTruncated):
		return nil, err
	case err != nil || !bytes.HasPrefix(head, []byte(archiveMagic)):
		return nil, errors.New("this is not a Brock backup; if it is compressed or encrypted, undo that and pipe it to `brock restore -`")
	case head[len(archiveMagic)] > archiveVersion:
		return nil, fmt.Errorf("the backup has format %d, and this release reads up to %d; restore it with a newer Brock", head[len(archiveMagic)], archiveVersion)
	}
	return a, nil
}

// read grows its buffer as the bytes come, so a damaged length costs no more memory than the input has.
func (a *archiveReader) read(n int) ([]byte, error) {
	b := bytes.NewBuffer(make([]byte, 0, min(n, 2<<20)+bytes.MinRead))
	if _, err := io.CopyN(b, a.in, int64(n)); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errTruncated
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the backup: %w", err)
	}
	return b.Bytes(), nil
}

func (a *archiveReader) frame() (kind byte, body []byte, err error) {
	head, err := a.read(5)
	if err != nil {
		return 0, nil, err
	}
	size := binary.LittleEndian.Uint32(head[1:])
	if size > maxFrameBytes {
		return 0, nil, errArchiveDamaged
	}
	if body, err = a.read(int(size) + crc32.Size); err != nil {
		return 0, nil, err
	}
	a.sum = crc32.Update(crc32.Update(a.sum, castagnoli, head), castagnoli, body[:size])
	if binary.LittleEndian.Uint32(body[size:]) != a.sum {
		return 0, nil, errArchiveDamaged
	}
	if head[0] == frameEnd {
		if _, err := a.in.ReadByte(); err == nil {
			return 0, nil, errors.New("the backup goes on after its end; restore one archive at a time")
		}
	}
	return head[0], body[:size], nil
}
