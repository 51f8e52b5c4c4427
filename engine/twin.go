package engine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"syscall"
)

// A twin file holds its content twice, so one damaged spot or a cut loses
// nothing: checksum, length, content, and then content, length, checksum.

func writeTwin(path string, content []byte) error { return replaceFile(path, twinParts(content)...) }

func twinParts(content []byte) [][]byte {
	sum, size := crc32.Checksum(content, castagnoli), uint32(len(content))
	le := binary.LittleEndian
	return [][]byte{le.AppendUint32(le.AppendUint32(nil, sum), size), content, content, le.AppendUint32(le.AppendUint32(nil, size), sum)}
}

// readTwin returns the content, and whether both copies were whole.
func readTwin(path string) (content []byte, whole bool, err error) {
	b, err := os.ReadFile(path)
	if err != nil {
		return nil, false, err
	}
	copies := 0
	if room := len(b) - 8; room > 0 {
		le := binary.LittleEndian
		if n := int(le.Uint32(b[4:])); n > 0 && n <= room && crc32.Checksum(b[8:8+n], castagnoli) == le.Uint32(b) {
			content, copies = b[8:8+n], copies+1
		}
		if n := int(le.Uint32(b[room:])); n > 0 && n <= room && crc32.Checksum(b[room-n:room], castagnoli) == le.Uint32(b[room+4:]) {
			content, copies = b[room-n:room], copies+1
		}
	}
	if copies == 0 {
		return nil, false, corrupt("both copies in %s", path)
	}
	return content, copies == 2, nil
}

// replaceFile puts the parts in place of path, durably and in one step.
func replaceFile(path string, parts ...[]byte) error {
	r, err := beginReplacement(path)
	if err != nil {
		return err
	}
	return r.finish(parts...)
}

// replacement holds the descriptors that replacing a file takes, so that finish needs no more.
type replacement struct {
	path      string
	file, dir *os.File
}

func beginReplacement(path string) (*replacement, error) {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return nil, unavailable(err)
	}
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		_ = dir.Close() // it was only opened
		return nil, unavailable(err)
	}
	return &replacement{path: path, file: file, dir: dir}, nil
}

// finish writes the parts and puts them in place. After ErrDiskFull the old file is as it was.
func (r *replacement) finish(parts ...[]byte) error {
	defer r.dir.Close()
	var err error
	for _, part := range parts {
		if err == nil {
			_, err = r.file.Write(part)
		}
	}
	err = errors.Join(err, r.file.Sync(), r.file.Close())
	if err != nil {
		_ = os.Remove(r.file.Name()) // the next replacement overwrites it otherwise
		if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
			return fmt.Errorf("%w: %s", ErrDiskFull, firstLine(err))
		}
		return err
	}
	if err := os.Rename(r.file.Name(), r.path); err != nil {
		return err
	}
	return r.dir.Sync()
}
