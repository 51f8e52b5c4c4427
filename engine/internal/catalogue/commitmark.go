package catalogue

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/brocklog/brock/engine/internal/checksum"
	"github.com/brocklog/brock/internal/record"
)

// MarkName is the commit mark's name in the data directory.
const MarkName = "commit-mark"

// markBytes counts the checksum, three numbers and a flag.
const markBytes = checksum.Bytes + 3*8 + 1

var markKey = []byte(MarkName)

// CommitMark names the last transaction synced. A journal's last frame may be torn or damaged, and looks the same
// either way. If the mark has reached it, it was whole once.
//
//  1. It is written after the transaction's sync, so it is never ahead of a sound journal.
//  2. It is not synced itself, so it may be behind, unless it is Closed.
type CommitMark struct {
	Segment, Seq uint64
	// Offsets counts those written to the segment, in all logs, and so bounds how many any one can have lost.
	Offsets record.Offset
	// Closed says that the engine was closed, and synced the mark.
	Closed bool
}

// ReadMark returns zeros if the mark is missing, torn or unreadable, which proves nothing.
func ReadMark(dir string) (CommitMark, error) {
	file, err := os.ReadFile(filepath.Join(dir, MarkName))
	gone := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EIO)
	if err != nil && !gone {
		return CommitMark{}, err
	}
	if len(file) < markBytes {
		return CommitMark{}, nil
	}
	body, err := checksum.Verify(markKey, file[:markBytes])
	if err != nil {
		return CommitMark{}, nil
	}
	return CommitMark{
		Segment: binary.LittleEndian.Uint64(body),
		Seq:     binary.LittleEndian.Uint64(body[8:]),
		Offsets: record.Offset(binary.LittleEndian.Uint64(body[16:])),
		Closed:  body[24] == 1,
	}, nil
}

// OpenMark opens the mark's file for CommitMark.Write.
func OpenMark(dir string) (*os.File, error) {
	return os.OpenFile(filepath.Join(dir, MarkName), os.O_RDWR|os.O_CREATE, 0o600)
}

// Write overwrites the mark in place, and does not sync it.
func (m CommitMark) Write(file *os.File) error {
	value := make([]byte, markBytes)
	body := value[checksum.Bytes:]
	binary.LittleEndian.PutUint64(body, m.Segment)
	binary.LittleEndian.PutUint64(body[8:], m.Seq)
	binary.LittleEndian.PutUint64(body[16:], uint64(m.Offsets))
	if m.Closed {
		body[24] = 1
	}
	checksum.Stamp(markKey, value)
	_, err := file.WriteAt(value, 0)
	return err
}
