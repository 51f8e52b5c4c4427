package engine

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
)

// A twin file holds its content twice, so one damaged spot or a cut loses
// nothing: checksum, length, content, and then content, length, checksum.

func writeTwin(path string, content []byte) error {
	sum, size := crc32.Checksum(content, castagnoli), uint32(len(content))
	le := binary.LittleEndian
	return replaceFile(path, le.AppendUint32(le.AppendUint32(nil, sum), size), content,
		content, le.AppendUint32(le.AppendUint32(nil, size), sum))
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
	temporary := path + ".new"
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	for _, part := range parts {
		if _, err = f.Write(part); err != nil {
			break
		}
	}
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return errors.Join(err, os.Remove(temporary))
	}
	if err := os.Rename(temporary, path); err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}
