// Package twin reads and writes twin files. One holds its content twice, so that a damaged spot or a cut loses nothing:
//
//	checksum, length, content, content, length, checksum
//
// The first copy is found from the file's start and the second from its end, so neither depends on the other.
package twin

import (
	"encoding/binary"
	"os"

	"github.com/brocklog/brock/engine/internal/checksum"
	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/fault"
)

// frameBytes counts one copy's checksum and length.
const frameBytes = 8

// Write replaces the file at path, durably and in one step. The content must not be empty.
func Write(path string, content []byte) error { return disk.Replace(path, Parts(content)...) }

// Parts returns the file that holds content, in pieces.
func Parts(content []byte) [][]byte {
	sum := checksum.Of(content)
	size := uint32(len(content))
	head := binary.LittleEndian.AppendUint32(nil, sum)
	head = binary.LittleEndian.AppendUint32(head, size)
	foot := binary.LittleEndian.AppendUint32(nil, size)
	foot = binary.LittleEndian.AppendUint32(foot, sum)
	return [][]byte{head, content, content, foot}
}

// Read returns the content, and whether both copies were whole. A failure to read the file is returned as it is.
func Read(path string) (content []byte, whole bool, err error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, false, err
	}
	var first, second []byte
	if len(file) > frameBytes {
		first = firstCopy(file)
		second = secondCopy(file)
	}
	switch {
	case second != nil:
		return second, first != nil, nil
	case first != nil:
		return first, false, nil
	}
	return nil, false, fault.Corrupt("both copies in %s", path)
}

// firstCopy returns nil if it is damaged.
func firstCopy(file []byte) []byte {
	head, rest := file[:frameBytes], file[frameBytes:]
	size := int(binary.LittleEndian.Uint32(head[4:]))
	if size <= 0 || size > len(rest) {
		return nil
	}
	return ifSound(rest[:size], binary.LittleEndian.Uint32(head))
}

// secondCopy returns nil if it is damaged.
func secondCopy(file []byte) []byte {
	rest, foot := file[:len(file)-frameBytes], file[len(file)-frameBytes:]
	size := int(binary.LittleEndian.Uint32(foot))
	if size <= 0 || size > len(rest) {
		return nil
	}
	return ifSound(rest[len(rest)-size:], binary.LittleEndian.Uint32(foot[4:]))
}

func ifSound(content []byte, sum uint32) []byte {
	if checksum.Of(content) != sum {
		return nil
	}
	return content
}
