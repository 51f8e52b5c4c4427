package engine

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

const (
	markName  = "commit-mark"
	markBytes = checksumBytes + 25
)

var markKey = []byte(markName)

// commitMark names the last transaction synced. It is written after the sync
// and is not synced itself, so it is never ahead of a sound store. Badger
// silently drops all that follows a damaged byte of its write-ahead log; a
// store that is behind the mark has done so.
type commitMark struct {
	segment, seq uint64
	// offsets counts those written to the segment, in all logs, and so bounds how many any one can have lost.
	offsets record.Offset
	// closed says that the engine was closed, and synced the mark: it is not behind either.
	closed bool
}

func (e *Engine) writeMark(closed bool) error {
	e.progress.Store(uint64(progressAt(e.active.ID, e.active.store.seq)))
	b := make([]byte, checksumBytes, markBytes)
	for _, v := range [...]uint64{e.active.ID, e.active.store.seq, uint64(e.activeOffsets)} {
		b = binary.LittleEndian.AppendUint64(b, v)
	}
	w := wire.Writer{B: b}
	w.Bool(closed)
	_, err := e.mark.WriteAt(stamp(markKey, w.B), 0)
	return err
}

// readMark returns zeros if the mark is missing or torn, which proves nothing.
func (e *Engine) readMark() (commitMark, error) {
	b, err := os.ReadFile(filepath.Join(e.dir, markName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.EIO) {
		return commitMark{}, err
	}
	body, err := checked(markKey, b[:min(len(b), markBytes)])
	if err != nil || len(b) < markBytes {
		return commitMark{}, nil
	}
	le := binary.LittleEndian
	return commitMark{le.Uint64(body), le.Uint64(body[8:]), record.Offset(le.Uint64(body[16:])), body[24] == 1}, nil
}

func (e *Engine) openMark() (err error) {
	if e.mark, err = os.OpenFile(filepath.Join(e.dir, markName), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return err
	}
	return e.writeMark(false)
}
