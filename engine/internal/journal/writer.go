package journal

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"unsafe"

	"github.com/brocklog/brock/engine/internal/disk"
)

const (
	// blockBytes is what a write that bypasses the cache must be aligned to, in memory and in the file.
	blockBytes = 4 << 10
	// bufferBytes is the most that one write takes. A larger frame takes several, and still one sync.
	bufferBytes = 2 << 20

	// A sync that must also grow the file writes its metadata too. So while frames are small, one that grows it brings
	// aheadBytes of zeros along, for the next ones to overwrite. For large ones, that would cost more than it saves.
	smallFrameBytes = 16 << 10
	aheadBytes      = 256 << 10
)

// Writer appends to a new journal. One goroutine at a time uses it.
//
//  1. A frame is written only after the one before it is synced, so only the last can be torn.
//  2. Writes are of whole blocks. They repeat the synced bytes of the first block unchanged, so a torn write cannot harm those.
//  3. Only zeros follow the last frame.
type Writer struct {
	file *os.File
	tag  Tag
	// direct says that writes bypass the page cache, which nobody would read them from.
	direct    bool
	fileBytes int64
	// usualFrameBytes is a running average.
	usualFrameBytes int64

	// buf holds the file's bytes from bufAt on. Between frames that is the last block, as far as it is used.
	buf   []byte
	bufAt int64
	// head is reused to encode each frame's.
	head []byte
}

// Create durably makes an empty journal in dir.
func Create(dir string) (*Writer, error) {
	file, err := os.OpenFile(filepath.Join(dir, FileName), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	err = errors.Join(file.Sync(), disk.SyncDir(dir))
	if err != nil {
		_ = file.Close() // the reason to report is err
		return nil, err
	}
	w := &Writer{file: file, tag: newTag()}
	w.direct = disk.SetDirect(file, true) == nil
	return w, nil
}

func newTag() Tag {
	var random [tagBytes]byte
	_, _ = rand.Read(random[:]) // it never fails
	return Tag(order.Uint64(random[:]) | 1)
}

// Tag returns what Replay needs to read the journal.
func (w *Writer) Tag() Tag { return w.tag }

// Append returns once the frame is on disk.
func (w *Writer) Append(f Frame) error {
	if w.buf == nil {
		w.buf = alignedBuffer()
	}
	start := w.end()
	w.head = encodeHead(w.head, w.tag, f)
	if err := w.add(w.head); err != nil {
		return err
	}
	for _, p := range f.Pairs {
		if err := w.add(p.Value); err != nil {
			return err
		}
	}

	w.usualFrameBytes += (w.end() - start - w.usualFrameBytes) / 4
	zeroBytes := 0
	if w.end() > w.fileBytes && w.usualFrameBytes <= smallFrameBytes {
		zeroBytes = aheadBytes
	}
	if err := w.flush(zeroBytes); err != nil {
		return err
	}
	return disk.SyncData(w.file)
}

// end is where the next byte goes in the file.
func (w *Writer) end() int64 { return w.bufAt + int64(len(w.buf)) }

// add copies data into the buffer, and writes that whenever it is full.
func (w *Writer) add(data []byte) error {
	for {
		fits := min(len(data), bufferBytes-len(w.buf))
		w.buf = append(w.buf, data[:fits]...)
		data = data[fits:]
		if len(data) == 0 {
			return nil
		}
		if err := w.flush(0); err != nil {
			return err
		}
	}
}

// flush writes the buffer and about that many zeros, and keeps the last block if it is not full.
func (w *Writer) flush(zeroBytes int) error {
	used := len(w.buf)
	blocks := w.buf[:min(bufferBytes, roundDown(used+zeroBytes+blockBytes-1))]
	clear(blocks[used:])
	if err := w.writeAt(blocks, w.bufAt); err != nil {
		return err
	}
	w.fileBytes = max(w.fileBytes, w.bufAt+int64(len(blocks)))

	done := roundDown(used)
	w.buf = append(w.buf[:0], w.buf[done:]...)
	w.bufAt += int64(done)
	return nil
}

func (w *Writer) writeAt(blocks []byte, at int64) error {
	_, err := w.file.WriteAt(blocks, at)
	if !w.direct || !errors.Is(err, syscall.EINVAL) {
		return err
	}
	// The file system took the flag, but wants larger blocks or has no such writes after all.
	w.direct = false
	if err := disk.SetDirect(w.file, false); err != nil {
		return err
	}
	return w.writeAt(blocks, at)
}

// Close leaves the file.
func (w *Writer) Close() error { return w.file.Close() }

func roundDown(bytes int) int { return bytes / blockBytes * blockBytes }

// alignedBuffer returns an empty buffer of bufferBytes that begins at a block's boundary in memory.
func alignedBuffer() []byte {
	buf := make([]byte, bufferBytes+blockBytes)
	address := uintptr(unsafe.Pointer(unsafe.SliceData(buf)))
	start := blockBytes - int(address%blockBytes)
	return buf[start : start : start+bufferBytes]
}
