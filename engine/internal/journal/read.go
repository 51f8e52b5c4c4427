package journal

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/internal/record"
)

// windowBytes is how much is read from the file at a time.
const windowBytes = 1 << 20

// Reach is how far a journal shows itself to have been written. If that is beyond the last frame that was visited, frames are lost.
type Reach struct {
	Seq     uint64
	Offsets record.Offset
}

// Replay visits the frames of a journal that a crash left, in order. A frame is valid only during its visit.
// syncedSeq is the last frame that is known from elsewhere to have been synced.
//
//  1. A frame with damaged values is visited if it is known to have been synced, by syncedSeq or by a frame after it.
//     Whoever reads those values finds the damage. Otherwise it is torn: it was never acknowledged, and is left out.
//  2. The visits end at a damaged head, since that frame may have replaced entries of any log.
//  3. Whatever is visited is durable, even if the writer died before its sync.
func Replay(path string, tag Tag, syncedSeq uint64, visit func(Frame) error) (Reach, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return Reach{}, fault.Classify(err)
	}
	defer file.Close()
	if err := file.Sync(); err != nil {
		return Reach{}, fault.Unavailable(err)
	}
	// After a failed sync, the cache may hold what the disk does not.
	disk.Evict(path)
	return replay(file, tag, syncedSeq, visit)
}

// Read is Replay for tests and tools. It needs only the file, which may be in use, and changes nothing.
func Read(path string, visit func(Frame) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var tag [tagBytes]byte
	_, err = file.ReadAt(tag[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	_, err = replay(file, Tag(order.Uint64(tag[:])), 0, visit)
	return err
}

func replay(file *os.File, tag Tag, syncedSeq uint64, visit func(Frame) error) (Reach, error) {
	info, err := file.Stat()
	if err != nil {
		return Reach{}, fault.Unavailable(err)
	}
	r := reader{file: file, fileBytes: info.Size(), tag: order.AppendUint64(nil, uint64(tag))}
	var reach Reach
	var at int64
	for {
		f, found := r.frameAt(at)
		if !found || f.Seq != reach.Seq+1 {
			break
		}
		if !f.sound && f.Seq > syncedSeq && !r.hasFrameAfter(f) {
			return reach, r.err
		}
		if err := visit(f.Frame); err != nil {
			return reach, err
		}
		reach = Reach{Seq: f.Seq, Offsets: f.Offsets}
		at = f.end
	}

	// Only zeros or one torn frame should be left. Any whole frame beyond them proves damage.
	for {
		f, found := r.nextFrame(at, reach.Seq)
		if !found {
			return reach, r.err
		}
		reach = Reach{Seq: f.Seq, Offsets: f.Offsets}
		at = f.end
	}
}

// reader finds frames in a file. After a failed read it finds none, and err says why.
type reader struct {
	file      *os.File
	fileBytes int64
	tag       []byte
	err       error
	// window holds the file's bytes from windowAt on.
	window   []byte
	windowAt int64
}

// foundFrame is a frame with a sound head. It is valid until its reader is used again.
type foundFrame struct {
	Frame
	// sound says that its values are, too.
	sound bool
	end   int64
}

// frameAt reports false unless a sound head begins there, and the file is long enough for its values.
func (r *reader) frameAt(at int64) (foundFrame, bool) {
	header := r.bytesAt(at, headerBytes)
	if !bytes.HasPrefix(header, r.tag) {
		return foundFrame{}, false
	}
	tableBytes := order.Uint32(header[tableBytesAt:])
	if tableBytes > maxTableBytes {
		return foundFrame{}, false
	}
	headBytes := headerBytes + int(tableBytes)
	head := r.bytesAt(at, headBytes)
	if head == nil {
		return foundFrame{}, false
	}
	valueBytes, sound := measureValues(head)
	if !sound {
		return foundFrame{}, false
	}
	whole := r.bytesAt(at, headBytes+valueBytes)
	if whole == nil {
		return foundFrame{}, false
	}
	f, sound := decode(whole[:headBytes], whole[headBytes:])
	return foundFrame{Frame: f, sound: sound, end: at + int64(len(whole))}, true
}

// nextFrame searches, from an offset on, for a frame that is newer than afterSeq.
func (r *reader) nextFrame(from int64, afterSeq uint64) (foundFrame, bool) {
	for r.bytesAt(from, headerBytes) != nil {
		rest := r.window[from-r.windowAt:]
		place := bytes.Index(rest, r.tag)
		if place < 0 {
			// A tag may straddle the window's end.
			from += int64(len(rest) - tagBytes + 1)
			continue
		}
		from += int64(place)
		f, found := r.frameAt(from)
		if found && f.Seq > afterSeq {
			return f, true
		}
		from++
	}
	return foundFrame{}, false
}

// hasFrameAfter leaves f valid.
func (r *reader) hasFrameAfter(f foundFrame) bool {
	ahead := reader{file: r.file, fileBytes: r.fileBytes, tag: r.tag}
	_, found := ahead.nextFrame(f.end, f.Seq)
	r.err = ahead.err
	return found
}

// bytesAt returns nil if the file has fewer.
func (r *reader) bytesAt(at int64, count int) []byte {
	end := at + int64(count)
	if r.err != nil || end > r.fileBytes {
		return nil
	}
	if at < r.windowAt || end > r.windowAt+int64(len(r.window)) {
		size := min(int64(max(count, windowBytes)), r.fileBytes-at)
		if int64(cap(r.window)) < size {
			r.window = make([]byte, size)
		}
		r.window = r.window[:size]
		r.windowAt = at
		if _, err := r.file.ReadAt(r.window, at); err != nil {
			r.err = fault.Unavailable(err)
			return nil
		}
	}
	return r.window[at-r.windowAt : end-r.windowAt]
}
